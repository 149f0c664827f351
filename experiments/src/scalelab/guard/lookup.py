"""Follows a path through the journal's view, as the kernel would through the real files."""

import errno
import os
import stat
from typing import NamedTuple

from .journal import Journal
from .tracer import Call

_MOST_LINKS = 40


class Found(NamedTuple):
    path: str
    """With no link among its folders. The entry itself need not exist."""
    is_direct: bool
    """Whether the kernel, left to itself, would come to the same entry."""


class Lookup:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._folders: dict[tuple[str, str], Found] = {}
        self._has_passed_proc = False

    def forget(self) -> None:
        """Call it when a name has been removed or has moved."""
        self._folders.clear()

    def find(self, call: Call, descriptor: int, path: str, *, follows: bool) -> Found:
        """`path` starts from the descriptor. If it is empty, the descriptor itself is meant."""
        if not path.startswith("/"):
            link = call.descriptor_path(descriptor)
            start = self._behind(link) or Found(link, True)
            if not path:
                return start
        elif self._journal.owns(path):  # as a script is told its own name
            start, path = Found("", False), self._journal.path_of(path)
        else:
            start = Found("", True)
        follows |= path.endswith("/")
        folder, _, name = path.rstrip("/").rpartition("/")
        if not (inner := self._folders.get((start.path, folder))):
            self._has_passed_proc = False
            inner = self._walk(call, Found(start.path, True), f"{folder}/.", follows=True)
            if not self._has_passed_proc:  # there, a path differs by process and by moment
                self._folders[start.path, folder] = inner
        found = self._walk(call, inner, name, follows)
        return Found(found.path, found.is_direct and start.is_direct)

    def _walk(self, call: Call, start: Found, path: str, follows: bool) -> Found:
        (current, is_direct), names, links = start, path.split("/")[::-1], 0
        while names:
            name = names.pop()
            if name in ("", "."):
                continue
            self._has_passed_proc |= current.startswith("/proc")
            if current == "/proc" and name in ("self", "thread-self") and (names or follows):
                name = str(call.thread)
            entry = current.rpartition("/")[0] if name == ".." else f"{current}/{name}"
            location = self._journal.locate(entry)
            is_direct = is_direct and location == (entry or "/")
            if not (names or follows):
                return Found(entry, is_direct)
            try:
                mode = os.lstat(location).st_mode
            except FileNotFoundError:
                if any(names):
                    raise
                return Found(entry, is_direct)
            if not stat.S_ISLNK(mode):
                if names and not stat.S_ISDIR(mode):
                    raise OSError(errno.ENOTDIR, "Not a directory")
                current = entry
            elif (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, "Too many levels of symbolic links")
            elif entry.startswith("/proc/") and entry.split("/")[2].isdigit():
                behind = self._behind(entry) or Found(entry, True)
                current, is_direct = behind.path, is_direct and behind.is_direct
            else:
                target = os.readlink(location)
                current = "" if target.startswith("/") else current
                names += target.split("/")[::-1]
        return Found(current, is_direct)

    def _behind(self, link: str) -> Found | None:
        """What a process's link in /proc leads to. None if that has no name, like a pipe."""
        try:
            location = os.readlink(link)
        except FileNotFoundError:
            raise OSError(errno.EBADF, "Bad file descriptor") from None
        is_deleted = location.endswith(" (deleted)") and not os.path.lexists(location)
        if is_deleted or not location.startswith("/"):
            return None
        path = self._journal.path_of(location)
        return Found(path, location == self._journal.locate(path) == (path or "/"))

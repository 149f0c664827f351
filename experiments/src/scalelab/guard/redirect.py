"""Leads each system call on a file into the journal's view, whichever program makes it."""

import errno
import os
import stat
import struct
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from . import linux
from .files import is_folder
from .journal import Journal
from .listings import Listings
from .lookup import Found, Lookup
from .mounts import SHARED_FOLDERS, SHARED_MEMORY, is_within
from .plan import Plan
from .renames import RENAMES, rename_arguments
from .tracer import Call, Handlers

# These would get round the view. Callers of the first fall back on `openat`.
MISSING_CALLS = ["openat2", "open_by_handle_at", "mount", "umount2", "move_mount"]
MISSING_CALLS += ["chroot", "pivot_root"]


class Name(NamedTuple):
    """Which arguments of a call name its file. With no `path`, the descriptor does."""

    folder: int | None
    path: int | None
    follows: bool = True
    flags: int | None = None
    """The argument in which AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH may stand."""


_PATH, _LINK, _DESCRIPTOR = Name(None, 0), Name(None, 0, False), Name(0, None)
_PATH_AT, _LINK_AT = Name(0, 1), Name(0, 1, False)
_READING = {
    **dict.fromkeys(("access", "statfs", "getxattr", "listxattr", "chdir", "execve"), _PATH),
    **dict.fromkeys(("lgetxattr", "llistxattr"), _LINK),
    **{"faccessat": _PATH_AT, "faccessat2": Name(0, 1, flags=3), "execveat": Name(0, 1, flags=4)},
    **{"inotify_add_watch": Name(None, 1)},
}
# With the argument that takes the answer, and where the time of the last change stands in that.
_STATS = {
    **{"stat": (_PATH, 1, 88), "lstat": (_LINK, 1, 88)},
    **{"newfstatat": (Name(0, 1, flags=3), 2, 88), "statx": (Name(0, 1, flags=2), 4, 112)},
}
_CHANGING = {
    **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes"), _PATH),
    **dict.fromkeys(("setxattr", "removexattr"), _PATH),
    **dict.fromkeys(("lchown", "lsetxattr", "lremovexattr"), _LINK),
    **dict.fromkeys(("fchmod", "fchown", "fsetxattr", "fremovexattr"), _DESCRIPTOR),
    **{"fchmodat": _PATH_AT, "futimesat": _PATH_AT},
    **{"fchownat": Name(0, 1, flags=4), "utimensat": Name(0, 1, flags=3)},
}
# The call that does the same to a path.
_BY_PATH = {"fchmod": "fchmodat", "fchown": "fchownat"}
_BY_PATH |= {"fsetxattr": "setxattr", "fremovexattr": "removexattr"}
_MAKING = {
    **{"mkdir": _LINK, "mknod": _LINK, "mkdirat": _LINK_AT, "mknodat": _LINK_AT},
    **{"symlink": Name(None, 1, False), "symlinkat": Name(1, 2, False)},
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC


class Redirect:
    """Shared memory must be real to be fast. So what the run makes there is not in the view."""

    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.made_in_memory: set[str] = set()
        self.stale: list[str] = []
        self._journal, self._lookup = journal, Lookup(journal)
        self._own_folders = plan.shared
        self._works_in_memory = os.getcwd() == SHARED_MEMORY
        self.handlers: Handlers = {
            **{call: partial(self._read, name) for call, name in _READING.items()},
            **{call: partial(self._stat, *places) for call, places in _STATS.items()},
            **{call: partial(self._change, name) for call, name in _CHANGING.items()},
            **{call: partial(self._make, name) for call, name in _MAKING.items()},
            **dict.fromkeys(("open", "openat", "creat"), self._open),
            **dict.fromkeys(("link", "linkat"), self._link),
            **dict.fromkeys(("unlink", "unlinkat", "rmdir"), self._remove),
            **dict.fromkeys(RENAMES, self._rename),
            **dict.fromkeys(("readlink", "readlinkat"), self._read_link),
            "getcwd": self._tell_working_folder,
            "getdents64": Listings(journal, self._lookup).on_call,
        }

    def find(self, call: Call, path: str, *, follows: bool) -> Found:
        return self._lookup.find(call, linux.AT_FDCWD, path, follows=follows)

    def is_shared(self, path: str) -> bool:
        """Whether a change that is about to be made there goes to the real path."""
        if is_within(path, *self._own_folders):
            return True
        if not path.startswith(f"{SHARED_MEMORY}/"):
            return is_within(path, *SHARED_FOLDERS)
        top = path.split("/")[3]
        if not (self._works_in_memory or os.path.lexists(f"{SHARED_MEMORY}/{top}")):
            self.made_in_memory.add(top)
        return top in self.made_in_memory

    def _find(self, call: Call, name: Name) -> tuple[Found, str]:
        """Also returns the ending by which the path asks for a folder."""
        flags = 0 if name.flags is None else call.args[name.flags]
        is_named = name.path is not None and call.args[name.path]
        path = call.path(name.path or 0) if is_named else ""
        if is_named and not (path or flags & linux.AT_EMPTY_PATH):
            raise OSError(errno.ENOENT, "No such file or directory")
        if not is_named and name.folder is None:
            raise OSError(errno.EFAULT, "Bad address")
        start = linux.AT_FDCWD if name.folder is None else call.integer(name.folder)
        follows = name.follows and not flags & linux.AT_SYMLINK_NOFOLLOW
        ending = "/" if path.endswith(("/", "/.")) else ""
        return self._lookup.find(call, start, path, follows=follows), ending

    def _lead(self, call: Call, name: Name, location: str) -> None:
        if name.path is None:
            call.name = _BY_PATH[call.name]
            name = _CHANGING[call.name]
            call.args[:] = [*call.args[:1] * (name.path or 0), *call.args][:6]
            if name.flags:
                call.args[name.flags] = 0
        call.point_at(name.path or 0, os.fsencode(location) + b"\0")

    def _show(self, call: Call, name: Name, found: Found, ending: str) -> None:
        if not found.is_direct:
            self._lead(call, name, self._journal.locate(found.path) + ending)

    def _read(self, name: Name, call: Call) -> None:
        self._show(call, name, *self._find(call, name))

    def _stat(self, name: Name, answer: int, time_at: int, call: Call) -> None:
        """A changed folder keeps its identity, which `rm -r` checks, and gets a new time, by which
        Python knows to look for new modules."""
        found, ending = self._find(call, name)
        self._show(call, name, found, ending)
        if self._journal.origins.get(found.path) and is_folder(self._journal.upper + found.path):
            changed = os.stat(self._journal.upper + found.path).st_mtime_ns
            time = struct.pack("qq", *divmod(changed, 10**9))
            call.on_success.append(partial(call.write, call.args[answer] + time_at, time))

    def _open(self, call: Call) -> None:
        name = _PATH_AT if call.name == "openat" else _PATH
        flags = os.O_CREAT | _WRITING if call.name == "creat" else call.args[(name.path or 0) + 1]
        must_be_new = flags & os.O_CREAT and flags & os.O_EXCL
        follows = not (flags & os.O_NOFOLLOW or must_be_new)
        found, ending = self._find(call, name._replace(follows=follows))
        if not flags & (_WRITING | os.O_CREAT) or flags & os.O_PATH or self.is_shared(found.path):
            return self._show(call, name, found, ending)
        journal, location = self._journal, self._journal.locate(found.path)
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            os.stat(location)
            location = journal.upper
        elif journal.owns(location):
            pass
        elif flags & os.O_CREAT and (must_be_new or not os.path.lexists(location)):
            location = journal.make_room(found.path)
        elif flags & _WRITING and stat.S_ISREG(os.lstat(location).st_mode):
            if not os.access(location, os.W_OK):
                raise OSError(errno.EACCES, "Permission denied")
            self.stale += [found.path] * _has_open(call.thread, location)
            location = journal.copy_up(found.path, keeps_content=not flags & os.O_TRUNC)
        return self._lead(call, name, location + ending)

    def _change(self, name: Name, call: Call) -> None:
        found, ending = self._find(call, name)
        if not self.is_shared(found.path):
            self._lead(call, name, self._journal.copy_up(found.path) + ending)
            self._lookup.forget()
        else:
            self._show(call, name, found, ending)

    def _make(self, name: Name, call: Call) -> None:
        start = linux.AT_FDCWD if name.folder is None else call.integer(name.folder)
        if not (path := call.path(name.path or 0)):
            raise OSError(errno.ENOENT, "No such file or directory")
        found = self._lookup.find(call, start, path.rstrip("/") or "/", follows=False)
        if self.is_shared(found.path):
            self._show(call, name, found, "")
        else:
            self._lead(call, name, self._journal.make_room(found.path))

    def _link(self, call: Call) -> None:
        source, target = _LINK, Name(None, 1, False)
        if call.name == "linkat":
            source = Name(0, 1, bool(call.args[4] & linux.AT_SYMLINK_FOLLOW), flags=4)
            target = Name(2, 3, False)
        found, ending = self._find(call, source)
        if self.is_shared(found.path):
            self._show(call, source, found, ending)
        elif is_folder(location := self._journal.locate(found.path)):
            self._lead(call, source, self._journal.upper)  # which is refused as any folder is
        else:
            os.lstat(location)
            self._lead(call, source, self._journal.copy_up(found.path) + ending)
        self._make(target, call)

    def _entry(self, call: Call, start: int, path: str) -> Found:
        """One that is to be removed, moved or replaced."""
        if os.path.basename(path.rstrip("/")) in ("", ".", ".."):
            raise OSError(errno.EINVAL if path else errno.ENOENT, "No entry of a folder")
        found = self._lookup.find(call, start, path.rstrip("/"), follows=False)
        location = self._journal.locate(found.path)
        if path.endswith("/") and os.path.lexists(location) and not is_folder(location):
            raise OSError(errno.ENOTDIR, "Not a directory")
        return found

    def _remove(self, call: Call) -> None:
        is_at = call.name == "unlinkat"
        found = self._entry(call, call.integer(0) if is_at else linux.AT_FDCWD, call.path(is_at))
        as_folder = call.name == "rmdir" or (is_at and bool(call.args[2] & linux.AT_REMOVEDIR))
        if self.is_shared(found.path):
            (os.rmdir if as_folder else os.unlink)(found.path)
        else:
            self._journal.remove(found.path, as_folder=as_folder)
        self._lookup.forget()
        call.result = 0

    def _rename(self, call: Call) -> None:
        old, new, flags = rename_arguments(call)
        source, target = self._entry(call, *old).path, self._entry(call, *new).path
        if self.is_shared(source) != self.is_shared(target):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        (linux.rename if self.is_shared(source) else self._journal.rename)(source, target, flags)
        self._lookup.forget()
        call.result = 0

    def _read_link(self, call: Call) -> None:
        name = _LINK_AT if call.name == "readlinkat" else _LINK
        at = name.path or 0
        if not call.path(at):  # the link is the descriptor itself
            return
        found, ending = self._find(call, name)
        self._show(call, name, found, ending)
        with suppress(OSError):
            if found.path.startswith("/proc/") and (target := os.readlink(found.path))[0] == "/":
                shown = os.fsencode(self._journal.path_of(target) or "/")[: call.integer(at + 2)]
                call.write(call.args[at + 1], shown)
                call.result = len(shown)

    def _tell_working_folder(self, call: Call) -> None:
        found = self.find(call, "", follows=True)
        if not found.is_direct:
            shown = os.fsencode(found.path or "/") + b"\0"
            if len(shown) > call.args[1]:
                raise OSError(errno.ERANGE, "Numerical result out of range")
            call.write(call.args[0], shown)
            call.result = len(shown)


def _has_open(thread: int, file: str) -> bool:
    with suppress(OSError):
        return any(os.readlink(link) == file for link in os.scandir(f"/proc/{thread}/fd"))
    return False

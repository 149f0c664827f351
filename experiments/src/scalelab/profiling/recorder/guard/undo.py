"""Puts back what a journal remembers. Whatever it takes away or reverts, it sets aside."""

import json
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .files import copy_content, copy_file, is_folder, move, same_content
from .journal import ABSENT, FILE, FOLDER, LINK, Entry, Journal, entry_for
from .mounts import is_within

ASIDE_FOLDER = "set-aside"
RESULT_FILE = "undone.json"


@dataclass
class Undone:
    restored: list[str] = field(default_factory=list)
    """Files that are as they were, and have been checked."""
    made: dict[str, str] = field(default_factory=dict)
    """Each new file, and where it is now."""
    failed: dict[str, str] = field(default_factory=dict)
    """Files that are not as they were, each with the reason."""


def undo(journal: Journal, spared: str | None = None) -> Undone:
    """New files under `spared` stay. A second call only repeats what failed."""
    result = Path(journal.folder, RESULT_FILE)
    if result.exists() and not (earlier := Undone(**json.loads(result.read_bytes()))).failed:
        return earlier
    undone = _Undo(journal, spared).run()
    result.with_suffix(".part").write_text(json.dumps(vars(undone)))
    result.with_suffix(".part").replace(result)
    return undone


class _Undo:
    def __init__(self, journal: Journal, spared: str | None) -> None:
        self._journal, self._spared, self._undone = journal, spared, Undone()
        self._real_folders: dict[str, bool] = {}
        self._own_folders = {journal.folder}
        entries = journal.entries().values()
        self._parents = {entry.path.rpartition("/")[0] for entry in entries}
        self._original_inodes = {int(e.inode.rpartition("-")[2]) for e in entries if e.inode}

    def run(self) -> Undone:
        outermost_first = [entry for _, entry in sorted(self._journal.entries().items())]
        self._each(self._take_away_whole, outermost_first)
        outermost_first = [
            entry for entry in outermost_first if entry.path not in self._undone.made
        ]
        self._each(self._take_away_file, outermost_first)
        self._each(self._take_away_folder, reversed(outermost_first))
        self._each(self._put_back, outermost_first)
        self._each(self._check, reversed(outermost_first))
        return self._undone

    def _each(self, step: Callable[[Entry], None], entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.kind == ABSENT and self._spared and is_within(entry.path, self._spared):
                continue
            try:
                step(entry)
            except OSError as error:
                self._undone.failed.setdefault(entry.path, error.strerror or str(error))

    def _take_away_whole(self, before: Entry) -> None:
        """A new folder that holds only the script's own new files goes in one move."""
        folder = before.path
        if (
            before.kind != ABSENT
            or folder not in self._parents
            or os.path.realpath(folder) != folder
        ):
            return
        entries = self._journal.entries()
        files = list(os.scandir(folder)) if is_folder(folder) else []
        if files and all(
            file.is_file(follow_symlinks=False)
            and entries.get(file.path) == Entry(file.path, ABSENT)
            and file.inode() not in self._original_inodes
            for file in files
        ):
            move(folder, aside := self._aside(folder))
            self._undone.made |= {file.path: f"{aside}/{file.name}" for file in files}

    def _take_away_file(self, before: Entry) -> None:
        now, folder = entry_for(before.path), os.path.dirname(before.path)
        if folder not in self._real_folders:  # behind a link, the name is another file's
            self._real_folders[folder] = os.path.realpath(folder) == folder
        if now is None or now.kind in (ABSENT, FOLDER) or not self._real_folders[folder]:
            return
        if now.kind == before.kind and (now.inode or now.content) == (
            before.inode or before.content
        ):
            return
        aside = self._aside(before.path)
        if now.kind == FILE and os.lstat(before.path).st_nlink > 1:
            copy_file(before.path, aside)  # it may be an original, which is about to be reverted
            os.unlink(before.path)
        else:
            move(before.path, aside)
        if before.kind == ABSENT:
            self._undone.made[before.path] = aside

    def _take_away_folder(self, before: Entry) -> None:
        if before.kind == FOLDER or before.path in self._undone.made or not is_folder(before.path):
            return
        if before.kind != ABSENT and os.listdir(before.path):
            move(before.path, self._aside(before.path))
        else:
            with suppress(OSError):  # someone else has saved a file in it
                os.rmdir(before.path)

    def _put_back(self, before: Entry) -> None:
        if before.kind == ABSENT:
            return
        path, is_there = before.path, os.path.lexists(before.path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if before.kind == FOLDER and not is_there:
            os.mkdir(path)
        elif before.kind == LINK and not is_there:
            os.symlink(before.content, path)
        elif before.kind == FILE:
            self._put_back_file(before)

    def _put_back_file(self, before: Entry) -> None:
        held, copy = self._journal.held(before.content), self._journal.copied(before.content)
        if not os.path.lexists(before.path):
            if os.path.exists(held):
                os.link(held, before.path)
            else:
                copy_file(copy, before.path)
        if os.path.exists(copy) and not same_content(before.path, copy):
            copy_file(before.path, self._aside(before.path))
            if not os.access(before.path, os.W_OK):
                os.chmod(before.path, stat.S_IRUSR | stat.S_IWUSR)
            copy_content(copy, before.path)

    def _check(self, before: Entry) -> None:
        if before.kind == ABSENT or before.path in self._undone.failed:
            return
        now, copy = entry_for(before.path), self._journal.copied(before.content)
        if now is None or now.kind != before.kind:
            raise OSError("something else has taken its place")
        if before.kind == FILE and os.path.exists(copy):
            if not same_content(before.path, copy):
                raise OSError("something is still writing to it")
            original = os.stat(copy)
            with suppress(PermissionError):  # only its owner may set the time
                os.utime(before.path, ns=(original.st_atime_ns, original.st_mtime_ns))
        elif now._replace(mode=before.mode) != before:
            raise OSError("it was written to in a way that the journal does not see")
        if now.mode != before.mode:
            os.chmod(before.path, before.mode)
        if before.kind != FOLDER:
            self._undone.restored.append(before.path)

    def _aside(self, path: str) -> str:
        top = os.path.join(self._journal.folder, ASIDE_FOLDER)
        while not self._has_folder(os.path.dirname(top + path)) or os.path.lexists(top + path):
            top += "/again"
        return top + path

    def _has_folder(self, folder: str) -> bool:
        """Makes it, unless a file or a link that was set aside is in the way."""
        if folder not in self._own_folders and self._has_folder(os.path.dirname(folder)):
            with suppress(FileExistsError):
                os.mkdir(folder)
            if is_folder(folder):
                self._own_folders.add(folder)
        return folder in self._own_folders

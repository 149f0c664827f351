"""A folder that remembers how each file was before a measurement changed it, to put it back.

An entry is a subfolder with the file's `path` and either a `new` mark or its `original`. The script
and its workers add entries; the process that outlives them undoes them, once.
"""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, path: Path, keep_original: bool) -> None:
        """Note `path` before its first change. An error here stops that change."""
        entry = self._entry(path)
        # A second writer must wait until the first has made the copy.
        with self._locked():
            # Whatever lies in a folder that the script made is new, however it got there.
            if (entry / "path").exists() or any(self._is_new(up) for up in path.parents):
                return
            entry.mkdir(exist_ok=True)
            if not os.path.lexists(path):
                (entry / "new").touch()
            elif keep_original:
                _copy(path, entry / "original")
                (entry / "identity").write_text(_identity(path))
            (entry / "path").write_bytes(os.fsencode(path))

    def undo(self, keep_new: bool, spared: Path | None = None) -> dict[Path, OSError]:
        """Remove new files, or set them aside, and put back the originals. Returns what failed.

        New files under `spared` stay where they are.
        """
        pending = [
            (path, entry) for path, entry in self._entries() if not (entry / "done").exists()
        ]
        failures = {}
        for path, entry in sorted(pending, key=lambda item: not self._is_new(item[0])):
            try:
                if os.path.lexists(entry / "original"):
                    _restore(entry, path)
                elif self._is_new(path) and not (spared and path.is_relative_to(spared)):
                    _take_away(path, entry / "written" if keep_new else None)
                (entry / "done").touch()
            except OSError as error:
                failures[path] = error
        return failures

    def existing_files(self) -> list[Path]:
        """The files that were there before, and that the script wrote, replaced or deleted."""
        return [path for path, _ in self._entries() if not (self._is_new(path) or path.is_dir())]

    def new_files(self) -> dict[Path, Path]:
        """Each file that the script made, and where it is now."""
        files: dict[Path, Path] = {}
        for path, entry in self._entries():
            if self._is_new(path):
                content = entry / "written" if os.path.lexists(entry / "written") else path
                inside = [content, *content.rglob("*")] if not content.is_symlink() else [content]
                kept = [file for file in inside if file.is_symlink() or file.is_file()]
                files |= {path / file.relative_to(content): file for file in kept}
        return files

    def _entries(self) -> list[tuple[Path, Path]]:
        """Each changed path with its entry, folders before what they hold."""
        notes = self.folder.glob("*/path")
        return sorted((Path(os.fsdecode(note.read_bytes())), note.parent) for note in notes)

    def _entry(self, path: Path) -> Path:
        return self.folder / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]

    def _is_new(self, path: Path) -> bool:
        return (self._entry(path) / "new").exists()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # a fork may hold a copy of the descriptor
            os.close(lock)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _identity(path: Path) -> str:
    """The inode, and after it what changes with every write."""
    state = path.lstat()
    return f"{state.st_dev}:{state.st_ino} {state.st_size}:{state.st_mtime_ns}:{state.st_ctime_ns}"


def _copy(source: Path, destination: Path) -> None:
    """A folder is copied without its files, which have entries of their own."""
    if _is_folder(source):
        destination.mkdir(exist_ok=True)
        shutil.copymode(source, destination)
    else:
        shutil.copy2(source, destination, follow_symlinks=False)


def _take_away(path: Path, destination: Path | None) -> None:
    if destination and os.path.lexists(path):
        shutil.move(path, destination)
    elif _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _restore(entry: Path, path: Path) -> None:
    original, before = entry / "original", (entry / "identity").read_text()
    now = _identity(path) if os.path.lexists(path) else ""
    # A file that was only just made may be written again within one tick of the clock.
    is_old = original.lstat().st_mtime_ns < (entry / "path").stat().st_mtime_ns
    if not (now == before and is_old):
        kinds = {stat.S_IFMT(each.lstat().st_mode) for each in (original, path) if now}
        same_inode = now.partition(" ")[0] == before.partition(" ")[0]
        # Writing in place keeps the owner and hard links, but only the same file may be written.
        in_place = kinds == {stat.S_IFREG} and same_inode and os.access(path, os.W_OK)
        if not (in_place or kinds == {stat.S_IFDIR}):
            _take_away(path, None)
        path.parent.mkdir(parents=True, exist_ok=True)
        _copy(original, path)
    _take_away(original, None)

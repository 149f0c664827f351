"""A folder that remembers how each file was before a measurement changed it, to put it back.

An entry is a subfolder with the file's `path` and, if it existed, its `original`. The script and
its workers add entries; the process that outlives them undoes them.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, path: Path, keep_original: bool) -> None:
        """Note `path` before its first change."""
        entry = self._entry(path)
        # Whatever lies in a folder that the script made is new, however it got there.
        if any((self._entry(known) / "new").exists() for known in path.parents):
            return
        try:
            entry.mkdir(parents=True)
        except FileExistsError:
            return
        (entry / "path").write_bytes(os.fsencode(path))
        if not os.path.lexists(path):
            (entry / "new").touch()
        elif keep_original:
            try:
                _copy(path, entry / "partial")
            except OSError:
                # The error stops the script's write. A retry must not find the file noted.
                shutil.rmtree(entry)
                raise
            (entry / "partial").rename(entry / "original")

    def entries(self) -> Iterator[tuple[Path, Path]]:
        """Each changed path with its entry, folders before what they hold."""
        notes = self.folder.glob("*/path")
        yield from sorted((Path(os.fsdecode(note.read_bytes())), note.parent) for note in notes)

    def undo(self) -> None:
        """Put back the originals, and move new files into their entries as `written`."""
        for path, entry in self.entries():
            if (entry / "new").exists() and os.path.lexists(path) and not _is_cache(path):
                shutil.move(path, entry / "written")
                (entry / "new").unlink()
        for path, entry in self.entries():
            if os.path.lexists(entry / "original"):
                _restore(entry / "original", path)
                (entry / "original").rename(entry / "restored")

    def bring_back_new_files(self) -> None:
        for path, entry in self.entries():
            written = entry / "written"
            if written.is_dir() and not written.is_symlink():
                shutil.copytree(written, path, dirs_exist_ok=True, ignore_dangling_symlinks=True)
            elif os.path.lexists(written) and path.parent.is_dir():
                shutil.move(written, path)

    def files_written(self) -> dict[str, bool]:
        """The files that outlived the script or existed before it, and whether they are new."""
        files: dict[str, bool] = {}
        for path, entry in self.entries():
            is_new = (entry / "written").exists() or (entry / "new").exists()
            content = entry / "written" if (entry / "written").exists() else path
            inside = content.rglob("*") if is_new and content.is_dir() else [content]
            files |= {str(path / f.relative_to(content)): is_new for f in inside if f.is_file()}
        return files

    def _entry(self, path: Path) -> Path:
        return self.folder / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def _copy(source: Path, destination: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        destination.mkdir(exist_ok=True)
    else:
        shutil.copy2(source, destination, follow_symlinks=False)


def _restore(original: Path, path: Path) -> None:
    if path.is_symlink() or (original.is_symlink() and path.exists()):
        path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A file that cannot be written was not changed by the script either.
    with suppress(PermissionError):
        _copy(original, path)


def _is_cache(path: Path) -> bool:
    """Libraries download into these, and should not have to for every measurement."""
    return ".cache" in path.parts

"""Code and settings as they were when a command began.

The copies lie in a folder that mirrors the file system. The work keeps its usual paths, and only
what it reads is led there, so whatever it writes beside its code still lands in the real folder.
"""

from __future__ import annotations

import os
from stat import S_ISDIR, S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Past this a file is data: it is not copied, and a change to it is noticed.
LARGEST_COPY = 4 * 2**20
_SEALED, _NOWHERE = "/.sealed", "/.missing"
_lstat, _stat = os.lstat, os.stat


class Frozen:
    """An entry is a copy, or a link: to the real file if that is not frozen, or to nowhere."""

    def __init__(self, folder: str = "") -> None:
        """Without a folder nothing is frozen."""
        self.folder = folder
        self._sealed: tuple[str, ...] | None = None

    def source(self, path: str | os.PathLike[str]) -> str:
        """Where to read the file."""
        return self._entry(path) if self._has(path) else os.fspath(path)

    def is_copied(self, path: str | os.PathLike[str]) -> bool:
        return bool(self.folder) and S_ISREG(_mode(self._entry(path)))

    def add(self, path: str | os.PathLike[str]) -> None:
        """Any process may, and the first stands. A file that is missing stays so."""
        if not self.folder or self._has(path) or not self._make_room(path):
            return None
        entry = self._entry(path)
        try:
            status = _stat(path)
            if status.st_size > LARGEST_COPY:
                return self.thaw(path)
            with open(os.open(path, os.O_RDONLY), "rb") as file:
                content = file.read()
        except FileNotFoundError:
            return _unless_taken(os.symlink, self.folder + _NOWHERE, entry)
        except OSError:
            return self.thaw(path)
        partial = f"{self.folder}/.{os.urandom(8).hex()}"
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT, status.st_mode), "wb") as copy:
            copy.write(content)
        os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        return _unless_taken(os.link, partial, entry)

    def thaw(self, path: str | os.PathLike[str]) -> None:
        """From now on all read the real file, as they must once the work itself has written it."""
        if self._make_room(path) and not _is_folder(self._entry(path)):
            os.symlink(path, link := f"{self.folder}/.{os.urandom(8).hex()}")
            os.replace(link, self._entry(path))

    def thaw_below(self, folder: str) -> None:
        if self.folder and _is_folder(mirror := self._entry(folder)):
            for parent, _, names in os.walk(mirror):
                for name in names:
                    self.thaw(f"{folder}{parent[len(mirror) :]}/{name}")

    def seal(self, folder: str | os.PathLike[str]) -> None:
        """Whatever is added to it later is hidden, such as a new pipeline or parameters file."""
        for parent, _, names in os.walk(folder):
            if "__pycache__" not in parent:
                self.add_folder(parent)
                for name in names:
                    if not self._has(f"{parent}/{name}"):
                        self.thaw(f"{parent}/{name}")
        with open(self.folder + _SEALED, "ab") as sealed:
            sealed.write(os.fsencode(folder) + b"/\0")
        self._sealed = None

    def add_folder(self, folder: str) -> None:
        if self._make_room(folder) and not _mode(self._entry(folder)):
            os.makedirs(self._entry(folder), exist_ok=True)

    def mirror_of(self, folder: str) -> str | None:
        """Where to list a sealed folder."""
        return self._entry(folder) if self._is_sealed(f"{folder}/") else None

    def hides(self, path: str) -> bool:
        return self._is_sealed(path) and not _mode(self._entry(path))

    def _is_sealed(self, path: str) -> bool:
        if self._sealed is None:
            names = b""
            if self.folder and _mode(self.folder + _SEALED):
                with open(os.open(self.folder + _SEALED, os.O_RDONLY), "rb") as sealed:
                    names = sealed.read()
            self._sealed = tuple(os.fsdecode(names).split("\0")[:-1])
        return path.startswith(self._sealed)

    def _entry(self, path: str | os.PathLike[str]) -> str:
        return f"{self.folder}/files{os.fspath(path)}"

    def _has(self, path: str | os.PathLike[str]) -> bool:
        mode = self.folder and _mode(self._entry(path))
        return bool(mode and not S_ISDIR(mode))

    def _make_room(self, path: str | os.PathLike[str]) -> bool:
        """Never through a link, which would lead to the user's own files."""
        parent = f"{self.folder}/files"
        for name in ["", *os.fspath(path).split("/")[1:-1]]:
            if not _mode(parent := f"{parent}/{name}"):
                _unless_taken(os.mkdir, parent)
            if not _is_folder(parent):
                return False
        return True


def _mode(path: str) -> int:
    try:
        return _lstat(path).st_mode
    except (OSError, ValueError):
        return 0


def _is_folder(path: str) -> bool:
    return S_ISDIR(_mode(path))


def _unless_taken(make: Callable[..., None], *paths: str) -> None:
    try:
        make(*paths)
    except FileExistsError:
        return

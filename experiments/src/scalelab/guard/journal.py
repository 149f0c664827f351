"""A copy-on-write view of the files that needs no mount: a folder, and a table of origins.

Every change is made in the folder `upper`, which mirrors the real paths. Before a real name is
changed, an empty stub for it is put there, so that the kernel gives the errors that it always
would. The root's path is "" here.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from . import linux
from .files import copy_file, is_folder
from .plan import Plan


class Journal:
    def __init__(self, plan: Plan) -> None:
        self.upper = os.path.join(plan.folder, "upper")
        self.origins: dict[str, str | None] = {"": "", plan.folder: None, **plan.stand_ins}
        """For a stub, the real entry that shows through it. None where `upper` is the whole truth.
        Any other path follows the nearest folder above it that is listed."""
        self.origins |= dict.fromkeys(plan.hidden)
        self._stand_ins, self._hidden = plan.stand_ins, plan.hidden
        self._places = {origin: path for path, origin in plan.stand_ins.items()}

    def create(self) -> None:
        os.mkdir(self.upper)
        for path in self._hidden:
            self._take(_parent(path))
        for path, origin in self._stand_ins.items():
            self._take(_parent(path))
            os.makedirs(self.upper + _parent(path), exist_ok=True)  # one of an earlier commit
            _make_stub(self.upper + path, origin)

    def locate(self, path: str) -> str:
        """Where the entry that the run sees at `path` really lies."""
        listed = path
        while listed not in self.origins:
            listed = _parent(listed)
        origin = self.origins[listed]
        return self.upper + path if origin is None else origin + path[len(listed) :] or "/"

    def path_of(self, location: str) -> str:
        """The reverse, for what a descriptor leads to."""
        if self.owns(location):
            return location.removeprefix(self.upper)
        moved = location = location.rstrip("/")
        while self._places and moved and moved not in self._places:
            moved = _parent(moved)
        return self._places.get(moved, moved) + location[len(moved) :]

    def owns(self, location: str) -> bool:
        return f"{location}/".startswith(f"{self.upper}/")

    def names(self, folder: str) -> list[str]:
        """Some may have been removed."""
        own = os.listdir(self.upper + folder) if folder in self.origins else []
        return [*dict.fromkeys([*os.listdir(self.locate(folder)), *own])]

    def entries(self, folder: str) -> Iterator[str]:
        paths = (f"{folder}/{name}" for name in self.names(folder))
        return (path for path in paths if os.path.lexists(self.locate(path)))

    def make_room(self, path: str) -> str:
        """Returns where to make a new entry."""
        if os.path.lexists(self.locate(path)):
            raise _error(errno.EEXIST)
        self._take_to_change(path)
        return self.upper + path

    def copy_up(self, path: str, *, keeps_content: bool = True) -> str:
        """Returns where to change an existing entry."""
        origin, copy = self.locate(path), self.upper + path
        if self.owns(origin):
            return origin
        mode = os.lstat(origin).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode)):
            raise _error(errno.EPERM)
        self._take(path)
        if stat.S_ISDIR(mode):
            for entry in [*self.entries(path)]:
                self._take(entry)
        elif stat.S_ISREG(mode) and keeps_content:
            copy_file(origin, copy)
        if not stat.S_ISLNK(mode):
            # The copy is the user's own, and must allow what the real one allowed them.
            allowed = sum(bit << 6 for bit in (os.R_OK, os.W_OK) if os.access(origin, bit))
            os.chmod(copy, stat.S_IMODE(mode) | allowed * (os.geteuid() != 0))
        self.origins[path] = None
        return copy

    def remove(self, path: str, *, as_folder: bool) -> None:
        os.lstat(self.locate(path))
        self._take_to_change(path)
        self._take_an_entry_of(path)
        (os.rmdir if as_folder else os.unlink)(self.upper + path)
        if path in self.origins:
            self.origins[path] = None

    def rename(self, source: str, target: str, flags: int) -> None:
        state = os.lstat(self.locate(source))
        with suppress(FileNotFoundError):
            if not flags and os.path.samestat(state, os.lstat(self.locate(target))):
                return
        self._take_to_change(source)
        self._take_to_change(target)
        self._take_an_entry_of(target)
        linux.rename(self.upper + source, self.upper + target, flags)
        is_exchange = flags & linux.RENAME_EXCHANGE
        has_entries = bool(stat.S_ISDIR(state.st_mode) or is_exchange)
        left, replaced = (self._forget(path, has_entries) for path in (source, target))
        self._remember(target, left)
        self._remember(source, replaced if is_exchange else {})

    def _forget(self, top: str, has_entries: bool) -> dict[str, str | None]:
        below = [p for p in self.origins if p.startswith(f"{top}/")] if has_entries else []
        return {path[len(top) :]: self.origins.pop(path, None) for path in (top, *below)}

    def _remember(self, top: str, origins: dict[str, str | None]) -> None:
        for tail, origin in {"": None, **origins}.items():
            self.origins[top + tail] = origin
            if origin:
                self._places[origin] = top + tail

    def _take_to_change(self, path: str) -> None:
        if not os.access(folder := self.locate(_parent(path)), os.W_OK | os.X_OK):
            os.stat(folder)
            raise _error(errno.EACCES)
        self._take(path)

    def _take_an_entry_of(self, path: str) -> None:
        """So that a folder's stub is empty only if the folder is."""
        if self.origins.get(path) and is_folder(self.locate(path)):
            self._take(next(self.entries(path), path))

    def _take(self, path: str) -> None:
        if path in self.origins or self.owns(origin := self.locate(path)):
            return
        self._take(_parent(path))
        try:
            _make_stub(self.upper + path, origin)
            self.origins[path] = origin
        except FileNotFoundError:
            self.origins[path] = None


def _make_stub(stub: str, origin: str) -> None:
    mode = os.lstat(origin).st_mode
    if stat.S_ISDIR(mode):
        os.mkdir(stub, stat.S_IRWXU)
    elif stat.S_ISLNK(mode):
        os.symlink(os.readlink(origin), stub)
    else:
        os.close(os.open(stub, os.O_CREAT | os.O_EXCL, 0o600))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))

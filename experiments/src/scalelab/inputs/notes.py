"""Turns the watch's notes into what a piece of work has seen."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from scalelab.inputs.seen import UNKNOWN, Seen, World, differs, is_passing, shown, status_value
from scalelab.inputs.versions import listing_of, version_of
from scalelab.inputs.watching import IS_COPY

_IN_PARTS = ("*.parquet", "*=*/**/*.parquet", "*.arrow", "*.feather")
# Python and native libraries read these unseen.
_NATIVE_VARIABLES = (
    *("CUBLAS_WORKSPACE_CONFIG", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("PYTHONHASHSEED", "PYTHONPATH", "TZ"),
)


class Note(NamedTuple):
    process: int
    kind: str
    subject: str
    value: str = ""


class NoteFile:
    def __init__(self, path: Path) -> None:
        self.path, self._done = path, 0

    def now(self) -> int:
        """By the file system's clock, which lags behind the system's."""
        os.utime(self.path)
        return self.path.stat().st_ctime_ns

    def new_notes(self) -> list[Note]:
        try:
            with self.path.open("rb") as file:
                file.seek(self._done)
                fields = file.read().split(b"\0")[:-1]
        except FileNotFoundError:
            return [Note(0, "doubt", "what it looked at could not be noted")]
        fields = fields[: len(fields) // 4 * 4]
        self._done += sum(map(len, fields)) + len(fields)
        texts = map(os.fsdecode, fields)
        return [Note(int(process), *rest) for process, *rest in zip(*[texts] * 4, strict=True)]


class Looks:
    """Those of one piece of work, each as it was at first."""

    def __init__(
        self, world: World, started_ns: int, is_covered: Callable[[str, Path], bool]
    ) -> None:
        """`is_covered` says of a kind of look at a path that the work's key holds that already."""
        self._world, self._started_ns, self._is_covered = world, started_ns, is_covered
        self._values: dict[tuple[str, str], str] = {}
        self._versions: dict[tuple[str, str], str] = {}
        self._written, self._made, self._doubts = set[str](), set[Path](), list[str]()
        self._named: dict[str, None] = {}
        self.add(Note(0, "variable", name) for name in _NATIVE_VARIABLES)

    def add(self, notes: Iterable[Note]) -> None:
        """The sooner the better: a file is read for its digest now."""
        for _, kind, name, value in notes:
            if kind == "doubt":
                self._doubts.append(name)
            elif kind == "variable":
                if not is_passing(name):
                    self._values[kind, name] = self._world.value(kind, name)
            elif self._made.isdisjoint(Path(name).parents):
                self._add_path(kind, Path(name), value)

    def settle(self, *, trusts: bool = False) -> Seen:
        """Once the work is over. With `trusts`, what it could not follow is no reason for doubt."""
        self._add_named()
        world, unsteady, doubts = self._world, set[str](), [] if trusts else [*self._doubts]
        seen = Seen(written={path: world.value("file", path) for path in sorted(self._written)})
        for (kind, subject), value in self._values.items():
            version, is_written = self._versions.get((kind, subject)), subject in self._written
            if is_written and not (kind == "file" and version):
                continue
            if is_written:  # It is an input all the same.
                has_changed = value != seen.written.pop(subject, value)
            elif kind == "file":
                has_changed = version is not None and version != self._version(subject)
            else:
                has_changed = differs(kind, subject, value, world, self._written)
            seen.facts[f"{kind} {subject}"] = value
            if has_changed:
                doubts.append(f"{shown(subject)} changed while it ran")
            if has_changed or (version and self._is_fresh(version)):
                unsteady.add(subject)
        for subject in self._named.keys() - {*seen.written, *seen.files}:
            # It may be an output, so a change is no doubt. But it does not say what was read.
            is_fresh = self._is_fresh(self._version(subject))
            seen.facts[f"file {subject}"] = UNKNOWN if is_fresh else world.value("file", subject)
            unsteady.update([subject] if is_fresh else [])
        seen.unsteady, seen.doubt = sorted(unsteady), next(iter(doubts), "")
        return seen

    def _add_named(self) -> None:
        """A folder that a library is handed may be a table in parts."""
        for subject in [*self._named]:
            if (folder := self._world.path(subject)).is_dir():
                del self._named[subject]
                if parts := [part for name in _IN_PARTS for part in folder.glob(name)]:
                    self.add(
                        Note(0, "folder", str(f), listing_of(str(f)))
                        for f in {folder, *(part.parent for part in parts)}
                    )
                    self._named |= dict.fromkeys(map(self._world.spelling, parts))

    def _is_fresh(self, version: str) -> bool:
        return not version or int(version.split()[1]) > self._started_ns

    def _add_path(self, kind: str, path: Path, value: str) -> None:
        subject = self._world.spelling(path)
        if kind == "file" and value.startswith("folder"):
            kind = "path"
        is_known = subject in self._written or (kind, subject) in self._values
        if is_known or self._is_covered(kind, path):
            return
        if kind == "named":
            self._named[subject] = None
        elif kind in ("wrote", "made"):
            self._written.add(subject)
            self._made.update([path] if kind == "made" else [])
        elif kind == "folder":
            self._values[kind, subject] = value
        elif value == IS_COPY:
            self._values[kind, subject] = self._world.value(kind, subject)
        elif kind == "file":
            sha256 = value and self._world.value(kind, subject)
            self._values[kind, subject] = sha256 if value == self._version(subject) else UNKNOWN
            self._versions[kind, subject] = value
        else:
            self._values[kind, subject] = status_value(kind, value)
            if not value.startswith("folder"):
                self._versions[kind, subject] = value

    def _version(self, subject: str) -> str:
        return version_of(self._world.frozen.source(self._world.path(subject)))

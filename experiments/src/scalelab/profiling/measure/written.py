"""What becomes of the files that the script wrote, and the list of them for the record."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from scalelab.profiling.recorder.guard.files import copy_file, move

WRITTEN_FOLDER = "written"

Fate = Literal["restored", "overwritten", "new", "moved", "changed"]


@dataclass
class Changes:
    """What one measurement did to files."""

    existing: set[str] = field(default_factory=set)
    """Those that were there before, and that it wrote, replaced or deleted."""
    new: dict[str, str] = field(default_factory=dict)
    """Each file that it made, and where that is now."""


@dataclass
class WrittenFiles:
    """`is_kept` says whether the run's folder outlives the command."""

    run_folder: Path
    may_leave_files: bool = True
    is_kept: bool = True
    fates: dict[str, Fate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, paths: Iterable[str], fate: Fate) -> None:
        self.fates.update(dict.fromkeys(paths, fate))

    def deliver(self, changes: Changes, cwd: str, may_stay: bool) -> None:
        """Leave new files where one run of the script would, or else in the run's folder."""
        for path, content in changes.new.items():
            stays = may_stay and self.may_leave_files and not _is_sidecar(path, changes.existing)
            if content == path or (stays and place_if_free(content, path)):
                self.fates[path] = "new"
                continue
            inside = path.removeprefix(f"{cwd}/").lstrip("/")
            destination = self.run_folder / WRITTEN_FOLDER / inside
            if not place_if_free(content, str(destination)):  # two variants wrote it
                destination = destination.with_name(f"{os.urandom(3).hex()}-{destination.name}")
                move(content, str(destination))
            self.fates[path] = "moved"


def place_if_free(content: str, path: str) -> bool:
    """Move a file there, unless someone has taken the name or one of its folders' names."""
    folder = os.path.dirname(path)
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder)
        _forget_overlay(content)
        try:
            os.link(content, path, follow_symlinks=False)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EPERM, errno.ENOTSUP):
                raise
            if not os.path.islink(content):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            copy_file(content, path)
    except OSError:
        return False
    os.unlink(content)
    return True


def _forget_overlay(file: str) -> None:
    with suppress(OSError, AttributeError):
        for name in os.listxattr(file, follow_symlinks=False):
            if name.startswith("user.overlay."):
                os.removexattr(file, name)


def _is_sidecar(path: str, existing: set[str]) -> bool:
    """Such as `runs.db-wal`, which would corrupt the `runs.db` that was left as it was."""
    return any(path.rpartition(mark)[0] in existing for mark in "-.")


def spared_cache(cwd: str) -> str | None:
    """Libraries download into the user's cache, and should not have to for each measurement."""
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
    return None if Path(cwd).is_relative_to(cache) else str(cache)

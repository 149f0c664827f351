"""What becomes of the files that the script wrote, and the list of them for the record."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .changes import Changes
from .files import copy_file, move

WRITTEN_FOLDER = "written"

Fate = Literal["restored", "overwritten", "new", "moved"]


@dataclass
class WrittenFiles:
    run_folder: Path
    may_leave_files: bool = True
    fates: dict[str, Fate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused: dict[str, None] = field(default_factory=dict)
    """The addresses that it was kept from, in order."""

    def note(self, paths: Iterable[str], fate: Fate) -> None:
        self.fates.update(dict.fromkeys(paths, fate))

    def deliver(self, changes: Changes, cwd: str, may_stay: bool) -> None:
        """Leave new files where one run of the script would, or else in the run's folder.

        To add a file to a folder can change what that means: a table's log, a repository's refs
        or an environment's packages. So only what is new in the working folder itself may stay."""
        tops = {path: path.removeprefix(f"{cwd}/").partition("/")[0] for path in changes.new}
        free = {top for top in {*tops.values()} if not os.path.lexists(f"{cwd}/{top}")}
        for path, content in changes.new.items():
            stays = may_stay and self.may_leave_files and tops[path] in free
            stays = (
                stays and not tops[path].startswith(".") and not _is_sidecar(path, changes.existing)
            )
            if stays and place_if_free(content, path):
                self.fates[path] = "new"
                continue
            inside = path.removeprefix(f"{cwd}/").lstrip("/")
            destination = self.run_folder / WRITTEN_FOLDER / inside
            if not place_if_free(content, str(destination)):  # two variants wrote it
                destination = destination.with_name(f"{os.urandom(3).hex()}-{destination.name}")
                move(content, str(destination))
            self.fates[path] = "moved"


def is_in_environment(path: str, changes: Changes) -> bool:
    """Some tools keep their environments in the user's cache."""
    marks = (
        f"{folder}/{mark}" for folder in Path(path).parents for mark in ("pyvenv.cfg", "conda-meta")
    )
    return "/site-packages/" in path or any(m in changes.new or os.path.lexists(m) for m in marks)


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


def user_cache() -> str:
    return os.path.realpath(os.getenv("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))

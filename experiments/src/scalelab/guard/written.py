"""What becomes of the files that the script wrote, and the list of them for the record."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from .changes import Changes
from .files import copy_file, move
from .mounts import is_within

WRITTEN_FOLDER = "written"

Fate = Literal["restored", "overwritten", "new", "moved"]

_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/", "/conda-meta/", "/node_modules/")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_SYSTEM_FOLDERS = ("/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr", "/var/cache", "/var/lib")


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
        """Leave new files where one run of the script would, or else in the run's folder."""
        may_stay = may_stay and self.may_leave_files
        installed = installed_files(changes, cwd)
        for path, content in changes.new.items():
            stays = may_stay and path not in installed and not _is_sidecar(path, changes.existing)
            if content == path or (stays and place_if_free(content, path)):
                self.fates[path] = "new"
                continue
            inside = path.removeprefix(f"{cwd}/").lstrip("/")
            destination = self.run_folder / WRITTEN_FOLDER / inside
            if not place_if_free(content, str(destination)):  # two variants wrote it
                destination = destination.with_name(f"{os.urandom(3).hex()}-{destination.name}")
                move(content, str(destination))
            self.fates[path] = "moved"


def installed_files(changes: Changes, cwd: str) -> set[str]:
    """The new files that would change an environment, the system or a program's settings."""

    @cache
    def is_in_environment(folder: str) -> bool:
        marks = (f"{folder}/{mark}" for mark in _ENVIRONMENT_MARKS)
        is_one = any(mark in changes.new or os.path.lexists(mark) for mark in marks)
        return folder not in ("/", cwd) and (is_one or is_in_environment(os.path.dirname(folder)))

    def is_installed(path: str) -> bool:
        if any(name in path for name in _PACKAGE_FOLDERS):
            return True
        is_setting = path.startswith(f"{home}/.") and not is_within(path, downloads)
        is_system = is_setting or is_within(path, *_SYSTEM_FOLDERS)
        return (is_system and not is_within(path, cwd)) or is_in_environment(os.path.dirname(path))

    home, downloads = os.path.realpath(Path.home()), user_cache()
    return set(filter(is_installed, changes.new))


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

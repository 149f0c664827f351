"""The folder that takes what guarded runs write, and clearing those that a kill left behind."""

import fcntl
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .files import remove_own_folder
from .mounts import SHARED_MEMORY, mount_holding, mount_table

_PREFIX = ".scalelab-layers-"


def homes() -> list[str]:
    """Where that folder may go, best first: on a disk, if possible."""
    if sys.platform == "darwin":
        return ["/private/tmp"]  # short enough for the address of a socket
    table = mount_table()
    found = [tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~"), SHARED_MEMORY]
    usable = dict.fromkeys(os.path.realpath(home) for home in found if os.access(home, os.W_OK))
    return sorted(usable, key=lambda home: mount_holding(home, table).kind == "tmpfs")


class Layers:
    def __init__(self, home: str) -> None:
        self.folder = tempfile.mkdtemp(prefix=_PREFIX, dir=home)
        self._lock, name = tempfile.mkstemp(dir=self.folder)
        with suppress(OSError):  # without a lock file it is never taken for abandoned
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            os.rename(name, _lock_file(self.folder))

    def new_layer(self) -> str:
        return tempfile.mkdtemp(dir=self.folder)

    def remove(self) -> None:
        os.close(self._lock)
        remove_own_folder(self.folder)


def clear_abandoned() -> Iterator[Path]:
    for folder in (folder for home in homes() for folder in Path(home).glob(f"{_PREFIX}*")):
        with suppress(OSError), open(_lock_file(str(folder)), "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(lock.fileno()).st_uid == os.geteuid():
                remove_own_folder(str(folder))
                yield folder


def _lock_file(folder: str) -> str:
    """Named for this machine, since a lock on a shared disk may not hold for another."""
    return os.path.join(folder, f"lock-{os.uname().nodename}")

"""The hidden folders of commands that are running, and of those that were killed."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from scalelab.errors import BadInputError
from scalelab.inputs.frozen import Frozen

LOCK_FILE = ".lock"


@contextmanager
def held_folder(folder: Path) -> Iterator[None]:
    """A new folder, which is removed at the end unless it has been renamed."""
    try:
        folder.mkdir(parents=True)
        lock = (folder / LOCK_FILE).open("w")
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise BadInputError(f"Cannot keep results in {folder.parent}: {error.strerror}.") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def freezing(shared_folder: Path | None = None) -> Iterator[Frozen]:
    """Other machines can see the copies only in a `shared_folder`."""
    home = (shared_folder or Path(tempfile.gettempdir())).resolve()
    folder = home / f".{datetime.now(UTC):%Y%m%d-%H%M%S}-frozen-scalelab-{token_hex(3)}"
    for left in abandoned_folders(home, "frozen-scalelab-*"):
        shutil.rmtree(left, ignore_errors=True)
    with held_folder(folder):
        folder.chmod(0o755 if shared_folder else 0o700)
        yield Frozen(str(folder))


def abandoned_folders(home: Path, name: str = "*") -> list[Path]:
    """One that has only just been made may not have its lock yet, so its time must have passed."""
    now = f".{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folders = home.glob(f".{'[0-9]' * 8}-{'[0-9]' * 6}-{name}/")
    return [f for f in folders if is_abandoned(f) and not f.name.startswith(now)]


def is_abandoned(folder: Path) -> bool:
    """Whether no running command holds it."""
    try:
        with suppress(FileNotFoundError), (folder / LOCK_FILE).open("r") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True

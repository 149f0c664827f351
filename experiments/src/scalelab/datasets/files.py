"""Writing files whole or not at all, and one writer a dataset at a time."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scalelab.datasets.names import check_name

if TYPE_CHECKING:
    from filelock import BaseFileLock

STATE_FOLDER = ".scalelab"


def state_folder(data_dir: Path, name: str) -> Path:
    """Where a dataset's lock, log and stamp are kept."""
    return data_dir / STATE_FOLDER / "datasets" / check_name(name)


def dataset_lock(data_dir: Path, name: str) -> "BaseFileLock":
    lock = folder_lock(state_folder(data_dir, name))
    ignore_file = data_dir / STATE_FOLDER / ".gitignore"
    if not ignore_file.exists():
        ignore_file.write_text("*\n")
    return lock


def folder_lock(folder: Path) -> "BaseFileLock":
    """A lock that its holder may take again, and that the system frees if the holder dies."""
    from filelock import FileLock  # Slow to import, and a run with nothing to do takes no lock.

    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.resolve() / "lock", is_singleton=True)


def move_into_place(finished: Path, destination: Path) -> None:
    with finished.open("rb") as file:
        os.fsync(file.fileno())
    destination.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(destination)


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """A path to write to, which replaces `destination` if the block ends without an error."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{secrets.token_hex(4)}-{destination.name}")
    try:
        yield partial
        move_into_place(partial, destination)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(destination: Path, text: str) -> None:
    with atomic_path(destination) as partial:
        partial.write_text(text, encoding="utf-8")


def files_at(path: Path) -> list[Path]:
    """The file itself, or every file below a folder; nothing if there is neither."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    return [path] if path.is_file() else []


def copy_files(files: Iterable[Path], folder: Path, mirror: Path) -> None:
    """Copy those of the files that are in `folder` to the same place in `mirror`, if it is free.

    Not links: a dataset may write to what it reads, as an `IncrementalDataset` to its checkpoint.
    """
    for file in files:
        if file.is_relative_to(folder) and not (copy := mirror / file.relative_to(folder)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)

"""A dataset's files, and one writer of them at a time."""

import shutil
from collections.abc import Iterable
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

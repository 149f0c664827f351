"""Atomic saves for any catalog entry that writes to a local file or folder."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset

from scalelab.atomic import move_into_place
from scalelab.datasets.entries import Config, is_versioned, with_path
from scalelab.datasets.files import files_at


class StagedSave:
    """Stands in for a dataset's `save`: a twin saves to a hidden folder, and the files are moved.

    The twin starts from a copy of what is already there, so a dataset that appends, keeps old
    partitions or deletes them behaves as it does in place.
    """

    def __init__(
        self, name: str, config: Config, path: Path, version: str, dataset: object = None
    ) -> None:
        self._name, self._dataset = name, dataset
        self._config = config
        self._path = path
        self._version = version
        # The same name each time, so that the next run clears away what a killed one left.
        self._stage = path.with_name(f".saving-{path.name}")
        self._twin: AbstractDataset[Any, Any] | None = None
        self._copied: dict[Path, tuple[int, int]] = {}
        self.in_chunks = False
        self.saved: list[Path] = []
        """Every file that it moved into place. Some types write several, side by side."""

    def __call__(self, data: Any) -> None:
        try:
            self._twin = self._twin or self._begin()
            self._twin.save(data)
            if not self.in_chunks:
                self.publish()
        except BaseException:
            self.discard()
            raise

    def publish(self) -> None:
        for staged in files_at(self._stage):
            if self._copied.pop(staged, None) != _signature(staged):
                move_into_place(staged, self._destination(staged))
                self.saved.append(self._destination(staged))
        for deleted in self._copied:
            self._destination(deleted).unlink(missing_ok=True)
        self.discard()
        refresh(self._dataset, self._name, self._config, self._version)

    def discard(self) -> None:
        shutil.rmtree(self._stage, ignore_errors=True)
        self._twin, self._copied = None, {}

    def _begin(self) -> AbstractDataset[Any, Any]:
        self._stage.mkdir(parents=True, exist_ok=True)
        staged = self._stage / self._path.name
        if self._path.is_file():
            shutil.copy2(self._path, staged)
        elif self._path.is_dir() and not is_versioned(self._config):
            shutil.copytree(self._path, staged)
        self._copied = {file: _signature(file) for file in files_at(self._stage)}
        return _made(self._name, with_path(self._config, lambda _: staged), self._version)

    def _destination(self, staged: Path) -> Path:
        return self._path.parent / staged.relative_to(self._stage)


def is_staged(dataset: Any) -> bool:
    return isinstance(dataset.save, StagedSave)


def refresh(dataset: object, name: str, config: Config, version: str) -> None:
    """A dataset may hold what it found when it was made, as a Delta table does."""
    if dataset is not None and not is_versioned(config):
        fresh = _made(name, config, version)
        if type(fresh) is type(dataset):
            vars(dataset).update(vars(fresh))


def _made(name: str, config: Config, version: str) -> AbstractDataset[Any, Any]:
    # The catalog has applied the validator already.
    bare = {key: value for key, value in config.items() if key != "validator"}
    return AbstractDataset.from_config(name, bare, save_version=version)


def publish_after(chunks: Iterator[Any], saves: list[StagedSave]) -> Iterator[Any]:
    """Pass on a generator node's chunks, and publish its outputs once the last one is saved."""
    yield from chunks
    for save in saves:
        save.publish()


def _signature(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns

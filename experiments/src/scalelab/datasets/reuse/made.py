"""What a node made, and how that is kept."""

import pickle
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from kedro.io import MemoryDataset

from scalelab.datasets.reuse.places import Contents
from scalelab.runs.kept import Kept

LARGEST_VALUE = 256 * 2**20


@dataclass
class Made:
    files: dict[str, Contents] = field(default_factory=dict)
    files_before: dict[str, Contents] = field(default_factory=dict)
    """What lay there first, for the entries that may add to it."""
    values: dict[str, str] = field(default_factory=dict)
    """The kept pickle of each output that is held in memory."""
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those of them that look like metrics."""
    random_states: str | None = None
    """If it used a global generator, the kept pickle of how it left them."""
    random_history: str = ""
    """The nodes that had used one before it."""


def keep_output(dataset: Any, kept: Kept) -> str | None:
    """With `assign` the next node may change the very object, which a copy would not show."""
    if type(dataset) is MemoryDataset and dataset.exists() and dataset._copy_mode != "assign":
        return keep_value(dataset._data, kept)
    return None


def keep_value(value: object, kept: Kept) -> str | None:
    """None if it cannot be pickled, or is too large."""
    with kept.new_file() as file:
        try:
            with file.open("wb") as stream:
                pickle.dump(value, _Limited(stream), protocol=5)
        except Exception:
            return None
        return kept.take(file)


def load_value(sha256: str, kept: Kept) -> Any:
    with kept.path(sha256).open("rb") as stream:
        return pickle.load(stream)


class _Limited:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, data: bytes) -> None:
        if self._stream.tell() + memoryview(data).nbytes > LARGEST_VALUE:
            raise OverflowError
        self._stream.write(data)

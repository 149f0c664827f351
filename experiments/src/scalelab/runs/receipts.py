"""The store of finished work: a receipt under its key says what it looked at and what it made."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scalelab.inputs.seen import Seen
from scalelab.runs.kept import RECEIPTS_FOLDER, Kept


@dataclass(frozen=True)
class Receipts:
    kept: Kept

    def find(self, key: str) -> tuple[Seen, dict[str, Any]] | None:
        try:
            receipt = json.loads(self._file(key).read_bytes())
            return Seen(**receipt["seen"]), receipt["made"]
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def save(self, key: str, seen: Seen, made: dict[str, Any]) -> None:
        self._file(key).parent.mkdir(parents=True, exist_ok=True)
        with self.kept.new_file() as partial:
            partial.write_text(json.dumps({"seen": asdict(seen), "made": made}), "ascii")
            partial.replace(self._file(key))

    @contextmanager
    def making(self, key: str) -> Iterator[None]:
        """Trials that share a node wait for the first, and then find its receipt."""
        from filelock import FileLock  # Slow to import, and a run with nothing to do takes no lock.

        with FileLock(self._file(key).with_suffix(".lock")):
            yield

    def _file(self, key: str) -> Path:
        return self.kept.folder / RECEIPTS_FOLDER / f"{key}.json"

"""Small answers kept in the data folder, so that a run with nothing to do need not find them."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from scalelab.atomic import write_atomically
from scalelab.datasets.files import STATE_FOLDER


class Memo:
    """Holds one value, for as long as what it depends on stays the same."""

    def __init__(self, data_dir: Path, name: str, depends_on: object) -> None:
        self._file = data_dir / STATE_FOLDER / f"{name}.json"
        self._key = hashlib.sha256(repr(depends_on).encode()).hexdigest()

    def read(self) -> Any:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads(self._file.read_bytes())[self._key]
        return None

    def write(self, value: object) -> None:
        with suppress(OSError):
            write_atomically(self._file, json.dumps({self._key: value}))

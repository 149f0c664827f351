"""What scalelab asks of the recorder. Both travel as one line of JSON."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

PROFILE_FILE = "profile.prof"
OUTCOME_FILE = "outcome.json"
LOG_FILE = "output.log"
LINES_FILES = "lines-{}.json"


@dataclass
class Program:
    """What stays the same for every measurement of one script."""

    target: str
    is_module: bool
    cwd: str
    user_roots: list[str]
    constant: str | None = None
    data_file: str | None = None
    protect_files: bool = True

    @property
    def size_is_hidden(self) -> bool:
        """The script takes this for a real run, so what it saves would pass for real too."""
        return bool(self.constant or self.data_file)

    @property
    def spared_folder(self) -> Path | None:
        """Libraries download into the user's cache, and should not have to for each measurement."""
        cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
        return None if self.size_is_hidden or Path(self.cwd).is_relative_to(cache) else cache


@dataclass
class Task:
    """One measurement: under cProfile, or with `probe` under the line probe."""

    folder: str
    journal: str
    arguments: list[str]
    size: int
    timeout: float
    data_excerpt: str | None = None
    probe: bool = False
    count_torch: bool = True
    even_allocator: bool = False
    # The call path of the line whose tensor is to lose its gradient, and that tensor's shape.
    # Without a shape, the line runs under `no_grad`.
    detach_path: list[list[str | int]] | None = None
    detach_shape: list[int] | None = None
    gradients_on_batches: bool = False


def encode(message: Program | Task) -> str:
    return json.dumps(asdict(message))

"""What scalelab asks of the recorder. Both travel as one line of JSON."""

import json
from dataclasses import asdict, dataclass

PROFILE_FILE = "profile.prof"
OUTCOME_FILE = "outcome.json"
LOG_FILE = "output.log"
LINES_FILES = "lines-{}.json"


@dataclass
class Program:
    """What stays the same for every measurement of one script."""

    target: str
    is_module: bool
    user_roots: list[str]
    constant: str | None = None
    data_file: str | None = None
    protect_files: bool = True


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

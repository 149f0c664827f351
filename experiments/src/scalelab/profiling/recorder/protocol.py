"""What scalelab asks of the recorder. Both travel as one line of JSON."""

import json
from dataclasses import asdict, dataclass, field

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
    redirects_data: bool = False


@dataclass
class ViewPlan:
    """A private view of the files, whose upper layers go in the folder `layers`."""

    layers: str
    places: list[str]
    """The outermost folders that the user can write to."""
    shared: list[str] = field(default_factory=list)
    """The recorder's own folders, which stay real."""
    foreign: list[str] = field(default_factory=list)
    """Entries of other owners or groups. An overlay made without privileges cannot copy them."""
    excerpts: dict[str, str] = field(default_factory=dict)


@dataclass
class JournalPlan:
    folder: str
    keeps_originals: bool
    spared: str | None
    """New files in this folder stay."""
    excerpts: dict[str, str] = field(default_factory=dict)
    inodes: dict[str, list[int]] = field(default_factory=dict)
    """The device and inode of each file that has an excerpt."""


@dataclass
class Task:
    """One measurement: under cProfile, or with `probe` under the line probe."""

    folder: str
    arguments: list[str]
    size: int
    timeout: float
    view: ViewPlan | None = None
    journal: JournalPlan | None = None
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


def decode_task(line: str) -> Task:
    fields = json.loads(line)
    view, journal = fields.pop("view"), fields.pop("journal")
    return Task(
        **fields, view=view and ViewPlan(**view), journal=journal and JournalPlan(**journal)
    )

"""What one process of the script records. It is saved as JSON, and judged from that alone."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SiteKind = Literal["loop", "each", "call", "branch", "backward"]
Place = tuple[str, int]

Path = tuple[str, ...]
"""To objects on the heap: a module, a class or a function's frame, and then the label of each step,
such as `.history`, `['loss']` or one of these."""
ITEMS, KEYS, OTHERS, GRAPH = "[*]", ".keys()", ".*", ".grad_fn"
GARBAGE, NATIVE = "<garbage>", "<native code>"
"""In place of a root, for what none reaches. The next step is a type's name."""
Mark = Literal["graph", "views", "tracebacks", "chain", "callables", "threads"]

TRIP_BITS = 1021
"""The trips that a stack was seen in are kept modulo this prime, so no period folds up."""


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    first_line: int
    is_users: bool


class Site(NamedTuple):
    """Something that is counted: a loop's trips, those of a statement's comprehension or lambda
    (`each`), a function's calls, the runs of a block that starts on `line`, or backward passes."""

    kind: SiteKind
    file: str
    line: int
    end: int


BACKWARD = Site("backward", "", 0, 0)


@dataclass
class Tensor:
    operator: str
    shape: list[int]


@dataclass
class Stack:
    """Frames and sites are indices into those of the process, outermost first."""

    frames: list[int]
    within: list[int]
    """The repeated sites that it lies in, once their first trip is over."""
    trips: list[str] = field(default_factory=list)
    """For each of those, a bit for each trip in which it was seen, in hexadecimal."""
    is_main_thread: bool = True
    cpu: float = 0.0
    """Seconds, without page faults and automatic garbage collection."""
    wall: float = 0.0
    idle: float = 0.0
    """The part of the wall time in which its thread did not run."""
    samples: int = 0
    variance: float = 0.0
    page_faults: int = 0
    bytes: int = 0
    tensor: Tensor | None = None
    yardsticks: float = 0.0
    """Its CPU time, in units of what a fixed piece of work took at the time."""


@dataclass
class Operand:
    """A collection that a function could see. A file's shape is its size."""

    type: str
    shape: list[int]
    """The largest seen."""
    rises: int = 0
    falls: int = 0
    varies: bool = False
    """Whether it was another object, or another file, at another time."""
    growth: float = 1.0
    """The largest seen, as a multiple of the largest in the first half of the looks."""


class Usage(NamedTuple):
    resident: int = 0
    """Or swapped. Without mapped files."""
    in_use: int = 0
    """Allocated and not freed. The rest of what is resident is the allocator's."""
    device: int = 0
    device_reserved: int = 0


@dataclass
class Reading:
    """A moment of the run, and what was sampled since the one before."""

    seconds: float
    counts: dict[int, int]
    """Of the sites that have been seen to repeat something."""
    usage: Usage
    stacks: dict[int, tuple[float, float, float]]
    """CPU, idle and wall seconds, by the index of a stack."""
    yardstick: float = 0.0
    """The seconds that a fixed piece of work took meanwhile. A busy machine makes it longer."""
    is_slowed: bool = False
    """By the probe, so that its times do not count."""


class Weight(NamedTuple):
    bytes: int = 0
    """With all that lies further along the path."""
    device_bytes: int = 0
    objects: int = 0
    length: int = 0
    """Of those together, if they are containers."""
    identity: int = 0
    """Of the object, if it is one."""


@dataclass
class HeapPath:
    """One whose weight has changed."""

    path: Path
    type: str
    is_users: bool
    """Whether its root is."""
    marks: list[Mark]
    limit: int | None
    """The most items that it will take."""
    weights: dict[int, Weight]
    """By the index of each weighing that met it."""


@dataclass
class Inspected:
    """What a closer look at a path has shown. Frames are outermost first."""

    path: Path
    fed_at: list[Frame] = field(default_factory=list)
    """The user's frames when it grew."""
    inside: list[Frame] = field(default_factory=list)
    """The library's frames below those."""
    born_at: list[Place] = field(default_factory=list)
    """The user's lines under which its heaviest contents were made."""
    made_at: Place | None = None
    """Where the cache is defined, the collector was turned off, or native code was handed it."""
    cut_at: float | None = None
    """When it was cut back, on the script's clock."""
    freed: int = 0
    """What that gave back."""


@dataclass
class NativeLeak:
    """Allocations under one line that were never freed."""

    frames: list[Frame]
    bytes: int
    seconds: float


@dataclass
class Made:
    """A tensor, with the user's frames that made it or gave it gradients."""

    path: list[Frame]
    shape: list[int]


@dataclass
class Leaf(Made):
    is_trained: bool = False
    is_clipped: bool = False


@dataclass
class Pick:
    """An operator that takes some rows of a tensor, summed over the steps that were watched."""

    operator: str
    source: Made
    """Its path is empty unless the source was computed from all rows within the step."""
    requires_grad: bool
    is_fresh: bool
    """Whether the source was computed within the step."""
    count: int = 0
    elements: int = 0
    steps: int = 0
    varies: bool = False
    source_bytes: int = 0
    is_used_whole: bool = False


@dataclass
class Gradients:
    """What a run with torch's operators watched has learnt."""

    passes: int = 0
    bytes: int = 0
    """In the steps between the first pass and the last."""
    losses: list[str] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    picks: list[Pick] = field(default_factory=list)
    dense_shapes: list[list[int]] = field(default_factory=list)
    """Those of leaves that are used whole, and not only picked from."""
    nodes: list[int] = field(default_factory=list)
    oldest: Made | None = None
    """The first node of a graph that was made before the previous pass."""
    carried: Made | None = None
    """The one of those that lies nearest to the loss."""
    optimizers: list[str] = field(default_factory=list)


@dataclass
class Pass:
    """The backward passes that one line starts."""

    path: list[Frame]
    count: int = 0
    seconds: float = 0.0
    bytes: int = 0
    watched: int = 0
    """How many of them the bytes are of."""


@dataclass
class Process:
    is_main: bool
    """Whether it runs the script itself, as each rank of a distributed job does."""
    frames: list[Frame] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    stacks: list[Stack] = field(default_factory=list)
    operands: dict[str, dict[str, Operand]] = field(default_factory=dict)
    """By `file:first line` of a function, and then by name."""
    seconds: float = 0.0
    """Without the imports of libraries."""
    cpu_seconds: float = 0.0
    """With them."""
    pool_seconds: float = 0.0
    """The CPU time of the threads of native libraries."""
    interval: float = 0.001
    passes: list[Pass] = field(default_factory=list)
    gradients: Gradients | None = None
    elected: list[int] = field(default_factory=list)
    """The sites that were taken for the step, in turn."""
    readings: list[Reading] = field(default_factory=list)
    code_names: dict[str, list[str]] = field(default_factory=dict)
    """The names that each sampled function of a library uses, by `file:first line`."""
    name: str = ""
    """That of its weighings' files."""
    weighed_at: list[float] = field(default_factory=list)
    paths: list[HeapPath] = field(default_factory=list)
    inspected: list[Inspected] = field(default_factory=list)
    native_leaks: list[NativeLeak] | None = None
    user_files: list[str] = field(default_factory=list)
    uncounted_files: list[str] = field(default_factory=list)
    files_read: list[str] = field(default_factory=list)
    rank: int | None = None
    uses_torch: bool = False
    memory_limit: int = 0
    device_limit: int = 0
    peak_bytes: int = 0
    was_short_of_memory: bool = False
    """Whether a weighing was left out for that."""
    ending: Literal["running", "finished", "stopped"] = "running"
    is_sampled: bool = True
    notes: list[str] = field(default_factory=list)

    def count(self, site: Site) -> int:
        return self.counts[self.sites.index(site)] if site in self.sites else 0

    def is_importing(self, stack: Stack) -> bool:
        return [self.frames[index].function for index in stack.frames].count("<module>") > 1

"""What one process of the script records. It is saved as JSON, and judged from that alone."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SiteKind = Literal["loop", "each", "call", "branch", "backward"]
Place = tuple[str, int]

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


@dataclass
class Bucket:
    """A stretch of consecutive steps."""

    last_step: int
    steps: int
    wall: float
    memory: int
    heap: int
    cuda: int
    stacks: dict[int, tuple[float, float, int]]
    """CPU seconds, wall seconds and page faults, by the index of a stack."""
    is_slowed: bool = False
    """By the probe, so that only its memory counts."""
    yardstick: float = 0.0
    """The seconds that a fixed piece of work took meanwhile. A busy machine makes it longer."""


@dataclass
class Timeline:
    site: int
    ends_at: float = 0.0
    buckets: list[Bucket] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(bucket.wall for bucket in self.buckets)


@dataclass
class Holder:
    """Something that had grown from one census to the next."""

    kind: Literal[
        "container", "variable", "graph", "cache", "threads", "garbage", "instances", "unseen"
    ]
    name: str
    """For one that is `unseen`, that of the variable whose values it takes."""
    type: str
    step: int
    """The last at which it was seen to grow."""
    items_per_step: float
    bytes_per_step: float
    holds_callables: bool = False
    holds_views: bool = False
    holds_graphs: bool = False
    limit: int | None = None
    """The most items that it will take."""
    fed_at: list[Frame] = field(default_factory=list)
    """The user's frames when it grew, outermost first."""
    made_at: Place | None = None
    read_by: list[int] = field(default_factory=list)
    """The frames whose code names it or, for a chain, is a method of its class."""
    aliases: list[str] = field(default_factory=list)
    """The names under which the user's functions read it."""
    reaches_callbacks: bool = False
    """Anywhere within its items, which plain data does not."""
    holds_native: bool = False
    """An extension's objects, whose own memory cannot be weighed."""
    is_chain: bool = False
    """Of instances, or of the callables in a variable, that each refer to an earlier one."""
    lengths: list[tuple[int, int]] = field(default_factory=list)
    """A container's, each after its step: when it was first counted, and last."""
    holds_tracebacks: bool = False
    site: int = 0
    """The loop in whose steps it was measured."""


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
    timelines: list[Timeline] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
    user_files: list[str] = field(default_factory=list)
    uncounted_files: list[str] = field(default_factory=list)
    files_read: list[str] = field(default_factory=list)
    rank: int | None = None
    uses_torch: bool = False
    memory_limit: int = 0
    cuda_limit: int = 0
    ending: Literal["running", "finished", "stopped"] = "running"
    is_sampled: bool = True
    notes: list[str] = field(default_factory=list)

    def is_importing(self, stack: Stack) -> bool:
        return [self.frames[index].function for index in stack.frames].count("<module>") > 1

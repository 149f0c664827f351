"""What a profile concludes. These are the keys of its record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["ok", "grows", "inconclusive"]
FindingKind = Literal["size", "time", "memory", "change"]


@dataclass
class Line:
    file: str
    line: int
    source: str


@dataclass
class LibraryFrame:
    file: str
    line: int
    function: str
    package: str = ""
    version: str = ""


@dataclass
class OperandSizes:
    name: str
    type: str
    shapes: list[list[int]]


@dataclass
class Cost:
    """Each list has a figure for each size or, in one run, for its early and its late steps."""

    executions: list[int] = field(default_factory=list)
    seconds_per_execution: list[float] = field(default_factory=list)
    bytes_per_execution: list[int] = field(default_factory=list)


@dataclass
class Evidence(Cost):
    measure: Literal["time", "bytes", "memory"] = "time"
    is_wall_time: bool = False
    """A backward pass is timed by the clock. All else is in CPU time."""
    share: float = 0.0
    exponent: list[float] | None = None
    """The interval of p, where the cost grows as size ** p."""
    tensor_shapes: list[list[int]] | None = None
    operands: list[OperandSizes] = field(default_factory=list)
    growing_calls: list[str] = field(default_factory=list)
    holder: str | None = None
    bytes_per_step: int | None = None
    steps_until_full: int | None = None
    bytes_per_second: int | None = None
    seconds_until_full: int | None = None
    memory: Literal["main", "worker", "cuda"] | None = None
    allocated_at: Line | None = None
    fed_at: Line | None = None
    diff: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    """In the earlier commit and in the working tree."""
    more_bytes: int | None = None
    shares: list[float] = field(default_factory=list)
    """In a watch, which counts no steps: the line's share of the time, early and late."""


@dataclass
class Proof(Cost):
    change: str = ""
    verdict: Literal["ok", "grows", "failed"] = "failed"
    same_losses: bool | None = None
    error: str | None = None
    freed_bytes: int | None = None


@dataclass
class Finding(Line):
    kind: FindingKind
    cause: str
    explanation: str
    fix: str
    time_shows: Line
    evidence: Evidence
    called_from: list[Line] = field(default_factory=list)
    inside: list[LibraryFrame] = field(default_factory=list)
    proof: Proof | None = None


@dataclass
class Expectation:
    growth: Literal["constant", "linear"]
    inferred: bool
    steps: list[int] | None
    steps_at: Line | None


@dataclass
class HotFunction(LibraryFrame):
    share: float = 0.0


@dataclass
class HotLine(Line):
    share: float
    waiting: float = 0.0
    """The part of its share in which the CPU was idle."""
    in_worker: bool = False
    inside: list[HotFunction] = field(default_factory=list)
    """Where the time goes in the library that it calls, if it takes most of the time."""


@dataclass
class GrownPath:
    name: str
    bytes: int
    bytes_per_second: int
    bytes_per_step: int | None
    is_growing: bool
    """Whether it was not seen to stop."""
    in_worker: bool


@dataclass
class Flame:
    name: str
    share: float
    is_users: bool
    children: list["Flame"]
    place: str
    seconds: list[float]
    """For each of the graph's periods, its wall time a step or a second."""


@dataclass
class Period:
    unit: Literal["step", "second"]
    start: float
    end: float
    length: float
    """Those of its steps or seconds that were sampled, and that the probe did not slow."""


@dataclass
class FlameGraph(Flame):
    periods: list[Period]
    """An early and a late one, or none."""


@dataclass
class MemoryCourse:
    """One process's memory, and the paths in it that grew most. Each list follows `seconds`."""

    in_worker: bool
    seconds: list[float]
    steps: list[int] | None
    total: list[int]
    holders: dict[str, list[int]]
    weighed: list[float]
    """The seconds of the first weighing and of the last. Outside them a holder is not known."""


@dataclass
class Course:
    """One run's steps in order, each figure for a stretch that ends at that step."""

    steps: list[int]
    seconds_per_step: list[float | None]
    memory_bytes: list[int]


@dataclass
class Result:
    verdict: Verdict
    sizes: list[int]
    expectation: Expectation
    findings: list[Finding]
    notes: list[str]
    stopped_early: bool = False
    against: str | None = None
    hot_lines: list[HotLine] = field(default_factory=list)
    phases: dict[str, float] = field(default_factory=dict)
    flame: FlameGraph | None = None
    course: Course | None = None
    books: dict[str, int] = field(default_factory=dict)
    grown: list[GrownPath] = field(default_factory=list)
    memory: list[MemoryCourse] = field(default_factory=list)

    def add_doubts(self, *doubts: str) -> None:
        self.notes[:0] = doubts
        if doubts:
            self.verdict = verdict_of(self.findings, doubts)


def verdict_of(findings: Sequence[Finding], doubts: Sequence[str]) -> Verdict:
    """A doubt never cancels a finding, and what could not be told is never `ok`."""
    return "grows" if findings else "inconclusive" if doubts else "ok"

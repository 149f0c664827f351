"""Lays the recordings of two sizes side by side, as one tree of loops and lines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from scalelab.profiling.recorder.tracer import SAMPLE_STRIDE
from scalelab.profiling.recording import Costs, Line, LineKey

# Fewer executions than this are one-off work.
MIN_REPEATS = 5

T = TypeVar("T")


class Both(NamedTuple, Generic[T]):
    small: T
    large: T


class Cost(NamedTuple):
    """`steady` leaves out the few dearest executions: a cache being filled, or a hiccup."""

    total: float
    steady: float


class Operand(NamedTuple):
    name: str
    type: str
    shapes: Both[list[int]]
    grows_during_run: bool

    @property
    def is_array(self) -> bool:
        return self.type in ("ndarray", "Series", "DataFrame", "Tensor", "Index")


@dataclass(eq=False)
class Region:
    """A `loop` holds one `trip`, which holds its body. A `line` or `span` holds what it calls."""

    kind: Literal["line", "span", "loop", "trip"]
    lines: Both[Line]
    runs: Both[int]
    time: Both[Cost]
    work: Both[Cost]
    children: list["Region"]
    parent: "Region | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for child in self.children:
            child.parent = self

    @property
    def source(self) -> Line:
        """The line of the user's that this is, or that it was called from."""
        return next((r.lines.large for r in self.upwards() if r.lines.large.file), self.lines.large)

    @property
    def repeats(self) -> float:
        """Executions for each one of its parent."""
        return self.runs.large / max(1, self.parent.runs.large if self.parent else 1)

    @property
    def path(self) -> list[LineKey]:
        """Where it is in the tree, which is the same in another measurement of the script."""
        return [region.lines.large.key for region in self.upwards()][::-1]

    def spans(self, name: str) -> list["Region"]:
        return [region for region in self.walk() if region.is_span(name)]

    def is_span(self, name: str) -> bool:
        return self.kind == "span" and self.lines.large.function == name

    def upwards(self) -> Iterator["Region"]:
        yield self
        if self.parent:
            yield from self.parent.upwards()

    def walk(self) -> Iterator["Region"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def detail(self, name: str) -> Both[Any]:
        return Both(*(line.details.get(name, {}) for line in self.lines))

    def operands(self) -> list[Operand]:
        """The collections that the line refers to which are larger at the larger size."""
        small, large = self.detail("operands")
        found = []
        for name in sorted(large.keys() & small.keys()):
            before, after = small[name], large[name]
            # Steady growth, as opposed to batches or groups that merely vary in length.
            accumulates = after["rises"] >= 3 and not after["falls"]
            if math.prod(after["shape"]) > 1.2 * math.prod(before["shape"]):
                shapes = Both(before["shape"], after["shape"])
                found.append(Operand(name, after["type"], shapes, accumulates))
        return found


def compare(small: Line, large: Line) -> Region:
    """The root. Its children are the main thread, other threads and worker processes."""
    places = []
    for lines in _pair_children(Both(small, large)):
        places.append(_summing("span", lines, Both(1, 1), _callees(lines, Both(1, 1))))
    return _summing("span", Both(small, large), Both(1, 1), places)


def _pair_children(lines: Both[Line]) -> list[Both[Line]]:
    pairs = []
    for key, known in sorted((lines.small.children | lines.large.children).items()):
        never_ran = replace(known, runs=0, time=Costs(), work=Costs(), details={}, children={})
        pairs.append(Both(*(line.children.get(key, never_ran) for line in lines)))
    return pairs


def _callees(lines: Both[Line], runs: Both[int]) -> list[Region]:
    regions: list[Region] = []
    for _, group in groupby(_pair_children(lines), key=lambda pair: pair.large.key[:3]):
        function = list(group)
        if any(line.cut for pair in function for line in pair):
            continue
        if any(line.sampled for pair in function for line in pair):
            regions += _sampled_lines(function)
        else:
            regions += _block(function, runs)
    return regions


def _sampled_lines(function: list[Both[Line]]) -> Iterator[Region]:
    """A sample says nothing of rare lines, nor so of how often a loop was entered."""
    for lines in function:
        hits = Both(*(line.time.count for line in lines))
        if min(hits) >= MIN_REPEATS * SAMPLE_STRIDE:
            yield _line(lines, hits)


def _block(lines: list[Both[Line]], runs: Both[int]) -> list[Region]:
    """Nest a function's lines, given in order, under the loops that hold them."""
    regions, rest = [], lines
    while rest:
        first, *rest = rest
        if end := first.large.loop_end:
            body = [pair for pair in rest if pair.large.line <= end]
            rest = rest[len(body) :]
            regions.append(_loop(first, body, runs))
        elif _is_comprehension_loop(first.large):
            regions.append(_loop(first, [], runs))
        else:
            regions.append(_line(first, Both(first.small.runs, first.large.runs)))
    return regions


def _is_comprehension_loop(line: Line) -> bool:
    return "comprehension" in line.operations and line.time.count > MIN_REPEATS * line.runs


def _line(lines: Both[Line], runs: Both[int], also_dropped: Both[int] | None = None) -> Region:
    def cost(costs: Costs, executions: int, dropped: int) -> Cost:
        outliers = max(1, executions // 20) if executions >= MIN_REPEATS else 0
        return Cost(costs.total, costs.without_largest(outliers + dropped))

    sides = list(zip(lines, runs, also_dropped or (0, 0), strict=True))
    return Region(
        kind="line" if lines.large.file else "span",
        lines=lines,
        runs=runs,
        time=Both(*(cost(line.time, *counts) for line, *counts in sides)),
        work=Both(*(cost(line.work, *counts) for line, *counts in sides)),
        children=_callees(lines, runs),
    )


def _loop(header: Both[Line], body: list[Both[Line]], outer_runs: Both[int]) -> Region:
    # `while True` has no instruction that runs only on entry.
    endless = "endless" in header.large.operations
    entries = outer_runs if endless else Both(header.small.runs, header.large.runs)
    if body:
        trips = Both(*(line.runs for line in body[0]))
    else:
        trips = Both(*(line.time.count - line.runs for line in header))
    # Starting the loop, such as shuffling for an epoch, is a cost of the loop and not of a trip.
    next_item = _line(header, trips, also_dropped=entries)
    statements = _block(body, trips)
    trip = _summing("trip", header, trips, [next_item, *statements])
    whole = [_line(Both(*(replace(line, children={}) for line in header)), entries), *statements]
    return Region("loop", header, entries, _sum(whole, "time"), _sum(whole, "work"), [trip])


def _summing(
    kind: Literal["span", "trip"], lines: Both[Line], runs: Both[int], children: list[Region]
) -> Region:
    return Region(kind, lines, runs, _sum(children, "time"), _sum(children, "work"), children)


def _sum(regions: list[Region], measure: str) -> Both[Cost]:
    sides = [[getattr(region, measure)[side] for region in regions] for side in (0, 1)]
    return Both(*(Cost(sum(c.total for c in side), sum(c.steady for c in side)) for side in sides))

"""Which paths got heavier over a stretch of the run, and where along each the growth begins."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from scalelab.profiling.judge.trend import Trend, trend_of
from scalelab.profiling.recorder.recording import (
    GARBAGE,
    GRAPH,
    ITEMS,
    KEYS,
    NATIVE,
    OTHERS,
    HeapPath,
    Mark,
    Path,
    Process,
    Weight,
)

# With fewer weighings, a temporary of random size would often seem to have a trend.
_ENOUGH_WEIGHINGS = 6
_UNNAMED = (ITEMS, KEYS, OTHERS, GRAPH)


@dataclass
class Holder:
    heap_path: HeapPath
    points: list[tuple[float, Weight]]
    parts: list["Holder"]
    """The paths that go on from it and have risen too, heaviest first."""
    type: str
    """That of its objects or, where native code gives those no name, of their owner."""
    owner: str = ""
    """The type of the object that it is a part of, as a deque is of a Queue."""

    @property
    def path(self) -> Path:
        return self.heap_path.path

    @property
    def first(self) -> Weight:
        return self.points[0][1]

    @property
    def last(self) -> Weight:
        return self.points[-1][1]

    @property
    def rise(self) -> int:
        return self.last.bytes - self.first.bytes

    @property
    def is_on_device(self) -> bool:
        return self.last.device_bytes - self.first.device_bytes > self.rise / 2

    @cached_property
    def trend(self) -> Trend | None:
        points = [(seconds, float(weight.bytes)) for seconds, weight in self.points]
        return trend_of(points) if len(points) >= _ENOUGH_WEIGHINGS else None

    @cached_property
    def growing(self) -> list[tuple[float, Weight]]:
        """Its points from the last before it rose."""
        begun = next(at for at, (_, w) in enumerate(self.points) if w.bytes > self.first.bytes)
        return self.points[begun - 1 :]

    @property
    def has_risen(self) -> bool:
        """More than once, and without giving it back."""
        changes = [after.bytes - before.bytes for (_, before), (_, after) in pairwise(self.points)]
        is_repeated = sum(change > self.rise / 100 for change in changes) >= min(2, len(changes))
        has_kept_it = -min(changes, default=0) < self.rise / 10
        has_trend = bool(self.trend and self.trend.goes_on)
        return self.rise > 0 and ((is_repeated and has_kept_it) or has_trend)

    @property
    def has_stopped(self) -> bool:
        """It has been weighed exactly, and found no heavier, for longer than it grew."""
        (began, _), (ended, last) = self.growing[0], self.growing[-1]
        reached = next(at for at, w in self.growing if w.bytes >= last.bytes - self.rise / 100)
        return ended - reached > reached - began

    @property
    def is_rebound(self) -> bool:
        """Whether it mostly led to another object than at the weighing before."""
        ids = [weight.identity for _, weight in self.points if weight.bytes]
        return all(ids) and 2 * sum(a != b for a, b in pairwise(ids)) > len(ids) - 1

    @property
    def gains_objects(self) -> bool:
        met = [weight.objects for _, weight in self.points if weight.bytes]
        return met[-1] > met[0]

    @property
    def contents(self) -> list["Holder"]:
        """The way on to where most of its rise lies."""
        heavy = [part for part in self.parts[:1] if part.rise > self.rise / 2]
        return [*heavy, *heavy[0].contents] if heavy else []

    @property
    def gained_type(self) -> str | None:
        """Where a few objects gain more and more, the first class of those that says something."""
        types = (each.heap_path.type for each in self.contents if each.gains_objects)
        is_few = self.last.objects - self.first.objects < (self.last.length - self.first.length) / 2
        return next((name for name in types if name[:1].isupper()), None) if is_few else None

    @property
    def marks(self) -> set[Mark]:
        """What it gains."""
        items = [part.heap_path.marks for part in self.parts[:1] if part.gains_objects]
        carried = {"graph", "views", "tracebacks", "chain"}.intersection(self.heap_path.marks)
        return {*carried, *(items[0] if items else ())}  # type: ignore[arg-type]

    @property
    def link(self) -> "Holder | None":
        """In a chain, the last attribute on the way down, by which it leads to its own kind."""
        named = [each for each in self.contents if each.path[-1][1:].isidentifier()]
        return named[-1] if named and "chain" in self.marks else None

    @property
    def names(self) -> list[str]:
        """Those of the variables and attributes along it."""
        return [label[1:] for label in self.path[1:] if label[1:].isidentifier()]

    @property
    def name(self) -> str:
        """As code would spell it."""
        scope, steps = self.path[0], "".join(label for label in self.path[1:] if label != OTHERS)
        steps = steps.removeprefix("..0") or ".its iterable"  # as a comprehension names that
        if scope in (GARBAGE, NATIVE):
            return f"{steps[1:]} objects"
        is_plain = scope in ("__main__", "__mp_main__") or scope.endswith("()")
        return steps[1:] if is_plain else scope.removeprefix("__main__.") + steps

    @property
    def description(self) -> str:
        if self.path[0] == GARBAGE:
            return f"uncollected {self.name}"
        if self.path[0] == NATIVE:
            inside = f", with {self.gained_type} objects in them" if self.gained_type else ""
            return f"{self.name} that native code refers to{inside}"
        where = f" in {self.path[0]}" if self.path[0].endswith("()") else ""
        return f"{self.name} ({self.type}){where}"


def holders_between(process: Process, start: float, end: float) -> list[Holder]:
    """Heaviest first. No two share a byte."""
    below: dict[Path, list[Holder]] = defaultdict(list)
    stretch = _weighings(process, start, end)
    for heap_path in sorted(process.paths, key=lambda each: -len(each.path)):
        parts = sorted(below.pop(heap_path.path, []), key=lambda part: -part.rise)
        met = min(heap_path.weights)
        # Before it was first met it was too light to list. Later it may have been out of reach.
        points = [
            (process.weighed_at[at], heap_path.weights.get(at, Weight()))
            for at in stretch
            if at < met or at in heap_path.weights
        ]
        holder = Holder(heap_path, points, parts, heap_path.type)
        # What was on it only once, and then no more, was just passing through.
        has_stayed = len(heap_path.weights) > 1 or met in stretch[-1:]
        has_risen = len(points) > 1 and has_stayed and holder.has_risen
        below[heap_path.path[:-1]] += [holder] if has_risen else parts
    found = [holder for tops in below.values() for top in tops for holder in _where_it_begins(top)]
    return sorted(found, key=lambda holder: -holder.rise)


def _weighings(process: Process, start: float, end: float) -> list[int]:
    """Those in the stretch, with the next, and with the one before if they would be too few."""
    times = dict(enumerate(process.weighed_at))
    inside = [at for at in times if start <= times[at] <= end]
    if not inside or times[inside[-1]] < end:
        inside += [at for at in times if times[at] > end][:1]
    return [*[at for at in times if times[at] < start][-1:] * (len(inside) < 3), *inside]


def _where_it_begins(holder: Holder) -> list[Holder]:
    """At the first object that gains objects, or that is replaced by a larger one."""
    is_scope, heaviest = len(holder.path) < 2, next(iter(holder.parts), None)
    is_filled = heaviest and heaviest.gains_objects and heaviest.path[-1] in _UNNAMED
    is_filled = is_filled or holder.last.length > holder.first.length > 0
    has_own_rise = sum(part.rise for part in holder.parts) < holder.rise / 2
    if not is_scope and (holder.is_rebound or holder.gains_objects or is_filled or has_own_rise):
        return [holder]
    for part in holder.parts:
        part.owner = holder.type
        part.type = holder.type if part.path[-1] == OTHERS else part.type
    return [found for part in holder.parts for found in _where_it_begins(part)]

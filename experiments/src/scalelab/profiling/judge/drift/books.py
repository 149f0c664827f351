"""Sets the rise of a process's memory beside the paths that grew, and finds the leaks in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Literal

from scalelab.profiling.judge.drift.holders import Holder, holders_between
from scalelab.profiling.judge.steps import Steps, after_warm_up, steps_of
from scalelab.profiling.judge.trend import Course, Point, Trend, trend_of, value_at
from scalelab.profiling.recorder.recording import GARBAGE, Process, Usage
from scalelab.reports.profile_wording import duration

Rest = Literal["native", "allocator", "device"]

# Each stretch gives its lowest reading, so that what a step frees again does not count.
_STRETCHES, _LAST_STRETCHES = 24, 3
LEAST_RISE, LEAST_RISE_SO_FAR = 8e6, 2e6
"""Less is lost in a process's own warming up. A job that was cut short will add more, and a path
is weighed exactly, so there the second holds."""
# glibc keeps this much free room by design, once it has seen large blocks.
LEAST_KEPT = 32e6
# Slower than both, a million steps add under a gigabyte: it is a log of a few values.
_LOG_BYTES_A_STEP, _LOG_BYTES_A_SECOND = 1e3, 1e6
# A path with this share of the heaviest's rise is a leak of its own.
_SHARE_OF_HEAVIEST = 0.25


@dataclass
class Growth:
    """Of a path or, with no `holder`, of a rest that no path explains."""

    course: Course
    rise: float
    start: float
    end: float
    steps: float
    """How many were done meanwhile."""
    holder: Holder | None = None
    rest: Rest | None = None

    @property
    def bytes_per_second(self) -> float:
        return self.rise / (self.end - self.start)

    @property
    def bytes_per_step(self) -> float | None:
        return self.rise / self.steps if self.steps >= 1 else None

    @property
    def goes_on(self) -> bool:
        return self.course in ("twice", "fading", "rising")

    @property
    def is_on_device(self) -> bool:
        return self.holder.is_on_device if self.holder else self.rest == "device"


@dataclass
class Books:
    """Those of one stretch of one process."""

    process: Process
    steps: Steps | None
    start: float
    end: float
    was_cut_short: bool
    paths: list[Growth] = field(default_factory=list)
    rests: list[Growth] = field(default_factory=list)
    balance: dict[str, int] = field(default_factory=dict)
    """The rise of its memory, and the parts of that."""

    @property
    def leaks(self) -> list[Growth]:
        """What goes on growing and would matter, heaviest first."""
        paths = [each for each in self.paths if each.goes_on]
        own = [each for each in paths if each.rise >= _SHARE_OF_HEAVIEST * paths[0].rise]
        least = LEAST_RISE_SO_FAR if self.was_cut_short else LEAST_RISE
        leaks = own if paths and self.matters(paths, least) else []
        rests = [
            each
            for each in self.rests
            if each.goes_on
            and self.matters([each], LEAST_KEPT if each.rest == "allocator" else LEAST_RISE)
        ]
        # Whatever else grows also scatters the allocator's free room.
        rests = [each for each in rests if each.rest != "allocator" or not (leaks or rests[1:])]
        return sorted([*leaks, *rests], key=lambda each: -each.rise)

    def matters(self, together: list[Growth], least: float) -> bool:
        a_step = sum(each.bytes_per_step or _LOG_BYTES_A_STEP for each in together)
        a_second = sum(each.bytes_per_second for each in together)
        is_log = a_step < _LOG_BYTES_A_STEP and a_second < _LOG_BYTES_A_SECOND
        return sum(each.rise for each in together) >= least and not is_log

    def limit(self, leak: Growth) -> int:
        return self.process.device_limit if leak.is_on_device else self.process.memory_limit

    def room_left(self, leak: Growth) -> int:
        usage = self.process.readings[-1 if self.was_cut_short else -2].usage
        return max(0, self.limit(leak) - (usage.device if leak.is_on_device else usage.resident))

    def how_to_see(self, seconds: float) -> str:
        return f"run it for {duration(seconds)} or more, with --seconds or more steps"

    def growth(self, course: Course, rise: float, start: float, end: float) -> Growth:
        steps = self.steps.done_at(end) - self.steps.done_at(start) if self.steps else 0
        return Growth(course, rise, start, end, steps)

    def trend(self, points: list[Point]) -> Trend:
        """Steps that slow down add less a second, and as much a step."""
        trend = trend_of(points)
        if trend.course == "fading" and self.steps:
            by_step = trend_of([(self.steps.done_at(seconds), held) for seconds, held in points])
            return trend._replace(course="rising") if by_step.course == "rising" else trend
        return trend

    def lowest(self, read: Callable[[Usage], int]) -> list[Point]:
        inside = [each for each in self.process.readings if self.start <= each.seconds < self.end]
        width = (self.end - self.start) / _STRETCHES or 1
        stretches = groupby(inside, key=lambda each: (each.seconds - self.start) // width)
        lowest = (min(stretch, key=lambda each: read(each.usage)) for _, stretch in stretches)
        points = [(each.seconds, float(read(each.usage))) for each in lowest]
        # What is let go of at the very end, as functions return, was held until then.
        peak = max(points[-_LAST_STRETCHES:], key=lambda point: (point[1], point[0]), default=None)
        return points[: points.index(peak) + 1] if peak else []


def books_of(process: Process, was_cut_short: bool) -> Iterator[Books]:
    """For its steps, and for what came after them if that took a quarter of the time or more."""
    steps, end = steps_of(process), process.seconds
    after = steps.end if steps else 0.0
    # A loop is no step if it only prepared for something longer.
    if steps and (process.passes or end - after <= steps.seconds):
        start = after_warm_up(steps.start, after)
        yield balanced(Books(process, steps, start, after, was_cut_short))
    if not steps or end - after > (end - steps.start) / 4:
        yield balanced(Books(process, None, after_warm_up(after, end), end, was_cut_short))


def balanced(books: Books) -> Books:
    levels = [books.lowest(attrgetter(kind)) for kind in ("resident", "in_use", "device")]
    resident, in_use, device = map(books.trend, levels)
    # Another allocator's memory, or a mapping, shows only as resident.
    is_in_use = in_use.goes_on or not resident.goes_on
    main, on_devices = in_use if is_in_use else resident, (device, levels[2])
    in_main = main, levels[is_in_use]
    start = min((each.start for each in (main, device) if each.goes_on), default=books.start)
    for holder in holders_between(books.process, start, books.end):
        (began, first), (ended, last) = holder.growing[0], holder.growing[-1]
        course = _course_of(holder, *(on_devices if holder.is_on_device else in_main))
        books.paths.append(books.growth(course, last.bytes - first.bytes, began, ended))
        books.paths[-1].holder = holder
    on_device = sum(each.bytes_per_second for each in books.paths if each.is_on_device)
    in_memory = sum(each.bytes_per_second for each in books.paths) - on_device
    used = [value_at(levels[1] or [(0, 0)], moment) for moment in (resident.start, resident.end)]
    in_use_meanwhile = resident._replace(rise=used[1] - used[0]).slope
    rests: dict[Rest, tuple[Trend, float]] = {
        # Python's small objects are only counted, so what is in use is an estimate.
        "native": (
            min(in_use, resident if resident.goes_on else in_use, key=attrgetter("slope")),
            in_memory,
        ),
        "allocator": (resident, max(in_use_meanwhile, in_memory)),
        "device": (device, on_device),
    }
    for rest, (total, explained) in rests.items():
        if total.goes_on and explained < total.slope / 2:
            rise = total.rise * (1 - explained / total.slope)
            books.rests.append(books.growth(total.course, rise, total.start, total.end))
            books.rests[-1].rest = rest
    books.balance = _balance(books)
    return books


def _course_of(holder: Holder, total: Trend, levels: list[Point]) -> Course:
    """The process is read far more often than a path is weighed. So if the path is most of its
    rise, the process's course is the path's."""
    if holder.has_stopped:
        return "stopped"
    own = holder.trend
    (start, _), (end, _) = holder.points[0], holder.points[-1]
    meanwhile = value_at(levels, end) - value_at(levels, start) if levels else 0
    if total.course != "level" and meanwhile / 2 <= holder.rise <= 2 * meanwhile:
        is_better_seen = own and own.course == "rising" and total.course in ("twice", "fading")
        return "rising" if is_better_seen else total.course
    if own:
        return own.course if not holder.is_rebound or total.goes_on else "level"
    has_paused = holder.last.bytes <= holder.points[-2][1].bytes
    return "stopped" if has_paused else total.course if total.goes_on else "level"


def _balance(books: Books) -> dict[str, int]:
    def rise(read: Callable[[Usage], int]) -> float:
        points = books.lowest(read)
        return points[-1][1] - points[0][1] if points else 0.0

    held = dict.fromkeys(("paths", "garbage", "device"), 0.0)
    span = [seconds for seconds, _ in books.lowest(lambda usage: usage.in_use)] or [0.0]
    for each in books.paths:
        assert each.holder
        part = "garbage" if each.holder.path[0] == GARBAGE else "paths"
        points = [(seconds, float(weight.bytes)) for seconds, weight in each.holder.points]
        held["device" if each.is_on_device else part] += _rise_between(points, span[0], span[-1])
    resident, in_use = rise(lambda usage: usage.resident), rise(lambda usage: usage.in_use)
    parts = {
        "process": resident,
        "paths": held["paths"],
        "garbage": held["garbage"],
        "native": in_use - held["paths"] - held["garbage"],
        "allocator": resident - in_use,
        "device": rise(lambda usage: usage.device),
        "device_reserved": rise(lambda usage: usage.device_reserved),
    }
    return {name: round(value) for name, value in parts.items()}


def _rise_between(points: list[Point], start: float, end: float) -> float:
    """Before the first weighing, it is taken to have risen as it did just after."""
    (first, low), (second, high) = points[:2]
    before = max(0.0, first - start) * max(0.0, high - low) / (second - first)
    return value_at(points, end) - value_at(points, max(start, first)) + min(before, low)

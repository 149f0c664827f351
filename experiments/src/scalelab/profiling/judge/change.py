"""Which parts of a script take longer, or more memory, than they did in an earlier version."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from statistics import NormalDist, median

from scalelab.profiling.judge.drift.books import LEAST_RISE, LEAST_RISE_SO_FAR, books_of
from scalelab.profiling.judge.drift.slowdowns import SLOWDOWN
from scalelab.profiling.judge.pace import Pace
from scalelab.profiling.judge.sizes.comparison import LEAST_SAMPLES
from scalelab.profiling.judge.trend import trend_of
from scalelab.profiling.model.edit import Edit, Part
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.recording import Stack

CHANGE_CHANCE = 0.002
"""Two versions are tested line by line, and again after each round, so chance must be this low."""

Runs = tuple[list[Measurement], list[Measurement]]


@dataclass
class Worsening:
    part: Part
    seconds: list[float]
    """In the old version and in the new."""
    share: float
    memory_bytes: int = 0


@dataclass
class Changes:
    worse: list[Worsening] = field(default_factory=list)
    ratio: float = 1.0
    """Of the quickest runs, by the clock: a busy machine only ever adds time."""
    is_settled: bool = True


def find_changes(runs: Runs, edit: Edit, tolerance: float) -> Changes:
    """A line's cost is its waiting, and its CPU time at the machine's usual speed."""
    pace = Pace([*runs[0], *runs[1]])
    costs = [
        [_costs(run, side, edit, lambda stack: pace.cpu(stack) + stack.idle) for run in runs[side]]
        for side in (0, 1)
    ]
    totals = [[sum(cost.values()) for cost in side] for side in costs]
    clocked = [[run.main.seconds for run in side] for side in runs]
    before, floor = min(totals[0]), LEAST_SAMPLES * runs[1][0].main.interval
    after = max(min(totals[1]), floor)
    matters, limit = max(tolerance * before, floor), max(tolerance * min(clocked[0]), floor)
    changes = Changes(ratio=min(clocked[1]) / min(clocked[0]))
    in_doubt = is_longer = min(clocked[1]) - min(clocked[0]) > limit
    gains = []
    for part in {part for cost in costs[1] for part in cost}:
        own = [[cost.get(part, 0.0) for cost in side] for side in costs]
        rests = [[t - o for t, o in zip(totals[side], own[side], strict=True)] for side in (0, 1)]
        # The rest of the script shows how fast the machine was in each run, if it is enough of it.
        usual = min(min(rests[0]), min(rests[1]))
        if usual > SLOWDOWN * before and median(rests[1]) > (1 - SLOWDOWN) * min(rests[0]):
            scaled = [
                [o * usual / r for o, r in zip(own[s], rests[s], strict=True)] for s in (0, 1)
            ]
            own = scaled if _is_larger(*scaled) else own
        seconds = [min(median(side), 2 * min(side)) for side in own]
        gains.append(Worsening(part, seconds, (seconds[1] - seconds[0]) / after))
        if (
            min(seconds[1] - seconds[0], min(own[1]) - min(own[0])) > matters / 2
            and seconds[1] - seconds[0] > matters
        ):
            if _is_larger(*own):
                changes.worse.append(gains[-1])
            else:
                in_doubt = True
    # No one line need explain it.
    is_clear = min(clocked[1]) > max(clocked[0]) + limit or _is_larger(*clocked)
    if is_longer and is_clear and not changes.worse:
        changes.worse = sorted(gains, key=lambda each: -each.share)[:1]
    changes.worse.sort(key=lambda each: -each.share)
    changes.worse += _takes_more_memory(runs, edit) if not changes.worse else []
    changes.is_settled = bool(changes.worse) or not in_doubt
    return changes


def leaks_more(old: Measurement, new: Measurement, tolerance: float) -> bool:
    """Whether what is in use goes on rising, in all of its processes, and faster than it did."""

    def rise(run: Measurement) -> float:
        books = (each for process in run.processes for each in books_of(process, True))
        trends = (trend_of(b.lowest(lambda usage: usage.in_use + usage.device)) for b in books)
        return sum(trend.rise for trend in trends if trend.goes_on)

    return rise(new) > (1 + tolerance) * rise(old) + LEAST_RISE_SO_FAR


def _takes_more_memory(runs: Runs, edit: Edit) -> list[Worsening]:
    old, new = max(run.peak_bytes for run in runs[0]), min(run.peak_bytes for run in runs[1])
    before, after = (_costs(runs[s][0], s, edit, attrgetter("page_faults")) for s in (0, 1))
    if new - old < max(SLOWDOWN * old, LEAST_RISE) or not after:
        return []
    part = max(after, key=lambda each: after[each] - before.get(each, 0))
    return [Worsening(part, [], (new - old) / new, new - old)]


def _is_larger(old: list[float], new: list[float]) -> bool:
    """Mann and Whitney's test, by its normal approximation."""
    wins, pairs = sum(b > a for a, b in product(old, new)), len(old) * len(new)
    spread = (pairs * (len(old) + len(new) + 1) / 12) ** 0.5
    return 1 - NormalDist(pairs / 2, spread).cdf(wins) < CHANGE_CHANCE


def _costs(
    run: Measurement, side: int, edit: Edit, figure: Callable[[Stack], float]
) -> dict[Part, float]:
    """Of each part, with the libraries and the new files that it calls."""
    costs: dict[Part, float] = defaultdict(float)
    for process in run.processes:
        for stack in process.stacks:
            frames = (process.frames[index] for index in stack.frames)
            parts = [edit.part(side, frame.file, frame.line) for frame in frames if frame.is_users]
            if parts:  # an edited line answers for what it calls
                costs[next((part for part in parts[::-1] if part.diff), parts[-1])] += figure(stack)
    return costs

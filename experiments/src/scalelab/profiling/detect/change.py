"""Which parts of a script take longer, or more memory, than they did in an earlier version."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from statistics import NormalDist, median

from scalelab.profiling.detect.constants import (
    CHANGE_CHANCE,
    LEAK_BYTES,
    LEAST_SAMPLES,
    SHARE_OF_STEPS,
    SLOWDOWN,
)
from scalelab.profiling.detect.pace import Pace
from scalelab.profiling.model.edit import Edit, Part
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.recording import Stack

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
    """Of the quickest runs, since a busy machine only ever adds time."""
    is_settled: bool = True


def find_changes(runs: Runs, edit: Edit) -> Changes:
    pace = Pace([*runs[0], *runs[1]])
    costs = [[_costs(run, side, edit, pace.cpu) for run in runs[side]] for side in (0, 1)]
    totals = [[sum(cost.values()) for cost in side] for side in costs]
    before, floor = min(totals[0]), LEAST_SAMPLES * runs[1][0].main.interval
    matters = max(SHARE_OF_STEPS * before, floor)
    changes = Changes(ratio=min(totals[1]) / before if before else 1.0)
    in_doubt = min(totals[1]) - before > matters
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
        if (
            min(seconds[1] - seconds[0], min(own[1]) - min(own[0])) > matters / 2
            and seconds[1] - seconds[0] > matters
        ):
            if _is_larger(*own):
                changes.worse.append(
                    Worsening(part, seconds, (seconds[1] - seconds[0]) / min(totals[1]))
                )
            else:
                in_doubt = True
    changes.worse.sort(key=lambda each: -each.share)
    changes.worse += _takes_more_memory(runs, edit) if not changes.worse else []
    changes.is_settled = bool(changes.worse) or not in_doubt
    return changes


def _takes_more_memory(runs: Runs, edit: Edit) -> list[Worsening]:
    old, new = max(run.peak_bytes for run in runs[0]), min(run.peak_bytes for run in runs[1])
    before, after = (_costs(runs[s][0], s, edit, attrgetter("page_faults")) for s in (0, 1))
    if new - old < max(SLOWDOWN * old, LEAK_BYTES) or not after:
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

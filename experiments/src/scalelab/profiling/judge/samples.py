"""Which samples show where the time goes: those of the steps, of the early ones and of the late."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from scalelab.profiling.judge.steps import after_warm_up, steps_of
from scalelab.profiling.model.result import Period
from scalelab.profiling.recorder.recording import BACKWARD, Process, Reading

Spent = dict[int, float]
"""Wall seconds, by the index of a stack."""


def spent_in(process: Process, in_steps: bool) -> Spent:
    """The main thread's, where the probe did not slow it."""
    steps = steps_of(process) if in_steps else None
    clean = [reading for reading in steps.readings[1:] if not reading.is_slowed] if steps else []
    if len(clean) > 2:
        return _summed(process, clean)
    has_passes = in_steps and BACKWARD in process.sites
    step = steps.site if steps else process.sites.index(BACKWARD) if has_passes else -1
    sampled = {at: stack for at, stack in enumerate(process.stacks) if stack.wall}
    stacks = {at: stack for at, stack in sampled.items() if step in stack.within} or sampled
    return {at: stack.wall for at, stack in stacks.items() if stack.is_main_thread}


def early_and_late(process: Process) -> list[tuple[Period, Spent]]:
    """The first and the last third of its steps or, without steps, of its seconds. Or neither."""
    steps = steps_of(process)
    readings = steps.readings if steps else process.readings
    if steps and process.ending == "finished":
        readings = readings[:-1]  # The last also holds what followed the steps.
    stretches: list[tuple[float, float, list[Reading]]] = []
    waiting: list[Reading] = []
    for before, after in pairwise(readings):
        start, end = (steps.done(each) if steps else each.seconds for each in (before, after))
        waiting.append(after)
        if end > start:  # A reading belongs to the step that ends next.
            stretches += [] if any(each.is_slowed for each in waiting) else [(start, end, waiting)]
            waiting = []
    if not stretches:
        return []
    last = stretches[-1][1]
    first = after_warm_up(stretches[0][0], last)
    third, periods = (last - first) / 3, []
    for low in (first, last - third):
        inside = [each for each in stretches if low <= (each[0] + each[1]) / 2 <= low + third]
        if not (spent := _summed(process, (one for _, _, some in inside for one in some))):
            return []
        length = sum(end - start for start, end, _ in inside) if steps else sum(spent.values())
        figures = (round(each, 3) for each in (inside[0][0], inside[-1][1], length))
        periods.append((Period("step" if steps else "second", *figures), spent))
    return periods


def _summed(process: Process, readings: Iterable[Reading]) -> Spent:
    spent: Spent = defaultdict(float)
    for reading in readings:
        for at, (_, _, wall) in reading.stacks.items():
            spent[at] += wall
    return {at: wall for at, wall in spent.items() if wall and process.stacks[at].is_main_thread}

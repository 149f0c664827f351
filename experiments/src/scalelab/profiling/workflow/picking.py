"""Picks the sizes to compare, where the user has not."""

import math
import time
from dataclasses import replace

from scalelab.errors import BadInputError
from scalelab.profiling.judge.lines import CARRIES
from scalelab.profiling.judge.sizes.answer import LEAST_SIZE_RATIO, growth_ahead
from scalelab.profiling.judge.sizes.growth import RUN_NOISE, STANDARD_ERRORS
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.measure.outcome import Outcome
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.heap.usage import memory_limit
from scalelab.profiling.recorder.recording import BACKWARD
from scalelab.profiling.recorder.steps.election import LEAST_STEPS
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.profiling.workflow.several_sizes import diagnose_sizes

BUDGET_SECONDS = 60.0
_FIRST_SIZE, _FACTOR, _LARGEST_SIZE = 250, 4, 100_000_000
# Enough to judge: the size accounts for this many seconds, or the next would take too much memory.
_ENOUGH_SECONDS, _SHARE_OF_MEMORY = 1.0, 1 / 32
_SHARE_OF_BUDGET, _RUNS_A_SIZE = 1 / 20, 3
_TOO_SMALL = (
    "Nothing grew, but within the budget the size made too little difference to show it. Give a "
    "larger --budget, or larger --sizes."
)


def diagnose_picked_sizes(runner: Runner) -> Diagnosis:
    """Goes on towards the real size while something grows that would matter there."""
    request, started = runner.request, time.monotonic()
    real, budget = runner.session.real_size(), request.budget or BUDGET_SECONDS
    has_sufficed = pick_sizes(runner)
    while True:
        diagnosis, large = diagnose_sizes(runner), runner.request.sizes[-1]
        result, main = diagnosis.result, diagnosis.profiled[-1].measurement.main
        may_grow = large < real and result.verdict == "ok"
        ahead = may_grow and growth_ahead(runner.recording, runner.request, runner.sources, real)
        if not ahead:
            if may_grow and not has_sufficed:
                result.add_doubts(_TOO_SMALL)
            break
        has_sufficed = True
        if not main.passes and time.monotonic() - started > budget:
            result.add_doubts(f"{ahead[1]} Give larger --sizes, or a larger --budget.")
            break
        # Training takes no longer with more rows, once it is stopped at the same step.
        factor = max(_FACTOR, round(CARRIES / ahead[0])) if main.passes else _FACTOR
        large, steps = min(real, large * factor), runner.request.steps
        if main.passes and not (steps or request.seconds):
            steps = max(LEAST_STEPS + 1, sum(each.count for each in main.passes))
        runner.request = replace(runner.request, sizes=[large // _FACTOR, large], steps=steps)
        runner.recording.measurements.clear()
    of_all = f", up to {large:,} of its real {real:,}" if large < real else ""
    result.notes.append(f"The sizes were picked{of_all}. Give --sizes to choose others.")
    if runner.request.steps != request.steps:
        result.notes.append(f"It is long, so each run stopped at step {runner.request.steps:,}.")
    return diagnosis


def pick_sizes(runner: Runner) -> bool:
    """Starts small, and goes on for as long as the size makes little difference.

    Returns whether it came to make one.
    """
    request, started, real = runner.request, time.monotonic(), runner.session.real_size()
    most, budget = real if request.data else _LARGEST_SIZE, request.budget or BUDGET_SECONDS
    size = max(1, min(_FIRST_SIZE, most // _FACTOR))
    tried: list[Measurement] = []
    while True:
        began = time.monotonic()
        outcome = _try(runner, size, tried, budget)
        run, now = outcome.measurement, time.monotonic()
        if not outcome.problem:
            tried.append(run)
        elif len(tried) >= 2:
            break
        elif tried or run.ending == "timed_out" or size >= min(most, _FIRST_SIZE * _FACTOR**2):
            outcome.checked()  # it may only have wanted more rows than a batch
        if size >= most or _took_much_memory(tried):
            break
        if run.main.passes and run.ending == "stopped" and real > _FIRST_SIZE * _FACTOR:
            following = _next_size_in_training(size, real, _slower(tried), budget)
        else:
            seconds_left = budget - (now - started) - (now - began)
            following = _next_size(size, real, tried, seconds_left)
        if following is None:
            break
        size = min(following, most)
    first, largest = tried[0].size or 0, tried[-1].size or 0
    if first == largest:
        raise BadInputError(f"The script ran only at size {largest:,}. Give --sizes (SIZES=).")
    runner.request = replace(runner.request, sizes=[max(first, largest // _FACTOR), largest])
    return bool(_slower(tried)) or _took_much_memory(tried)


def _next_size_in_training(size: int, real: int, slower: float, budget: float) -> int | None:
    """It is cut short anyway, so as near its real size as a quadratic cost could be afforded."""
    affordable = math.sqrt(budget / _RUNS_A_SIZE / slower) if slower else math.inf
    if size >= real or affordable < LEAST_SIZE_RATIO:
        return None
    return min(real, round(size * min(affordable, _FACTOR**2)))


def _next_size(size: int, real: int, tried: list[Measurement], seconds_left: float) -> int | None:
    if len(tried) < 2:
        return size * _FACTOR
    slower = _slower(tried)
    if slower > _ENOUGH_SECONDS or _RUNS_A_SIZE * _FACTOR**2 * slower > seconds_left:
        return None
    return min(real, size * _FACTOR**2) if not slower and real > size else size * _FACTOR


def _try(runner: Runner, size: int, tried: list[Measurement], budget: float) -> Outcome:
    """A job that is long even at the first size, or in training, is cut short from then on.

    Other loops are not: their number of trips may be just what grows too fast.
    """
    request = runner.request
    may_cut = not (request.steps or request.seconds) and (not tried or tried[-1].main.passes)
    limit = {"seconds": budget * _SHARE_OF_BUDGET} if may_cut else {}
    timeout = min(request.timeout, budget) if len(tried) >= 2 else request.timeout
    outcome = runner.run("trying", size, timeout=timeout, **limit)
    main = outcome.measurement.main
    if may_cut and outcome.measurement.ending == "stopped":
        if not (steps := steps_of(main)):
            return runner.run("trying", size, timeout=timeout)
        runner.request = replace(request, steps=max(LEAST_STEPS + 1, main.counts[steps.site]))
        if main.counts[steps.site] <= LEAST_STEPS:
            return runner.run("trying", size, timeout=timeout)
    return outcome


def _took_much_memory(tried: list[Measurement]) -> bool:
    added = tried[-1].peak_bytes - tried[-2].peak_bytes if len(tried) >= 2 else 0
    return added > _SHARE_OF_MEMORY * memory_limit()


def _slower(tried: list[Measurement]) -> float:
    """The seconds that the last size added, or 0 if noise can explain them."""
    if len(tried) < 2:
        return 0.0
    before, after = tried[-2:]
    earlier, later = (sum(s.cpu for s in run.main.stacks) for run in (before, after))
    if after.ending == "stopped" and (passes := before.counts[BACKWARD]):
        earlier *= max(1, after.counts[BACKWARD] / passes)  # more steps will not be added again
    return later - earlier if later > earlier * (1 + 2 * STANDARD_ERRORS * RUN_NOISE) else 0.0

"""Runs a script at each size, and again for as long as the answer is in doubt."""

import time
from collections import defaultdict
from pathlib import Path

from scalelab.profiling.judge.drift.slowdowns import find_slowdown
from scalelab.profiling.judge.pace import starts_threads
from scalelab.profiling.judge.sizes.answer import SizesAssessment, assess_sizes
from scalelab.profiling.judge.sizes.comparison import SHARE_OF_RUN, SHARE_OF_STEPS
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.measure.outcome import Outcome
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.profiling.workflow.following import CloserLook
from scalelab.profiling.workflow.proof import prove

# Quick scripts have few samples a run, and can afford more runs.
_LEAST_ROUNDS, _MOST_ROUNDS, _SECONDS_FOR_ROUNDS = 4, 12, 6.0
_BRIEF_SECONDS, _PATIENCE = 1.0, 5
_WATCHED_PASSES = 40
_MOST_COUNTED_BYTES = 400_000


def diagnose_sizes(runner: Runner) -> Diagnosis:
    request = runner.request
    ends = request.sizes[0], request.sizes[-1]
    runner.session.excerpts.at(ends[1])  # a file that is too short is refused before any run
    profiled = [runner.keep(runner.run_first("sampling", ends[0], with_cprofile=True).checked())]
    # What is hot at the smallest size mostly is at the largest, which then need run only once.
    if _count_hot_files(profiled[0].measurement, runner, SHARE_OF_RUN):
        outcome = runner.run("counting", ends[0], with_cprofile=True)
        profiled = [runner.keep(outcome.checked())]
    for size in request.sizes[1:]:
        outcome = runner.run("sampling", size, with_cprofile=True, keeps_new_files=size == ends[1])
        # Running out of time at the largest size is evidence.
        is_evidence = size == ends[1] and outcome.measurement.ending == "timed_out"
        profiled.append(runner.keep(outcome if is_evidence else outcome.checked()))
    largest = profiled[-1].measurement
    if largest.ending != "timed_out" and _count_hot_files(largest, runner, SHARE_OF_STEPS):
        _sample_again(runner, "counting")
    if runner.options.get("watches_torch", True) and _runs_torch(largest, runner):
        _watch_torch(runner, profiled)
    assessment = assess_sizes(runner.recording, request, runner.sources)
    if largest.ending != "timed_out":
        assessment = _settle(runner, assessment, largest)
    # Steps that slow within one run can settle what the two sizes have left open.
    is_open = assessment.result.verdict == "ok" or (assessment.unsure and not assessment.explained)
    if is_open and largest.ending != "timed_out" and _slows_down(largest, runner):
        limit = request.seconds or request.timeout
        followed = runner.run("following the steps", ends[1], mode="steps", seconds=limit)
        CloserLook(runner, runner.keep(followed).measurement).at_slowdowns()
        assessment = assess_sizes(runner.recording, request, runner.sources)
    prove(runner, assessment.explained)
    assessment.result.notes += runner.notes
    return Diagnosis(assessment.result, runner.recording, runner.sources, profiled)


def _settle(runner: Runner, assessment: SizesAssessment, largest: Measurement) -> SizesAssessment:
    """A library that starts threads only for large arrays spends CPU time on waiting for them, so
    what rests on the clock is then measured again on one thread."""
    on_one_thread = starts_threads(largest.main)
    started = time.monotonic()
    for done in range(1, _MOST_ROUNDS):
        needs_control = on_one_thread and done == 1 and not assessment.rests_on_bytes
        is_settled = not needs_control if assessment.result.findings else not assessment.unsure
        is_spent = time.monotonic() - started > _SECONDS_FOR_ROUNDS * (
            _PATIENCE if largest.main.seconds < _BRIEF_SECONDS else 1
        )
        if is_settled or (done >= _LEAST_ROUNDS + on_one_thread and is_spent):
            break
        if on_one_thread and done == 1:
            runner.change_method(on_one_thread=True)
        _sample_again(runner, "sampling again")
        assessment = assess_sizes(runner.recording, runner.request, runner.sources)
    return assessment


def _sample_again(runner: Runner, label: str) -> None:
    for size in (runner.request.sizes[0], runner.request.sizes[-1]):
        earlier = next(run for run in runner.recording.measurements if run.size == size)
        is_brief = earlier.main.seconds < _BRIEF_SECONDS
        runner.keep(runner.run(label, size, is_brief=is_brief).checked())


def _count_hot_files(run: Measurement, runner: Runner, share: float) -> bool:
    """Where the user's code was too much to count: whether a file with this share was left out."""
    if not run.main.uncounted_files or runner.options.get("counted_files") == []:
        return False
    seconds: dict[str, float] = defaultdict(float)
    for process in run.processes:
        for stack in process.stacks:
            frames = [process.frames[index] for index in stack.frames]
            if not process.is_importing(stack):
                for file in {frame.file for frame in frames if frame.is_users}:
                    seconds[file] += stack.cpu
    hot, left, total = [], _MOST_COUNTED_BYTES, max(seconds.values(), default=0)
    for file in sorted(seconds, key=lambda each: -seconds[each]):
        if seconds[file] >= SHARE_OF_RUN * total and Path(file).exists() and left > 0:
            hot.append(file)
            left -= Path(file).stat().st_size
    if is_missing := any(
        f in run.main.uncounted_files and seconds[f] >= share * total for f in hot
    ):
        runner.change_method(counted_files=hot)
    return is_missing


def _runs_torch(run: Measurement, runner: Runner) -> bool:
    """A library may import torch without the script ever using it."""
    if not run.main.uses_torch:
        return False
    own = {frame.file for frame in run.main.frames if frame.is_users} - {*run.main.uncounted_files}
    is_named = any("torch" in line for file in own for line in runner.sources.lines(file))
    is_seen = any("/torch/" in frame.file for process in run.processes for frame in process.frames)
    return is_named or is_seen or bool(run.main.passes)


def _watch_torch(runner: Runner, profiled: list[Outcome]) -> None:
    request, outcomes = runner.request, []
    for timed in (profiled[0].measurement, profiled[-1].measurement):
        trains, steps = bool(timed.main.passes), request.steps
        steps = min(steps or _WATCHED_PASSES, _WATCHED_PASSES) if trains else steps
        outcomes.append(runner.count_bytes(timed.size, steps, trains=trains))
        if outcomes[-1].measurement.ending == "failed":
            runner.notes.append(
                "torch's work could not be counted, so lines were only timed. The error was: "
                + outcomes[-1].last_line
            )
            return
    for outcome in outcomes:
        runner.keep(outcome)


def _slows_down(run: Measurement, runner: Runner) -> bool:
    steps = [(process, steps_of(process)) for process in run.processes]
    return any(each and find_slowdown(process, each, runner.sources) for process, each in steps)

"""Where a step's time goes: the user's top lines, and torch's phases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from scalelab.profiling.judge.lines import is_backward, library_frames, line_at
from scalelab.profiling.judge.samples import spent_in
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import HotFunction, HotLine
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Frame, Process

_HOT_LINES, _HOT_FUNCTIONS, _LEAST_SHARE = 8, 3, 0.005


def hot_lines(run: Measurement, sources: Sources, in_steps: bool) -> list[HotLine]:
    """Time spent waiting for workers or threads goes to the lines that they are running."""
    lines: dict[tuple[str, int, bool], list[float]] = defaultdict(lambda: [0.0, 0.0])
    below: dict[tuple[str, int], list[tuple[list[Frame], float]]] = defaultdict(list)
    helpers = [*_helpers_lines(run, sources)]
    helping, total = sum(seconds for _, seconds, _ in helpers), 0.0
    for frames, waiting, wall in _spent(run.main, in_steps):
        total += wall
        if helping and _waits_for_helpers(frames):
            for place, seconds, idle in helpers:
                lines[*place, True][0] += wall * seconds / helping
                lines[*place, True][1] += wall * idle / helping
        elif place_of := _innermost(frames, sources):
            lines[*place_of, False][0] += wall
            lines[*place_of, False][1] += waiting
            below[place_of].append((frames, wall))
    hottest = sorted(lines.items(), key=lambda item: -item[1][0])[:_HOT_LINES]
    return [
        HotLine(
            **vars(line_at(sources, file, line)),
            share=round(wall / total, 3),
            waiting=round(idle / total, 3),
            in_worker=in_worker,
            inside=_hot_functions(below[file, line], total) if wall > total / 2 else [],
        )
        for (file, line, in_worker), (wall, idle) in hottest
        if wall > _LEAST_SHARE * total
    ]


def _hot_functions(spent: list[tuple[list[Frame], float]], total: float) -> list[HotFunction]:
    """Each sample counts for the innermost function of the package that the line calls."""
    functions: dict[tuple[str, str], HotFunction] = {}
    for frames, wall in spent:
        inside = [frame for frame in library_frames(frames) if frame.function[0] != "<"]
        packages = [frame.package for frame in inside if frame.package != "Python"]
        for frame in [each for each in inside if each.package in packages[:1] or not packages][-1:]:
            key = frame.file, frame.function
            functions.setdefault(key, HotFunction(**vars(frame))).share += wall / total
    hottest = sorted(functions.values(), key=lambda each: -each.share)[:_HOT_FUNCTIONS]
    return [replace(each, share=round(each.share, 3)) for each in hottest]


def phases(process: Process) -> dict[str, float]:
    if not process.passes:
        return {}
    seconds = dict.fromkeys(("data", "forward", "backward", "optimizer", "other"), 0.0)
    for frames, _, wall in _spent(process, in_steps=True):
        files = [frame.file for frame in frames]
        seconds[_phase_of(files)] += wall
    total = sum(seconds.values())
    return {name: round(value / total, 3) for name, value in seconds.items()} if total else {}


def _phase_of(files: list[str]) -> str:
    if any(map(is_backward, files)):
        return "backward"
    if any("/torch/utils/data/" in file for file in files):
        return "data"
    # Lightning runs a whole step as the optimizer's closure, and that is not the optimizer.
    own = [*takewhile(lambda file: "/torch/" in file, reversed(files))]
    if any("/torch/optim/" in file for file in own):
        return "optimizer"
    return "forward" if any("/torch/nn/" in file for file in files) else "other"


def _spent(process: Process, in_steps: bool) -> Iterator[tuple[list[Frame], float, float]]:
    """The main thread's stacks, with their idle and wall time."""
    for at, wall in spent_in(process, in_steps).items():
        stack = process.stacks[at]
        idle = wall * stack.idle / stack.wall if stack.wall else 0.0
        yield [process.frames[index] for index in stack.frames], idle, wall


def _helpers_lines(
    run: Measurement, sources: Sources
) -> Iterator[tuple[tuple[str, int], float, float]]:
    for process in run.processes:
        for stack in process.stacks:
            frames = [process.frames[at] for at in stack.frames]
            is_helper = not (process.is_main and stack.is_main_thread)
            if (
                is_helper
                and not _waits_for_helpers(frames)
                and (place := _innermost(frames, sources))
            ):
                yield place, stack.wall, stack.idle


def _waits_for_helpers(frames: list[Frame]) -> bool:
    waits = (
        "/threading.py",
        "/selectors.py",
        "/multiprocessing/connection.py",
        "/joblib/parallel.py",
    )
    return bool(frames) and frames[-1].file.endswith(waits)


def _innermost(frames: list[Frame], sources: Sources) -> tuple[str, int] | None:
    frame = next((frame for frame in frames[::-1] if frame.is_users), None)
    return (frame.file, sources.statement(frame.file, frame.line).line) if frame else None

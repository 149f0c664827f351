"""What is shown of one run under every verdict: its books, what grew most, and its course."""

from itertools import pairwise

from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.drift.suspects import Case
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.judge.trend import value_at
from scalelab.profiling.model.result import Course, GrownPath, MemoryCourse, Result
from scalelab.profiling.recorder.recording import Path, Process

_MOST_PATHS, _MOST_STACKED, _LEAST_SHOWN = 8, 6, 2000


def add_books(result: Result, cases: list[Case]) -> None:
    if books := cases[0].books:
        others = [each.balance["process"] for case in cases[1:] for each in case.books[:1]]
        result.books = {**books[0].balance, "workers": sum(others)}
    grown = {
        (each.holder.description, case.process.is_main): each
        for case in reversed(cases)
        for stretch in reversed(case.books)
        for each in stretch.paths
        if each.holder and each.rise >= _LEAST_SHOWN
    }
    result.grown = [
        GrownPath(
            name,
            round(each.rise),
            round(each.bytes_per_second),
            round(each.bytes_per_step) if each.bytes_per_step and is_main else None,
            each.goes_on or each.course == "level",
            not is_main,
        )
        for (name, is_main), each in sorted(grown.items(), key=lambda pair: -pair[1].rise)
    ][:_MOST_PATHS]
    workers = [case for case in cases[1:] if case.leaks]
    heaviest = sorted(workers, key=lambda case: -case.leaks[0][1].rise)[:1]
    result.memory = [each for case in (cases[0], *heaviest) if (each := _memory(case))]


def _memory(case: Case) -> MemoryCourse | None:
    """From its first step on, since the loading before that would dwarf a leak."""
    process, steps = case.process, steps_of(case.process)
    start = steps.start if steps and any(books.steps for books in case.books) else 0
    end = max((books.end for books in case.books), default=process.seconds)
    readings = [each for each in process.readings if each.seconds >= start]
    # What is let go of as the script ends is no part of its course.
    readings = [r for r in readings if r.seconds < end or process.ending != "finished"]
    if len(readings) < 2:
        return None
    holders: dict[Path, Holder] = {}
    grown = (each for books in case.books for each in books.paths if each.rise >= _LEAST_SHOWN)
    for holder in (each.holder for each in sorted(grown, key=lambda each: -each.rise)):
        # Two stretches may cut one path at different depths, and a byte must count once.
        if holder and not any(_overlap(holder.path, other) for other in holders):
            holders[holder.path] = holder
    series: dict[str, list[int]] = {}
    for holder in [*holders.values()][:_MOST_STACKED]:
        weights = holder.heap_path.weights
        met = dict.fromkeys(range(min(weights)), 0) | {at: w.bytes for at, w in weights.items()}
        points = [(process.weighed_at[at], float(held)) for at, held in sorted(met.items())]
        series.setdefault(
            holder.description, [round(value_at(points, r.seconds)) for r in readings]
        )
    return MemoryCourse(
        not process.is_main,
        [round(each.seconds, 3) for each in readings],
        [*map(steps.done, readings)] if steps else None,
        [each.usage.resident + each.usage.device for each in readings],
        series,
        [round(each, 3) for each in (*process.weighed_at[:1], *process.weighed_at[-1:])],
    )


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def course(process: Process) -> Course | None:
    if not (steps := steps_of(process)):
        return None
    ends = [*{steps.done(reading): reading for reading in reversed(steps.readings)}.values()][::-1]
    # The last stretch of a script that went on to its end also holds what followed its steps.
    last = ends[-1] if process.ending == "finished" else None
    return Course(
        [*map(steps.done, ends[1:])],
        [
            None
            if after.is_slowed or after is last
            else round(
                (after.seconds - before.seconds) / (steps.done(after) - steps.done(before)), 7
            )
            for before, after in pairwise(ends)
        ],
        [reading.usage.resident + reading.usage.device for reading in ends[1:]],
    )

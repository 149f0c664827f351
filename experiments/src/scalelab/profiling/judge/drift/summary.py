"""What is shown of one run under every verdict: its books, what grew most, and its course."""

from itertools import pairwise

from scalelab.profiling.judge.drift.suspects import Case
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.model.result import Course, GrownPath, Result
from scalelab.profiling.recorder.recording import Process

_MOST_PATHS, _LEAST_SHOWN = 8, 2000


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


def course(process: Process) -> Course | None:
    if not (steps := steps_of(process)):
        return None
    ends = [*{steps.done(reading): reading for reading in reversed(steps.readings)}.values()][::-1]
    return Course(
        [*map(steps.done, ends[1:])],
        [
            None
            if after.is_slowed
            else round(
                (after.seconds - before.seconds) / (steps.done(after) - steps.done(before)), 7
            )
            for before, after in pairwise(ends)
        ],
        [reading.usage.resident + reading.usage.device for reading in ends[1:]],
    )

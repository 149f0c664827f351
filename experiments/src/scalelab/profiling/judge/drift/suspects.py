"""What grew in the first run, and the closer look that a second run should take at it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate

from scalelab.profiling.judge.drift.books import Books, Growth, books_of
from scalelab.profiling.judge.drift.holders import Holder, holders_between
from scalelab.profiling.judge.drift.inspected import Inspections
from scalelab.profiling.judge.drift.slowdowns import Slowdown, find_slowdown, named_by
from scalelab.profiling.judge.steps import Steps, phases_of, steps_of
from scalelab.profiling.judge.trend import value_at
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.protocol import Inspection, Suspect
from scalelab.profiling.recorder.recording import GARBAGE, NATIVE, Process

_MOST_SUSPECTS, _WEIGHED_AT = 8, (0.05, 0.35, 0.65, 0.95)
# As shares of the stretch in which it grew: lines are traced until the first. A leak is cut back
# then. For a slowdown, what the slow code mentions is cut at the second, and all else at the third.
_LOOKED_AT, FIRST_CUT, _SECOND_CUT = 0.5, 0.7, 0.85
TIMED = _SECOND_CUT - FIRST_CUT
"""A slow line is timed for this long before a cut, and after it."""


@dataclass
class Case:
    """All that grew in one process."""

    process: Process
    books: list[Books]
    slowdown: Slowdown | None = None
    lengthening: list[Holder] = field(default_factory=list)
    """What grew while the steps slowed."""
    named: list[Holder] = field(default_factory=list)

    @property
    def leaks(self) -> list[tuple[Books, Growth]]:
        return [(books, leak) for books in self.books for leak in books.leaks]


def cases_in(run: Measurement, recording: Recording, sources: Sources) -> list[Case]:
    """Its weights are those of the run that weighed libraries too, if there was one."""
    cases = []
    for process in _lasting(run):
        for whole in recording.at(run.size, "whole_heap"):
            process = _with_weights_of(whole, process)
        cases.append(case := Case(process, [*books_of(process, run.ending != "finished")]))
        slowdowns = (find_slowdown(process, phase, sources) for phase in phases_of(process))
        for slowdown in filter(None, slowdowns):
            start, end = map(slowdown.steps.seconds_at, (slowdown.trend.start, slowdown.trend.end))
            lengthening = holders_between(process, start, end)
            if (named := named_by(slowdown, lengthening, sources)) or slowdown.is_clear:
                case.slowdown, case.lengthening, case.named = slowdown, lengthening, named
                break
    return cases


def _with_weights_of(whole: Measurement, process: Process) -> Process:
    """Each weighing is put where the first run had done as many steps, or held as much."""
    alike = (p for p in whole.processes if p.is_main == process.is_main and len(p.weighed_at) > 1)
    if not (other := next(alike, None)):
        return process
    steps = steps_of(process)
    if steps and (same := steps.same_in(process, other)):
        moments = [steps.seconds_at(same.done_at(moment)) for moment in other.weighed_at]
    else:
        in_use = [each.usage.in_use for each in process.readings]
        # What is let go of after the peak, as functions return, says nothing of how far it got.
        held = accumulate(reversed(in_use[: in_use.index(max(in_use)) + 1]), min)
        when = [*zip([*held][::-1], (each.seconds for each in process.readings), strict=False)]
        then = [(each.seconds, each.usage.in_use) for each in other.readings]
        moments = [value_at(when, value_at(then, moment)) for moment in other.weighed_at]
        moments = moments if len({*moments}) == len(moments) else other.weighed_at
    moments = [moment + at * 1e-6 for at, moment in enumerate(accumulate(moments, max))]
    return replace(process, weighed_at=moments, paths=other.paths)


def _lasting(run: Measurement) -> list[Process]:
    """A worker that ends with each epoch takes along whatever it has gathered."""
    least = (steps.seconds if (steps := steps_of(run.main)) else run.main.seconds) / 2
    return [process for process in run.processes if process.is_main or process.seconds >= least]


def leak_inspections(case: Case, seen: Inspections) -> Iterator[Inspection]:
    """Native memory takes a run of its own, since it is followed with another tool."""
    for books in case.books:
        leaks = books.leaks
        paths = [each.holder for each in books.paths if each.holder and each.goes_on]
        if paths and not all(each.holder and seen.of(each.holder).fed_at for each in leaks):
            start, cut = _moments(books.steps, leaks[0], 0, _LOOKED_AT)
            paths = [
                h for h in paths if h.path[0] not in (GARBAGE, NATIVE) or h.rise > leaks[0].rise / 8
            ]
            suspects = [_suspect(holder, cut) for holder in paths[:_MOST_SUSPECTS]]
            yield _inspection(case, books.steps, suspects, start, cut, cut)
        for leak in [each for each in leaks if each.rest in ("native", "allocator")][:1]:
            start, end = _moments(books.steps, leak, 0, _LOOKED_AT)
            yield replace(_inspection(case, books.steps, [], start, end, end), follows_native=True)


def whole_weighing(case: Case) -> Inspection:
    """At a few moments of the stretch in which something grew."""
    if rests := [(books, leak) for books, leak in case.leaks if leak.rest]:
        steps, moments = rests[0][0].steps, _moments(rests[0][0].steps, rests[0][1], *_WEIGHED_AT)
    else:
        assert case.slowdown
        steps, trend = case.slowdown.steps, case.slowdown.trend
        moments = [trend.start + share * (trend.end - trend.start) for share in _WEIGHED_AT]
    return replace(_inspection(case, steps, [], 0, 0, moments[-1]), weigh_at=moments)


def repetition_of(case: Case, slowdown: Slowdown) -> Inspection:
    """The same steps again, with nothing looked at."""
    end = slowdown.steps.done(slowdown.steps.readings[-1])
    return _inspection(case, slowdown.steps, [], end, end, end)


def slowdown_inspection(case: Case, slowdown: Slowdown) -> Inspection:
    start, span = slowdown.trend.start, slowdown.trend.end - slowdown.trend.start
    reached = [each for each in case.lengthening if each.path[0] not in (GARBAGE, NATIVE)]
    others = [holder for holder in reached if holder not in case.named]
    others.sort(key=lambda holder: holder.last.length <= holder.first.length)
    suspects = [
        *(_suspect(holder, start + FIRST_CUT * span) for holder in case.named),
        *(_suspect(holder, start + _SECOND_CUT * span) for holder in others),
    ]
    looked_at, end = start + _LOOKED_AT * span, start + span
    inspection = _inspection(case, slowdown.steps, suspects[:_MOST_SUSPECTS], start, looked_at, end)
    return replace(inspection, timed_from=start + (FIRST_CUT - TIMED) * span)


def _moments(steps: Steps | None, growth: Growth, *shares: float) -> list[float]:
    seconds = [growth.start + share * (growth.end - growth.start) for share in shares]
    return [*map(steps.done_at, seconds)] if steps else seconds


def _suspect(holder: Holder, cut_at: float | None) -> Suspect:
    cut_at = None if "threads" in holder.marks else cut_at  # a thread cannot be taken away
    contents = [holder, *holder.contents][-1].path if holder.heap_path.is_users else holder.path
    if holder.path[0] == NATIVE and holder.gained_type:
        contents = NATIVE, f".{holder.gained_type}"
    kept = min(weight.length for weight in holder.heap_path.weights.values())
    return Suspect([*holder.path], [*contents], holder.is_rebound, kept, cut_at)


def _inspection(
    case: Case, steps: Steps | None, suspects: list[Suspect], *moments: float
) -> Inspection:
    site = [*case.process.sites[steps.site]] if steps else None
    look_from, look_until, until = moments
    return Inspection(suspects, site, not case.process.is_main, look_from, look_until, until)

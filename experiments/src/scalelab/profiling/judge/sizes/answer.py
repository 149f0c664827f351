"""The answer for a script that was run at several sizes, from its recording alone."""

import math
from dataclasses import dataclass, field
from typing import Literal

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.answer import NOT_SAMPLED, Assessment, answer
from scalelab.profiling.judge.drift.answer import drift_in
from scalelab.profiling.judge.drift.books import LEAST_RISE
from scalelab.profiling.judge.lines import descend, line_at
from scalelab.profiling.judge.ranks import straggler_notes
from scalelab.profiling.judge.sizes.comparison import (
    LEAST_SAMPLES,
    SHARE_OF_RUN,
    SHARE_OF_STEPS,
    Comparison,
)
from scalelab.profiling.judge.sizes.expectation import FULL_BATCH, LEAST_REPEATS, uses_all_rows
from scalelab.profiling.judge.sizes.findings import explain_growth
from scalelab.profiling.judge.sizes.growth import Growth, Judgement, Measure, judge
from scalelab.profiling.judge.steps import line_of, loops_of_imports, step_of
from scalelab.profiling.model.recording import Both, Recording
from scalelab.profiling.model.result import Evidence, Expectation, Finding
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.protocol import Change, Mode
from scalelab.profiling.recorder.recording import BACKWARD
from scalelab.profiling.request import Request

LEAST_SIZE_RATIO = 2
"""Closer sizes can show a fault, but cannot clear a script."""

_MOST_FINDINGS = 8


@dataclass
class SizesAssessment(Assessment):
    unsure: list[Growth] = field(default_factory=list)
    rests_on_bytes: bool = False


def compare(
    recording: Recording,
    request: Request,
    sources: Sources,
    mode: Mode,
    change: Change | None = None,
) -> Comparison | None:
    sizes = Both(request.sizes[0], request.sizes[-1])
    runs = Both(*(recording.at(size, mode, change) for size in sizes))
    return Comparison(sizes, runs, sources) if all(runs) else None


def assess_sizes(recording: Recording, request: Request, sources: Sources) -> SizesAssessment:
    timed, watched = (compare(recording, request, sources, mode) for mode in ("time", "bytes"))
    assert timed
    is_full_batch = bool(watched and uses_all_rows(watched))
    by_time = judge(timed, "time", request.expect, is_full_batch, request.allows)
    grown = by_time.grown
    if watched:
        by_bytes = judge(watched, "bytes", request.expect, is_full_batch, request.allows)
        grown = [*grown, *by_bytes.grown]
        by_time.new += by_bytes.new
    explained = explain_growth(grown, timed, watched)
    explained = [
        each for each in explained if not request.allows(each.finding.file, each.finding.line)
    ]
    expectation = _expectation(by_time, timed, request)
    findings = [each.finding for each in explained] or _too_many_steps(expectation, timed, request)
    largest = timed.first.large
    for run in recording.at(timed.sizes.large, "steps"):
        drifting = drift_in(run, recording, request, sources).findings
        findings = findings or [each for each in drifting if each.kind == "time"]
    notes = [] if findings else _excused(by_time, timed)
    notes += dict.fromkeys(note for run in recording.measurements for note in run.main.notes)
    notes += straggler_notes(largest, sources)
    if largest.ending == "timed_out":
        notes.insert(
            0, f"At size {timed.sizes.large:,} it ran out of time, and was judged that far."
        )
    why = None if findings else _why_unsure(by_time, timed, watched, request)
    result = answer(
        largest, sources, expectation, findings[:_MOST_FINDINGS], [why] if why else [], notes
    )
    result.sizes = request.sizes
    return SizesAssessment(result, explained, by_time.unsure, _rests_on_bytes(grown))


def _rests_on_bytes(grown: list[Growth]) -> bool:
    """Whether each of the user's lines that has grown by the clock has also done so in bytes."""
    paths = [(g.measure, [n.key for n in g.node.lineage() if n.key.is_users]) for g in grown]
    counted = {key for measure, path in paths if measure == "bytes" for key in path}
    return bool(counted) and all(path[-1] in counted for _, path in paths)


def growth_ahead(
    recording: Recording, request: Request, sources: Sources, size: int
) -> tuple[float, str] | None:
    """What grows too fast but is still small, if it would matter at `size`: its share, in words."""
    timed, watched = (compare(recording, request, sources, mode) for mode in ("time", "bytes"))
    is_full_batch, reach = bool(watched and uses_all_rows(watched)), size / request.sizes[-1]
    measures: list[tuple[Comparison | None, Measure]] = [(watched, "bytes"), (timed, "time")]
    for both, measure in measures:
        if both and (
            grown := judge(
                both, measure, request.expect, is_full_batch, request.allows, reach
            ).grown
        ):
            words = f"{_in_figures(grown)}. That is little so far, but not at size {size:,}."
            return max(growth.share for growth in grown), words
    return None


def _expectation(judgement: Judgement, timed: Comparison, request: Request) -> Expectation:
    """The step is the costliest loop that must not grow, if there is any."""
    main, fixed = timed.first.large.main, judgement.steps.sites
    in_imports = loops_of_imports(main)
    costs = {
        site: cost.large
        for site, cost in judgement.costs.items()
        if site in fixed and (site not in in_imports or cost.large >= SHARE_OF_RUN)
    }
    step = max(costs, key=lambda site: costs[site]) if costs and not main.passes else step_of(main)
    inferred: Literal["constant", "linear"] = "constant" if step in fixed else "linear"
    return Expectation(
        inferred if request.expect == "auto" else request.expect,
        request.expect == "auto",
        step
        and [run.main.count(step) if step == BACKWARD else run.counts[step] for run in timed.first],
        line_of(step, main, timed.sources),
    )


def _too_many_steps(expectation: Expectation, timed: Comparison, request: Request) -> list[Finding]:
    steps, place, cause = expectation.steps, expectation.steps_at, causes.STEPS_GROW
    if request.expect != "constant" or not (steps and place and timed.grows(steps[0], steps[1])):
        return []
    seconds = [
        run.main.seconds / max(1, count) for run, count in zip(timed.first, steps, strict=True)
    ]
    evidence = Evidence(steps, seconds, [0, 0], share=round(1 - steps[0] / steps[1], 3))
    return [] if request.allows(place.file, place.line) else [cause.at(place, "size", evidence)]


def _excused(judgement: Judgement, timed: Comparison) -> list[str]:
    notes = []
    for site, reason in judgement.steps.excused.items():
        small, large = judgement.costs.get(site, Both(0.0, 0.0))
        if reason == FULL_BATCH:
            notes.append(f"Linear cost is expected: {reason}.")
        elif large - small > SHARE_OF_STEPS and (
            place := line_of(site, timed.first.large.main, timed.sources)
        ):
            notes.append(
                f"Excused: {place.file}:{place.line} repeats work that grows, but {reason}."
            )
    for path in judgement.rare:
        if not any(path[: len(other)] == other != path for other in judgement.rare):
            place = line_at(timed.sources, path[-1].file, path[-1].line)
            notes.append(f"Excused: {place.file}:{place.line} grows, but runs in few of the steps.")
    if judgement.near and not judgement.unsure:
        notes.append(f"Excused: {_in_figures(judgement.near)}. Caches can explain that much.")
    return [*dict.fromkeys(notes)]


def _why_unsure(
    judgement: Judgement, timed: Comparison, watched: Comparison | None, request: Request
) -> str | None:
    if not all(run.main.is_sampled for run in timed.first):
        return NOT_SAMPLED
    if timed.first.large.ending == "timed_out":
        return (
            "Nothing had grown too much by then. Use smaller sizes, --steps, or a longer --timeout."
        )
    if judgement.new:
        place = line_at(timed.sources, judgement.new[0].file, judgement.new[0].line)
        return (
            f"{place.file}:{place.line} ran only at size {timed.sizes.large:,}, so how it grows "
            "is not known. Compare that size with a larger one."
        )
    if judgement.unsure:
        return (
            f"After {len(timed.runs.large)} runs at each size, {_in_figures(judgement.unsure)}. "
            "Caches can do that too. Try larger sizes, further apart."
        )
    if not (_size_shows(timed) or (watched and _size_shows(watched))):
        if request.data:
            return (
                f"The script did the same work on each excerpt of {request.data}. It may read a "
                "cache or a copy of it, or stop after a fixed number of rows. Clear the cache, or "
                "name the file that it really reads."
            )
        return (
            "Nothing shows that the size reached the script: executions, bytes, memory and "
            "time are the same at each size. Put {size} in its arguments, read SCALELAB_SIZE, "
            "or use --set NAME or --data FILE. If it does reach it, try larger sizes."
        )
    if timed.ratio < LEAST_SIZE_RATIO:
        return "The sizes are too close to clear the script. Make one 3 or 4 times the other."
    return None


def _in_figures(growths: list[Growth]) -> str:
    worst = max(growths, key=lambda growth: (growth.exponent.small - growth.expected, growth.share))
    chain = descend(worst.node, worst.excess).lineage()
    key = [node.key for node in chain if node.key.is_users][-1]
    place, (low, high) = line_at(worst.comparison.sources, key.file, key.line), worst.exponent
    return (
        f"{place.file}:{place.line} grows as size^{low:.1f} to size^{min(high, 9):.1f}, where "
        f"size^{worst.expected} is expected"
    )


def _size_shows(comparison: Comparison) -> bool:
    small, large = comparison.first
    scopes = {scope for process in large.processes for scope in process.operands}
    shapes = [
        both
        for scope in scopes
        for both in comparison.operands(scope).values()
        if both.large.type != "file"
    ]
    work = [sum(stack.bytes for stack in run.main.stacks) for run in (small, large)]
    return (
        any(
            comparison.grows(small.counts[site], count)
            for site, count in large.counts.items()
            if count >= LEAST_REPEATS
        )
        or any(
            comparison.grows(math.prod(one.shape), math.prod(other.shape)) for one, other in shapes
        )
        or work[1] > work[0]
        or large.peak_bytes > small.peak_bytes + LEAST_RISE
        or comparison.grows(
            small.main.seconds + LEAST_SAMPLES * small.main.interval, large.main.seconds
        )
    )

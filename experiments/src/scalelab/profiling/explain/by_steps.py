"""The answer for a script that was run once, from its recording alone."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from scalelab.profiling.detect.batches import wasteful_picks
from scalelab.profiling.detect.constants import CARRIES, LEAST_STEPS, SLOWDOWN
from scalelab.profiling.detect.leaks import find_leak
from scalelab.profiling.detect.slowdowns import find_slowdown
from scalelab.profiling.detect.stretches import earlier_phases, main_timeline
from scalelab.profiling.explain import causes
from scalelab.profiling.explain.gradients import Origin, origin_of_pick
from scalelab.profiling.explain.growth import Explained
from scalelab.profiling.explain.holders import described
from scalelab.profiling.explain.leak_excuses import as_loading, excuse_for
from scalelab.profiling.explain.leaks import holder_of, leak_finding
from scalelab.profiling.explain.lines import line_at
from scalelab.profiling.explain.ranks import straggler_notes
from scalelab.profiling.explain.slowdowns import copying_notes, slowdown_finding
from scalelab.profiling.explain.time_spent import course, flame, hot_lines, phases
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.result import Evidence, Expectation, Finding, Line, Result, Verdict
from scalelab.profiling.model.source import Sources
from scalelab.profiling.model.tree import Paths
from scalelab.profiling.recorder.recording import BACKWARD, Process, Timeline
from scalelab.profiling.request import Request

NOT_SAMPLED = "The script took over SIGPROF, by which it is sampled. Turn its own profiler off."
_SHORT_RUN_SECONDS = 1


@dataclass
class Assessment:
    result: Result
    explained: list[Explained]


class _Loop(NamedTuple):
    process: Process
    """With only the holders that were found in this loop."""
    timeline: Timeline
    trips_a_step: float
    """More than 1 in a worker, whose trips are items."""
    is_earlier: bool


def were_passes_missed(process: Process) -> bool:
    return bool(process.passes and process.gradients and not process.gradients.passes)


def assess_steps(recording: Recording, request: Request, sources: Sources) -> Assessment:
    run = recording.measurements[0]
    # Where that run missed the first passes, they have one of their own.
    watched = next(iter(recording.at(None, "bytes")), run)
    timeline = main_timeline(run.main)
    steps, place = _steps(run.main, timeline, sources)
    explained, hints = _whole_data_work(watched.main, sources)
    leaking, buffers, doubts = _leaks(run, sources)
    slowing, remarks = slowdowns(run, request, sources)
    unique = {(f.file, f.line): f for f in [*slowing, *leaking][::-1]}
    for leak in leaking:  # one holder, seen in both time and memory
        same = [slow for slow in slowing if leak.evidence.holder in (slow.evidence.holder, None)]
        for slow in same[:1]:
            slow.evidence.bytes_per_step = leak.evidence.bytes_per_step
            slow.evidence.steps_until_full = leak.evidence.steps_until_full
            if unique.get((leak.file, leak.line)) is leak:
                del unique[leak.file, leak.line]
    drifting = [f for f in [*slowing, *leaking] if unique.get((f.file, f.line)) is f]
    # What slows beside a known holder is most likely its doing.
    drifting.sort(key=lambda finding: not finding.evidence.holder)
    findings = [*(each.finding for each in explained), *drifting]
    findings = [f for f in findings if not request.allows(f.file, f.line)]
    if steps < LEAST_STEPS:
        doubts.insert(
            0,
            f"Too few steps to judge: {steps}, of at least {LEAST_STEPS}. Allow more with "
            "--seconds or --steps, or compare sizes with --data.",
        )
    if were_passes_missed(watched.main):
        doubts.append(
            "The training steps' bytes could not be counted, so work on all rows would not show. "
            "Compare sizes with --data."
        )
    if not run.main.is_sampled:
        doubts.append(NOT_SAMPLED)
    notes = [
        *([] if findings else doubts),
        *hints,
        *buffers,
        *remarks,
        *([] if findings else copying_notes(run.main, sources)),
        *_passes_note(run.main),
        *straggler_notes(run, sources),
        *run.main.notes,
    ]
    seconds = timeline.seconds if timeline else 0
    if not (findings or doubts) and seconds < _SHORT_RUN_SECONDS:
        notes.append("The steps took under a second, which is too short for a slow drift to show.")
    verdict: Verdict = "grows" if findings else "inconclusive" if doubts else "ok"
    result = Result(verdict, [], Expectation("constant", True, [steps], place), findings, notes)
    result.stopped_early = run.ending != "finished"
    result.hot_lines, result.phases = hot_lines(run, sources, in_steps=True), phases(run.main)
    result.flame, result.course = (
        flame(run.main, sources, in_steps=True),
        course(timeline) if timeline else None,
    )
    return Assessment(result, [each for each in explained if each.finding in findings])


def slowdowns(
    run: Measurement, request: Request, sources: Sources
) -> tuple[list[Finding], list[str]]:
    findings: dict[object, Finding] = {}
    notes = []
    for process, timeline, trips, _ in _loops(run, sources):
        slowdown = find_slowdown(process, timeline, Paths(sources), trips)
        for node in slowdown.nodes if slowdown else []:
            assert slowdown
            if finding := slowdown_finding(slowdown, node, process, sources):
                findings.setdefault(
                    finding.evidence.holder or (finding.file, finding.line), finding
                )
            else:
                notes = [
                    "Steps got slower as their batches grew or a buffer filled, which is no fault."
                ]
        for node in slowdown.faint if slowdown and not slowdown.nodes else []:
            assert slowdown
            finding = slowdown_finding(slowdown, node, process, sources)
            name = finding and finding.evidence.holder
            if finding and name and _is_still_fed(name, process, timeline):
                findings.setdefault(finding.evidence.holder, finding)
            elif finding and not notes:
                notes = _unsteady_rise(finding)
    known = [finding for finding in findings.values() if finding.evidence.holder]
    kept = known or [*findings.values()]
    return [f for f in kept if not request.allows(f.file, f.line)], [] if kept else notes


def _passes_note(process: Process) -> list[str]:
    lines = sum(each.count >= LEAST_STEPS for each in process.passes)
    return [f"{lines} lines make backward passes, and each pass counts as a step."] * (lines > 1)


def _unsteady_rise(finding: Finding) -> list[str]:
    early, late = (1000 * seconds for seconds in finding.evidence.seconds_per_execution)
    place = finding.time_shows
    note = (
        f"{place.file}:{place.line} went from {early:,.1f} to {late:,.1f} ms a step, which a "
        "busy machine could explain. Run longer, with --seconds, to see whether it goes on."
    )
    return [note] if late > (1 + 2 * SLOWDOWN) * early else []


def _is_still_fed(name: str, process: Process, timeline: Timeline) -> bool:
    """Whether it is no buffer that filled: it was seen to grow late in the run, or is a graph."""
    late = CARRIES * timeline.buckets[-1].last_step
    return any(h.kind == "graph" or h.step > late for h in process.holders if described(h) == name)


def _loops(run: Measurement, sources: Sources) -> list[_Loop]:
    """A worker that ends with each epoch takes along whatever it has gathered."""
    timelines = [(p, timeline) for p in run.processes if (timeline := main_timeline(p))]
    longest = max((timeline.seconds for _, timeline in timelines), default=0)
    steps, loops = _steps(run.main, main_timeline(run.main), sources)[0], []
    for process, main in timelines:
        # Nor is a loop a step if it only prepared for something longer.
        is_set_up = not process.passes and process.seconds - main.ends_at > main.seconds
        if main.seconds > CARRIES * longest and not is_set_up:
            trips = process.counts[main.site] / steps if steps and not process.is_main else 1
            for timeline in (main, *earlier_phases(process, main)):
                holders = [holder for holder in process.holders if holder.site == timeline.site]
                seen = replace(process, holders=holders)
                loops.append(_Loop(seen, timeline, trips, is_earlier=timeline is not main))
    return loops


def _leaks(run: Measurement, sources: Sources) -> tuple[list[Finding], list[str], list[str]]:
    """Findings, notes of rises that are no fault, and doubts."""
    findings: dict[tuple[str, int], Finding] = {}
    notes: list[str] = []
    doubts: list[str] = []
    for process, timeline, trips, is_earlier in _loops(run, sources):
        if not (leak := find_leak(timeline, process.holders)):
            continue
        holder = holder_of(leak, process)
        excuse = as_loading(leak, holder, process, timeline, sources) if is_earlier else None
        if excuse := excuse or excuse_for(leak, holder, process, timeline, sources):
            (doubts if excuse.is_in_doubt else notes).append(excuse.text)
            continue
        leak.bytes_per_step *= trips
        if finding := leak_finding(leak, holder, process, timeline, sources):
            findings.setdefault((finding.file, finding.line), finding)
    return [*findings.values()], notes, doubts[:1]


def _whole_data_work(process: Process, sources: Sources) -> tuple[list[Explained], list[str]]:
    """Findings, and hints where one size cannot tell."""
    gradients = process.gradients
    explained: list[Explained] = []
    hints = []
    for pick in wasteful_picks(gradients) if gradients else []:
        origin = gradients and origin_of_pick(pick, gradients)
        if origin and origin.cause.name == causes.DENSE_PARAMETER.name:
            place = line_at(sources, *origin.path[-1][:2])
            hints.append(
                f"Each step updates all {origin.shapes[0][0]:,} rows of the parameter from "
                f"{place.file}:{place.line}, and uses few. If it grows with your data, so does "
                "each step: compare sizes with --data."
            )
        elif origin and all(origin.path != each.origin.path for each in explained if each.origin):
            explained.append(
                Explained(
                    _from_origin(origin, process, pick.source_bytes // pick.steps, sources), origin
                )
            )
    return explained, hints[:1]


def _from_origin(origin: Origin, process: Process, fresh_bytes: int, sources: Sources) -> Finding:
    assert process.gradients
    place = line_at(sources, *origin.path[-1][:2])
    backward = max(process.passes, key=lambda each: each.bytes)
    watched = max(1, backward.watched)
    evidence = Evidence([backward.count], measure="bytes", tensor_shapes=origin.shapes)
    evidence.bytes_per_execution = [fresh_bytes or backward.bytes // watched]
    evidence.seconds_per_execution = [] if fresh_bytes else [backward.seconds / backward.count]
    total = process.gradients.bytes / max(1, process.gradients.passes - 1)
    evidence.share = round(
        min(1, (fresh_bytes or backward.bytes / process.gradients.passes) / max(1, total)), 3
    )
    shows = place if fresh_bytes or not backward.path else line_at(sources, *backward.path[-1][:2])
    explanation = origin.cause.explanation.replace(
        "grows with the data", f"has {math.prod(origin.shapes[0]):,} values"
    )
    return origin.cause._replace(explanation=explanation).at(place, "size", evidence, shows)


def _steps(
    process: Process, timeline: Timeline | None, sources: Sources
) -> tuple[int, Line | None]:
    if process.passes:
        path = max(process.passes, key=lambda each: each.count).path
        count = process.counts[process.sites.index(BACKWARD)]
        return count, line_at(sources, *path[-1][:2]) if path else None
    # A run may end before any loop has been chosen.
    loops = [
        at
        for at, site in enumerate(process.sites)
        if site.kind == "loop" and process.counts[at] >= LEAST_STEPS
    ]
    index = (
        timeline.site if timeline else min(loops, key=lambda at: process.counts[at], default=None)
    )
    if index is None:
        return 0, None
    site = process.sites[index]
    return process.counts[index] - (process.ending != "finished"), line_at(
        sources, site.file, site.line
    )

"""The answer for a script that was run once, from its recording alone."""

import math

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.answer import NOT_SAMPLED, Assessment, Explained, answer
from scalelab.profiling.judge.batches import wasteful_picks
from scalelab.profiling.judge.drift.answer import drift_in
from scalelab.profiling.judge.drift.summary import add_books, course
from scalelab.profiling.judge.gradients import Origin, origin_of_pick
from scalelab.profiling.judge.lines import line_at
from scalelab.profiling.judge.ranks import straggler_notes
from scalelab.profiling.judge.steps import line_of, step_of, steps_of
from scalelab.profiling.model.recording import Recording
from scalelab.profiling.model.result import Evidence, Expectation, Finding
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import BACKWARD, Process
from scalelab.profiling.recorder.steps.election import LEAST_STEPS
from scalelab.profiling.request import Request

_SHORT_RUN_SECONDS = 1


def were_passes_missed(process: Process) -> bool:
    return bool(process.passes and process.gradients and not process.gradients.passes)


def assess_steps(recording: Recording, request: Request, sources: Sources) -> Assessment:
    run = recording.measurements[0]
    # Where that run missed the first passes, they have one of their own.
    watched = next(iter(recording.at(None, "bytes")), run)
    followed, step = steps_of(run.main), step_of(run.main)
    # A loop that was stopped has counted a trip that it did not finish.
    is_unfinished = step != BACKWARD and run.main.ending != "finished"
    steps = run.main.count(step) - is_unfinished if step else 0
    explained, hints = _whole_data_work(watched.main, sources)
    drift = drift_in(run, recording, request, sources)
    findings = [each.finding for each in explained]
    findings = [*(f for f in findings if not request.allows(f.file, f.line)), *drift.findings]
    doubts, seconds = [*drift.doubts], followed.seconds if followed else run.main.seconds
    # Without steps there is nothing to time, but a slowdown needs something that grows.
    is_still = not steps and seconds >= _SHORT_RUN_SECONDS and drift.is_all_level
    if steps < LEAST_STEPS and not is_still:
        doubts.append(
            f"Too few steps to judge their time: {steps}, of at least {LEAST_STEPS}. Allow more "
            "with --seconds or --steps, or compare sizes with --data.",
        )
    if were_passes_missed(watched.main):
        doubts.append(
            "The training steps' bytes could not be counted, so work on all rows would not show. "
            "Compare sizes with --data."
        )
    if not run.main.is_sampled:
        doubts.append(NOT_SAMPLED)
    doubts = drift.doubts if findings else doubts
    notes = [*hints, *_passes_note(run.main), *straggler_notes(run, sources), *run.main.notes]
    if not (findings or doubts) and seconds < _SHORT_RUN_SECONDS:
        notes.append("The steps took under a second, which is too short for a slow drift to show.")
    expectation = Expectation("constant", True, [steps], line_of(step, run.main, sources))
    result = answer(run, sources, expectation, findings, doubts, notes, in_steps=True)
    result.course = course(run.main)
    add_books(result, drift.cases)
    return Assessment(result, [each for each in explained if each.finding in findings])


def _passes_note(process: Process) -> list[str]:
    lines = sum(each.count >= LEAST_STEPS for each in process.passes)
    return [f"{lines} lines make backward passes, and each pass counts as a step."] * (lines > 1)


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
    evidence.is_wall_time = True
    total = process.gradients.bytes / max(1, process.gradients.passes - 1)
    evidence.share = round(
        min(1, (fresh_bytes or backward.bytes / process.gradients.passes) / max(1, total)), 3
    )
    shows = place if fresh_bytes or not backward.path else line_at(sources, *backward.path[-1][:2])
    explanation = origin.cause.explanation.replace(
        "grows with the data", f"has {math.prod(origin.shapes[0]):,} values"
    )
    return origin.cause._replace(explanation=explanation).at(place, "size", evidence, shows)

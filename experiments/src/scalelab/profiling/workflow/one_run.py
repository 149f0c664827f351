"""Runs a script once, on its real data, and follows its steps."""

from scalelab.profiling.judge.one_run import assess_steps, were_passes_missed
from scalelab.profiling.recorder.steps.election import LEAST_STEPS
from scalelab.profiling.request import DEFAULT_SECONDS
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.profiling.workflow.following import CloserLook
from scalelab.profiling.workflow.proof import prove
from scalelab.profiling.workflow.training_data import training_data


def diagnose_steps(runner: Runner) -> Diagnosis:
    request = runner.request
    seconds = request.seconds or (None if request.steps else DEFAULT_SECONDS)
    options = {"seconds": seconds, "timeout": request.timeout + (request.seconds or 0)}
    outcome = runner.run_first(
        "running", None, mode="steps", with_cprofile=True, keeps_new_files=True, **options
    )
    followed, was_interrupted = runner.keep(outcome).measurement, runner.session.was_interrupted
    # A long loop of torch's operators ends the watch, and training may still have come later.
    if were_passes_missed(followed.main) and not was_interrupted:
        watched = runner.count_bytes(None, LEAST_STEPS)
        if not watched.problem:
            runner.keep(watched)
    if not was_interrupted:
        (closer := CloserLook(runner, followed)).at_slowdowns()
        closer.at_leaks()
    assessment = assess_steps(runner.recording, request, runner.sources)
    result = assessment.result
    if outcome.problem and not was_interrupted:
        if sum(result.expectation.steps or ()) < LEAST_STEPS and not result.findings:
            outcome.checked()
        has_spoken = outcome.measurement.ending == "failed" and outcome.last_line != outcome.problem
        result.add_doubts(
            f"The script {outcome.problem}. This is from the steps before that.",
            *[f"Its last output: {outcome.last_line}"] * has_spoken,
        )
    if not was_interrupted:
        prove(runner, assessment.explained)
    elif result.verdict != "ok":
        result.notes.append("After Ctrl-C it is not run again to look closer. Try --seconds.")
    if result.verdict != "grows" and (
        data := training_data(outcome.measurement.processes, request)
    ):
        runner.notes.append(f"To see how it grows with {data[0]}, add --data auto (DATA=auto).")
    result.notes += runner.notes
    return Diagnosis(result, runner.recording, runner.sources, [outcome])

"""Tries the fix for gradients on data: a run with that tensor detached, the script untouched."""

from pathlib import Path

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.answer import Explained
from scalelab.profiling.judge.batches import wasteful_picks
from scalelab.profiling.judge.gradients import Origin
from scalelab.profiling.judge.sizes.answer import compare
from scalelab.profiling.judge.sizes.expectation import uses_all_rows
from scalelab.profiling.judge.sizes.growth import judge
from scalelab.profiling.measure.outcome import Outcome
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Finding, Proof
from scalelab.profiling.recorder.protocol import Change, Fix
from scalelab.profiling.workflow.diagnosis import Runner


def prove(runner: Runner, explained: list[Explained]) -> None:
    """Gives each such finding its proof. A fix that fails is no longer offered."""
    for each in explained:
        if each.origin and each.origin.can_be_tried:
            _prove(runner, each.finding, each.origin)


def _prove(runner: Runner, finding: Finding, origin: Origin) -> None:
    # A script that differentiates by its inputs needs gradients, but only on each batch.
    is_leaf = origin.cause is causes.REQUIRES_GRAD_ON_DATA
    changes: list[Change] = ["detached", "gradients_on_batches"] if is_leaf else ["no_grad"]
    if is_leaf and (use := _reads_its_gradient(runner, origin)):
        finding.proof = Proof(change=changes[0], error=use)
        finding.fix = causes.UNPROVEN_FIX
        return
    proofs = []
    for change in changes:
        proofs.append(_try(runner, origin, change))
        if proofs[-1].verdict != "failed" and proofs[-1].same_losses is not False:
            finding.proof = proofs[-1]
            if change == "gradients_on_batches":
                finding.fix = "Turn gradients on for each batch, and not for the whole tensor."
            return
    finding.proof, finding.fix = proofs[0], causes.UNPROVEN_FIX


def _try(runner: Runner, origin: Origin, change: Change) -> Proof:
    originals = [run for run in runner.recording.measurements if _losses(run) and not run.change]
    path = [[frame.file, frame.line] for frame in origin.path]
    changed = []
    for original, shape in zip(originals, origin.shapes, strict=False):
        outcome = _run_like(runner, original, "proof", Fix(change, path, shape))
        if outcome.problem:
            return Proof(change=change, error=outcome.last_line)
        changed.append(runner.keep(outcome).measurement)
    proof = Proof(change=change, verdict="grows" if _still_grows(runner, changed, origin) else "ok")
    shows = max(originals[-1].main.passes, key=lambda each: each.bytes).path
    for same in (each for run in changed for each in run.main.passes if each.path == shows):
        proof.executions.append(same.count)
        proof.seconds_per_execution.append(same.seconds / same.count)
        proof.bytes_per_execution.append(same.bytes // same.count)
    if all(map(have_same_losses, originals, changed)):
        proof.same_losses = True
    else:  # None where the script does not even repeat its own losses
        again = _run_like(runner, originals[0], "losses again", None).measurement
        proof.same_losses = False if have_same_losses(originals[0], again) else None
    return proof


def _run_like(runner: Runner, original: Measurement, label: str, fix: Fix | None) -> Outcome:
    is_whole = original.mode == "bytes" and original.ending == "finished"
    steps = None if is_whole else len(_losses(original))
    return runner.count_bytes(original.size, steps, label, seconds=None, fix=fix)


def _reads_its_gradient(runner: Runner, origin: Origin) -> str | None:
    """A proof sees only the first steps, and so would miss a later use."""
    made = runner.sources.statement(*origin.path[-1][:2])
    flagged = {
        name.rpartition(".")[0] for name in made.reads | made.assigns if ".requires_grad" in name
    }
    wanted = {f"{name.rpartition('.')[2]}.grad" for name in made.assigns | flagged}
    for file in {frame.file for frame in origin.path}:
        for statement in runner.sources.statements(file).values():
            # A local name in another function is another tensor.
            is_in_sight = made.function in (None, statement.function)
            names = (name for name in statement.reads if is_in_sight or name.count(".") > 1)
            if any(".".join(name.split(".")[-2:]) in wanted for name in names):
                return f"{Path(file).name}:{statement.line} reads its gradient"
    return None


def have_same_losses(original: Measurement, rerun: Measurement) -> bool:
    """The rank that reaches the last step first stops the others, perhaps one pass short of it."""
    expected, seen = _losses(original), _losses(rerun)
    was_cut_short = rerun.ending == "stopped" and bool(seen)
    return seen == (expected[: len(seen)] if was_cut_short else expected)


def _losses(run: Measurement) -> list[str]:
    return run.main.gradients.losses if run.main.gradients else []


def _still_grows(runner: Runner, changed: list[Measurement], origin: Origin) -> bool:
    request = runner.request
    if not request.sizes:
        picks = wasteful_picks(changed[0].main.gradients) if changed[0].main.gradients else []
        return any(pick.source.shape[:1] == origin.shapes[0][:1] for pick in picks)
    watched = compare(runner.recording, request, runner.sources, "bytes", changed[0].change)
    assert watched
    return bool(
        judge(watched, "bytes", request.expect, uses_all_rows(watched), request.allows).grown
    )

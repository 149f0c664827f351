"""Tries the fix for gradients on data: a run with that tensor detached, the script untouched."""

from typing import Any

from scalelab.profiling import causes
from scalelab.profiling.assessment import settled
from scalelab.profiling.findings import cost_per_execution
from scalelab.profiling.gradients import Origin
from scalelab.profiling.measure.session import Measurement, MeasurementFailedError
from scalelab.profiling.prober import Prober, load
from scalelab.profiling.regions import Both, Region


def prove(
    prober: Prober, origin: Origin, backward: Region, original: Both[Measurement]
) -> dict[str, Any]:
    is_leaf = origin.cause is causes.REQUIRES_GRAD_ON_DATA
    # A script that differentiates by its inputs needs gradients, but only on each batch.
    changes = ["detached", "gradients_on_batches"] if is_leaf else ["no_grad"]
    errors = []
    for change in changes:
        try:
            changed = _run_with(prober, origin, change)
        except MeasurementFailedError as error:
            errors.append(error.last_line)
            continue
        assessment = prober.assess(load(changed))
        same_pass = [r for r in assessment.root.spans("backward") if r.path == backward.path]
        return {
            "change": change,
            "verdict": "grows" if settled(assessment.suspects, timings=1) else "ok",
            "same_losses": _same_losses(prober, original, changed),
            **(cost_per_execution(same_pass[0]) if same_pass else {}),
        }
    return {"change": changes[0], "verdict": "failed", "same_losses": None, "error": errors[0]}


def _run_with(prober: Prober, origin: Origin, change: str) -> Both[Measurement]:
    measurements = [
        prober.probe_at(
            size,
            "proof",
            detach_path=origin.path,
            detach_shape=None if change == "no_grad" else shape,
            gradients_on_batches=change == "gradients_on_batches",
        )
        for size, shape in zip(prober.scale.sizes, origin.shapes, strict=True)
    ]
    return Both(*measurements)


def _same_losses(
    prober: Prober, original: Both[Measurement], changed: Both[Measurement]
) -> bool | None:
    """None where the script does not even repeat its own losses."""
    before = [measurement.outcome["losses"] for measurement in original]
    if before == [measurement.outcome["losses"] for measurement in changed]:
        return True
    again = prober.probe_at(original.small.size, "losses again")
    return False if again.outcome["losses"] == before[0] else None

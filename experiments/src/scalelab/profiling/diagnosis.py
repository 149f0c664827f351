"""One script's diagnosis: measure, compare, explain and prove."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scalelab.profiling.assessment import Assessment, size_shows
from scalelab.profiling.findings import Finding, explain
from scalelab.profiling.functions import FunctionProfile, load_profile
from scalelab.profiling.measure.session import (
    Measurement,
    MeasurementFailedError,
    Progress,
    Session,
)
from scalelab.profiling.prober import MAX_TIMINGS, Prober, Settlement
from scalelab.profiling.proof import prove
from scalelab.profiling.regions import Both
from scalelab.profiling.request import Request

Verdict = Literal["ok", "grows", "inconclusive"]

_LEAST_RATIO = 2
_MIB = 2**20


@dataclass
class Diagnosis:
    verdict: Verdict
    assessment: Assessment
    findings: list[Finding]
    measurements: list[Measurement]
    profiles: list[FunctionProfile]
    notes: list[str]


def diagnose(session: Session, request: Request, progress: Progress) -> Diagnosis:
    session.excerpts(request.sizes[-1])  # a file that is too short is refused before any run
    profiled = []
    for size in request.sizes:
        progress(f"cProfile at size {size:,}")
        profiled.append(session.measure(request, size))
    profiles = [load_profile(m, [str(session.main_file)], request.cwd) for m in profiled]

    prober = Prober(session, request, progress)
    probed, notes = _first_probe(prober, uses_torch=profiled[0].outcome["uses_torch"])
    settlement = prober.settle(probed)
    ends = Both(profiles[0], profiles[-1])
    findings = explain(settlement.sure, settlement.assessment, ends, request.allows)
    for finding in findings:
        if finding.origin and finding.origin.is_data:
            finding.proof = prove(prober, finding.origin, finding.region, probed)
            break

    if request.allow:
        notes.append(f"Allowed to grow, and so not judged: {', '.join(request.allow)}.")
    verdict: Verdict = "grows" if findings else "ok"
    if not findings and (why := _why_unsure(settlement, Both(profiled[0], profiled[-1]), probed)):
        verdict, notes = "inconclusive", [why, *notes]
    return Diagnosis(verdict, settlement.assessment, findings, profiled, profiles, notes)


def _first_probe(prober: Prober, uses_torch: bool) -> tuple[Both[Measurement], list[str]]:
    try:
        return prober.probe("lines"), []
    except MeasurementFailedError as error:
        if error.timed_out or not uses_torch:
            raise
        note = (
            "torch's work could not be counted, so lines were only timed and backward passes "
            f"were not seen as steps. The error was: {error.last_line}"
        )
    prober.count_torch = False
    return prober.probe("lines"), [note]


def _why_unsure(
    settlement: Settlement, profiled: Both[Measurement], probed: Both[Measurement]
) -> str | None:
    if not all(measurement.outcome["undisturbed"] for measurement in probed):
        return "The script replaced the line probe with a tracer of its own. Turn that off."
    if settlement.unsure:
        line = max(settlement.unsure, key=lambda suspect: suspect.excess).region.source
        return (
            f"{Path(line.file).name}:{line.line} grew a little more than it should in "
            f"{MAX_TIMINGS} timings, too little to tell from cache effects. Try larger sizes, "
            "further apart."
        )
    if not (size_shows(settlement.assessment.root) or _cost_differs(profiled, probed)):
        return (
            "Nothing shows that the size reached the script: executions, bytes, memory and "
            "time are the same at each size. Put {size} in its arguments, read SCALELAB_SIZE, "
            "or use --set NAME or --data FILE. If it does reach it, try larger sizes."
        )
    if probed.large.size < _LEAST_RATIO * probed.small.size:
        return "The sizes are too close to clear the script. Make one 3 or 4 times the other."
    return None


def _cost_differs(*pairs: Both[Measurement]) -> bool:
    """In every pair of measurements, since one can differ by chance."""
    memory = all(large.peak_bytes > 1.01 * small.peak_bytes + _MIB for small, large in pairs)
    return memory or all(large.seconds > 1.5 * small.seconds + 0.05 for small, large in pairs)

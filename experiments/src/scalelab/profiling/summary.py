"""A diagnosis as it stands in a run's record."""

import tokenize
from collections import Counter
from pathlib import Path
from typing import Any

from scalelab.profiling.diagnosis import Diagnosis
from scalelab.profiling.findings import Finding, evidence
from scalelab.profiling.functions import side_by_side
from scalelab.profiling.projection import project
from scalelab.profiling.recorder.sites import COMPREHENSIONS
from scalelab.profiling.recorder.tracer import ALWAYS_TRACED_CALLS
from scalelab.profiling.recording import Line
from scalelab.profiling.regions import MIN_REPEATS, Both, Region
from scalelab.profiling.request import Request
from scalelab.reports.paths import short_path
from scalelab.runs.store import Record

_FUNCTION_ROWS = 40
_MAX_FINDINGS = 8


def summarise(diagnosis: Diagnosis, request: Request, main_file: Path | None) -> Record:
    findings = diagnosis.findings[:_MAX_FINDINGS]
    expectation = diagnosis.assessment.expectation
    step = expectation.step_region
    seconds = [
        max(0.0, measurement.seconds - profile.import_seconds)
        for measurement, profile in zip(diagnosis.measurements, diagnosis.profiles, strict=True)
    ]
    shown = {finding.place[0] for finding in findings} | {f.region.source.file for f in findings}
    shown |= {str(main_file)} if main_file else set()
    return {
        "verdict": diagnosis.verdict,
        "sizes": request.sizes,
        "expectation": {
            "growth": expectation.growth,
            "inferred": expectation.inferred,
            "steps": step and step.runs,
            "steps_at": step and _place(step.source.file, step.source.line),
        },
        "findings": [_finding(finding) for finding in findings],
        "notes": diagnosis.notes,
        "figures": {
            "seconds": [round(value, 4) for value in seconds],
            "peak_memory_bytes": [measurement.peak_bytes for measurement in diagnosis.measurements],
        },
        "projection": _projection(diagnosis, request, seconds),
        "functions": side_by_side(diagnosis.profiles, _FUNCTION_ROWS),
        "counts": _counts(diagnosis.assessment.root, Both(request.sizes[0], request.sizes[-1])),
        "sources": {short_path(file): _source_lines(file) for file in sorted(shown)},
    }


def _source_lines(file: str) -> list[str]:
    if not Path(file).is_file():  # the script generated it
        return []
    with tokenize.open(file) as source:
        return [line.rstrip("\n") for line in source]


def _place(file: str, line: int) -> Record:
    source = _source_lines(file)[line - 1 : line] if file else []
    return {"file": short_path(file), "line": line, "source": "".join(source).strip()}


def _finding(finding: Finding) -> Record:
    shows = finding.region.source
    outwards = finding.region.upwards()
    lines = [r.source for r in outwards if r.kind == "line" and r.runs.large >= MIN_REPEATS]
    callers = dict.fromkeys((line.file, line.line) for line in lines)
    return {
        **_place(*finding.place),
        "cause": finding.cause.name,
        "explanation": finding.cause.explanation,
        "fix": finding.cause.fix,
        "time_shows": _place(shows.file, shows.line),
        "called_from": [_place(*place) for place in callers if place != (shows.file, shows.line)],
        "evidence": evidence(finding),
        **({"proof": finding.proof} if finding.proof else {}),
    }


def _projection(diagnosis: Diagnosis, request: Request, seconds: list[float]) -> Record | None:
    if request.at is None or diagnosis.verdict == "inconclusive":
        return None
    constant = diagnosis.assessment.expectation.constant_regions
    superlinear = any(finding.region not in constant for finding in diagnosis.findings)
    sizes = Both(request.sizes[0], request.sizes[-1])
    low, high = project(sizes, Both(seconds[0], seconds[-1]), request.at, superlinear)
    return {"size": request.at, "seconds": [round(low, 3), round(high, 3)]}


def _counts(root: Region, sizes: Both[int]) -> dict[str, Any]:
    """What two runs of the same script agree on exactly: the main thread's executions and bytes."""
    main = next(region for region in root.children if region.is_span("main"))
    counts = {}
    for side, size in enumerate(sizes):
        executions: Counter[str] = Counter()
        _count_lines(main.lines[side], executions)
        work = round(main.work[side].total)
        counts[str(size)] = {"tensor_bytes": work, "executions": dict(sorted(executions.items()))}
    return counts


def _count_lines(caller: Line, executions: Counter[str]) -> None:
    # Whether a function is sampled, or a comprehension followed, depends on the clock.
    for line in caller.children.values():
        if line.calls < ALWAYS_TRACED_CALLS and line.function not in COMPREHENSIONS:
            if line.file:
                executions[f"{Path(line.file).name}:{line.line}"] += line.runs
            _count_lines(line, executions)

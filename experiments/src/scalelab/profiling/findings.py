"""Explaining: turns suspects into findings, each with its line, cause and evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scalelab.profiling import causes
from scalelab.profiling.assessment import Assessment
from scalelab.profiling.expectation import Expectation
from scalelab.profiling.functions import Function, FunctionProfile, growing_calls, short_name
from scalelab.profiling.gradients import Origin, find_origins
from scalelab.profiling.regions import MIN_REPEATS, Both, Region
from scalelab.profiling.suspects import Suspect

Place = tuple[str, int]


@dataclass
class Finding:
    """`place` is the line to change, and `suspect` the region where the cost shows."""

    place: Place
    cause: causes.Cause
    suspect: Suspect
    origin: Origin | None = None
    calls: list[Function] = field(default_factory=list)
    proof: dict[str, Any] | None = None

    @property
    def region(self) -> Region:
        return self.suspect.region


def explain(
    suspects: list[Suspect],
    assessment: Assessment,
    profiles: Both[FunctionProfile],
    is_allowed: Callable[[str, int], bool],
) -> list[Finding]:
    """One finding a line to change, worst first."""
    origins = {region: find_origins(region) for region in assessment.root.spans("backward")}
    trained = [o for found in origins.values() for o in found if o.cause is causes.DENSE_PARAMETER]
    # Where time and bytes point at different depths, the narrower place stands.
    holders = {outer for suspect in suspects for outer in list(suspect.region.upwards())[1:]}
    findings: dict[Place, Finding] = {}
    for suspect in sorted(suspects, key=_severity, reverse=True):
        if suspect.region in holders:
            continue
        # Stepping, clipping or zeroing a parameter grows because that parameter does.
        shape = suspect.region.detail("tensor").large.get("shape")
        found = origins.get(suspect.region) or [o for o in trained if o.shapes.large == shape]
        for origin in found:
            findings.setdefault(origin.place, Finding(origin.place, origin.cause, suspect, origin))
        if not found:
            finding = _recognise(suspect, assessment.expectation, profiles)
            findings.setdefault(finding.place, finding)
    return [finding for place, finding in findings.items() if not is_allowed(*place)]


def _severity(suspect: Suspect) -> tuple[float, float]:
    """Seconds lost where the clock can tell, and then bytes."""
    small, large = suspect.region.time
    runs = suspect.region.runs
    expected = small.steady * runs.large / runs.small
    lost = large.steady - expected if large.steady > 1.5 * expected else 0.0
    return (suspect.excess, 0.0) if suspect.measure == "time" else (lost, suspect.excess)


def _recognise(
    suspect: Suspect, expectation: Expectation, profiles: Both[FunctionProfile]
) -> Finding:
    region, line = suspect.region, suspect.region.source
    place = line.file, line.line
    if region in expectation.constant_regions and region.runs.large < MIN_REPEATS:
        return Finding(place, causes.STEPS_GROW, suspect)
    growth = (region.time.large.total - region.time.small.total) / 1e9
    caller = line.file, line.function_line, line.function
    calls = growing_calls(*profiles, caller, region.runs.large, growth) if growth > 0.005 else []
    names = {name for function in calls for name in _spellings(function)}
    operations = set(line.operations)
    if tensor := _growing_tensor(region):
        names.add(tensor.large["operator"])
        operations.add("tensor")
    same_line = [r for r in region.upwards() if (r.source.file, r.source.line) == place]
    operands = list({o.name: o for r in same_line for o in r.operands()}.values())
    is_loop = region.kind == "loop" or "comprehension" in operations
    clues = causes.Clues(names, operands, operations, suspect.is_repeated, is_loop)
    cause = causes.recognise(clues)
    if region in expectation.constant_regions and cause.name in causes.LIKE_FULL_BATCH:
        cause = cause._replace(fix=cause.fix + causes.FULL_BATCH_HINT)
    return Finding(place, cause, suspect, calls=calls)


def _spellings(function: Function) -> set[str]:
    """`dump` and `json.dump` for a function of json.py; `pop` and `list.pop` for a method."""
    file, _, name = function
    qualified = short_name(function) if file == "~" else f"{Path(file).stem}.{name}"
    return {qualified, qualified.rpartition(".")[2]}


def _growing_tensor(region: Region) -> Both[dict[str, Any]] | None:
    small, large = tensor = region.detail("tensor")
    return tensor if small and large and large["bytes"] > small["bytes"] else None


def evidence(finding: Finding) -> dict[str, Any]:
    """Each list holds the figure at the smallest and at the largest size."""
    region, tensor = finding.region, _growing_tensor(finding.region)
    shapes = finding.origin.shapes if finding.origin else tensor and [t["shape"] for t in tensor]
    operands = sorted(region.operands(), key=lambda operand: -math.prod(operand.shapes.large))
    return {
        **cost_per_execution(region),
        "measure": "time" if finding.suspect.measure == "time" else "bytes",
        "share": round(finding.suspect.share, 3),
        "tensor_shapes": shapes if shapes and shapes[0] != shapes[1] else None,
        "operands": [{"name": o.name, "type": o.type, "shapes": o.shapes} for o in operands[:3]],
        "growing_calls": [short_name(function) for function in finding.calls[:4]],
    }


def cost_per_execution(region: Region) -> dict[str, Any]:
    runs = [max(1, count) for count in region.runs]
    return {
        "executions": region.runs,
        "seconds_per_execution": [
            c.total / 1e9 / n for c, n in zip(region.time, runs, strict=True)
        ],
        "bytes_per_execution": [round(c.total / n) for c, n in zip(region.work, runs, strict=True)],
    }

"""Comparing: what the recordings so far amount to, and whether to measure again."""

from collections.abc import Callable
from dataclasses import dataclass

from scalelab.profiling.expectation import Expectation, Scale, infer_expectation
from scalelab.profiling.recording import Line
from scalelab.profiling.regions import Both, Region, compare
from scalelab.profiling.request import Expect
from scalelab.profiling.suspects import Judge, Suspect


@dataclass(frozen=True)
class Assessment:
    root: Region
    expectation: Expectation
    suspects: list[Suspect]


def assess(
    recordings: Both[Line], scale: Scale, expect: Expect, is_allowed: Callable[[str, int], bool]
) -> Assessment:
    root = compare(*recordings)
    expectation = infer_expectation(root, scale, expect)
    judge = Judge(root, scale, expectation, is_allowed)
    return Assessment(root, expectation, judge.suspects("work") + judge.suspects("time"))


def doubts(suspects: list[Suspect], timings: int) -> list[Suspect]:
    """The suspects that `timings` measurements leave open and that could head the findings."""
    sure = settled(suspects, timings)
    floor = max((s.region.time.large.total for s in sure), default=0)
    return [
        suspect
        for suspect in suspects
        if suspect not in sure
        and suspect.excess > floor
        and not any(are_related(suspect, other) for other in sure)
    ]


def settled(suspects: list[Suspect], timings: int) -> list[Suspect]:
    return [s for s in suspects if s.is_certain or (timings > 1 and s.is_confirmed)]


def are_related(first: Suspect, second: Suspect) -> bool:
    """Whether one holds the other. They may come from different measurements."""
    paths = first.region.path, second.region.path
    shorter = min(map(len, paths))
    return paths[0][:shorter] == paths[1][:shorter]


def size_shows(root: Region) -> bool:
    """Whether anything that was counted differs between the sizes by more than chance would."""

    def differ(small: float, large: float) -> bool:
        return abs(large - small) > 0.1 * small

    for region in root.walk():
        if differ(*region.runs) and max(region.runs) > 10:
            return True
        if differ(region.work.small.total, region.work.large.total):
            return True
        if region.runs == (1, 1) and any(differ(*map(max, o.shapes)) for o in region.operands()):
            return True
    return False

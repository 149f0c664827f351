"""Finds the deepest regions whose cost grows by more than is expected of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scalelab.profiling.expectation import Expectation, Scale
from scalelab.profiling.regions import MIN_REPEATS, Region

Measure = Literal["time", "work"]


class Bar(NamedTuple):
    """Growth beyond the expectation, as a power of the size, and how much it must amount to."""

    suspect: float
    confirmed: float
    certain: float
    least_growth: float
    least_excess: float
    least_share: float


# Caches make honest code up to twice as slow on four times the data, and a line that runs once
# cannot be averaged, so one timing of it is never certain. Counted work needs no such margin.
_BARS: dict[tuple[Measure, bool], Bar] = {
    ("time", True): Bar(0.36, 0.45, 0.66, 1.5, least_excess=15e6, least_share=0.03),
    ("time", False): Bar(0.58, 0.66, math.inf, 1.5, least_excess=50e6, least_share=0.15),
    ("work", True): Bar(0.25, 0.25, 0.25, 1.1, least_excess=100e3, least_share=0.03),
    ("work", False): Bar(0.5, 0.5, 0.5, 1.1, least_excess=1e6, least_share=0.15),
}
# An array grows only by being copied, so a line whose array keeps growing needs less proof.
_ARRAY_GROWS_BAR = Bar(0.18, 0.18, 0.45, 1.25, least_excess=15e6, least_share=0.03)
_LEAST_SHARE_OF_LOOP = 0.15
# Where cache misses are the likelier reason, a line must grow as the data does, in two timings.
# That is so for look-ups in hash tables, and for a slow line that is a small part of its loop.
_NEAR_LINEAR_BAR = Bar(0.7, 0.7, math.inf, 1.5, least_excess=30e6, least_share=0.02)
_HASH_TABLES = {"dict", "defaultdict", "Counter", "OrderedDict", "set", "frozenset"}
_SLOW_NS = 500_000
# A look-up in a larger table misses the cache, which costs less than this.
_CACHE_MISS_NS = 1_000


@dataclass(frozen=True)
class Suspect:
    region: Region
    measure: Measure
    is_repeated: bool
    bar: Bar
    power: float
    excess: float
    share: float

    @property
    def is_confirmed(self) -> bool:
        """Enough, once it has been measured more than once."""
        return self.power >= self.bar.confirmed

    @property
    def is_certain(self) -> bool:
        return self.power >= self.bar.certain


class _Search(NamedTuple):
    suspects: list[Suspect]
    # Growth inside the region that is honest or allowed, and is not held against what calls it.
    excused: float


@dataclass(frozen=True)
class Judge:
    root: Region
    scale: Scale
    expectation: Expectation
    is_allowed: Callable[[str, int], bool]

    def suspects(self, measure: Measure) -> list[Suspect]:
        libraries = sum(_own(region, measure) for region in self.root.spans("import"))
        whole = getattr(self.root, measure).large.total - libraries
        return self._search(self.root, measure, whole).suspects if whole > 0 else []

    def _search(self, region: Region, measure: Measure, whole: float) -> _Search:
        small, large = getattr(region, measure)
        growth = max(0.0, large.steady - small.steady)
        if region.kind != "span" and self.is_allowed(region.source.file, region.source.line):
            return _Search([], growth)
        inside = [self._search(child, measure, whole) for child in region.children]
        suspects = [suspect for search in inside for suspect in search.suspects]
        excused = sum(search.excused for search in inside)
        if region.is_span("import"):
            return _Search(suspects, excused + _own(region, measure))
        if measure == "time" and _is_all_counted(region):
            return _Search([], growth)
        own = self._judge(region, measure, whole, excused)
        if own and sum(suspect.excess for suspect in suspects) < 0.4 * own.excess:
            suspects = [own]  # spread over many lines, of which this is the narrowest holder
        is_step_work = region in self.expectation.constant_regions
        in_a_step = region.parent in self.expectation.constant_regions
        if in_a_step and not is_step_work and not self.scale.grows(region.runs):
            excused = growth
        return _Search(suspects, excused)

    def _judge(
        self, region: Region, measure: Measure, whole: float, excused: float
    ) -> Suspect | None:
        small, large = getattr(region, measure)
        if not (region.source.file and min(region.runs) and small.steady):
            return None
        must_be_flat = region in self.expectation.constant_regions
        more_runs = region.runs.large / region.runs.small
        expected = small.steady * max(more_runs, 1 if must_be_flat else self.scale.ratio)
        excess = large.steady - excused - expected
        growth = 1 + excess / expected
        is_repeated = must_be_flat or (
            min(region.runs) >= MIN_REPEATS and self.scale.grows(region.runs)
        )
        bar = _BARS[measure, is_repeated]
        if measure == "time" and is_repeated and _extends_an_array(region):
            bar = _ARRAY_GROWS_BAR
        elif measure == "time" and is_repeated and _only_hash_tables_grow(region):
            bar = _NEAR_LINEAR_BAR
        if growth < bar.least_growth:
            return None
        if measure == "time" and excess < _CACHE_MISS_NS * region.runs.large:
            return None
        loop = getattr(_outermost_loop(region), measure).large.total
        if excess < _LEAST_SHARE_OF_LOOP * loop:
            if measure == "work" or not is_repeated or excess < _SLOW_NS * region.runs.large:
                return None
            bar = _NEAR_LINEAR_BAR
        power = self.scale.power(growth)
        if must_be_flat and self.scale.power(more_runs) >= 0.3 and power < _NEAR_LINEAR_BAR.suspect:
            return None  # somewhat more executions, each somewhat larger, may be one pass in all
        if excess < max(bar.least_excess, bar.least_share * whole) or power < bar.suspect:
            return None
        return Suspect(region, measure, is_repeated, bar, power, excess, min(1.0, excess / whole))


def _extends_an_array(region: Region) -> bool:
    return any(operand.is_array and operand.grows_during_run for operand in region.operands())


def _only_hash_tables_grow(region: Region) -> bool:
    types = {operand.type for inside in region.walk() for operand in inside.operands()}
    return bool(types) and types <= _HASH_TABLES


def _own(region: Region, measure: Measure) -> float:
    inside = sum(getattr(child, measure).large.total for child in region.children)
    return max(0.0, float(getattr(region, measure).large.total - inside))


def _outermost_loop(region: Region) -> Region:
    repeated = [outer for outer in region.upwards() if outer.runs.large >= MIN_REPEATS]
    return (repeated[-1].parent or region) if repeated else region


def _is_all_counted(region: Region) -> bool:
    """These are nothing but operators, so their count outranks the clock."""
    is_pass = region.is_span("backward") or region.is_span("optimizer step")
    return is_pass and not region.children and region.work.large.total > 0

"""What the job should cost: which regions are steps, whose cost must not depend on the size.

Everything else may grow in proportion to the data.
"""

import math
from dataclasses import dataclass
from typing import Literal

from scalelab.profiling.regions import MIN_REPEATS, Both, Region
from scalelab.profiling.request import Expect

# Without a backward pass to mark the steps, a shorter loop is taken for folds, seeds or months.
_MIN_STEPS = 13
# A loop that goes through the data row by row is an epoch up to this many trips, and then a scan.
_MAX_EPOCHS = 50
# A loop that only tests or adds up each row, in this many lines with its header, is always a scan.
_MAX_SCAN_LINES = 3
# Work in under one step in five, such as validation, is an honest pass up to this many times.
_MAX_PASSES = 100
_BATCH_NS = 5_000


@dataclass(frozen=True)
class Scale:
    sizes: Both[int]

    @property
    def ratio(self) -> float:
        return self.sizes.large / self.sizes.small

    def power(self, growth: float) -> float:
        """The power of the size that this growth amounts to: 0 is flat and 1 is linear."""
        return math.log(max(growth, 1e-9), self.ratio)

    def grows(self, counts: Both[int]) -> bool:
        """Counts also drift by chance, as with early stopping, and that is not growth."""
        return self.power(counts.large / max(1, counts.small)) >= 0.5


@dataclass(frozen=True)
class Expectation:
    growth: Literal["constant", "linear"]
    inferred: bool
    step_region: Region | None
    constant_regions: frozenset[Region]


def infer_expectation(root: Region, scale: Scale, asked: Expect) -> Expectation:
    passes = root.spans("backward")
    training = max(passes, key=lambda region: region.runs.large, default=None)
    if training and training.runs.large < MIN_REPEATS:
        training = None
    fixed_loops = _fixed_step_loops(root, scale, training, asked)
    noticeable = [r for r in fixed_loops if _is_noticeable(r, root)]
    growing = [r for r in root.walk() if r.kind == "trip" and scale.grows(r.runs)]
    candidates = [training] if training else noticeable or growing
    step = max(candidates, key=lambda region: region.time.large.total, default=None)
    steps_grow = step is None or scale.grows(step.runs)
    growth = asked if asked != "auto" else "linear" if steps_grow else "constant"

    constant: set[Region] = set()
    if asked != "linear" and not (asked == "auto" and training and steps_grow):
        for loop, steps in fixed_loops.items():
            constant |= {r for r in loop.walk() if _is_part_of_a_step(r, steps, scale, asked)}
    if asked == "constant" and step and steps_grow:
        constant.add(next(r for r in step.upwards() if not scale.grows(r.runs)))
    return Expectation(growth, asked == "auto", step, frozenset(constant))


def _fixed_step_loops(
    root: Region, scale: Scale, training: Region | None, asked: Expect
) -> dict[Region, int]:
    """Each region that is repeated a fixed number of times as steps, with the number of steps."""
    around_training = {outer for region in root.spans("backward") for outer in region.upwards()}
    loops = {}
    for region in root.walk():
        if region.is_span("import"):
            continue
        if region.repeats < 2 or not _runs_a_fixed_number_of_times(region, scale):
            continue
        if training and region.parent in around_training:
            if not _is_occasional(region, training.runs.large):
                loops[region] = training.runs.large
        elif asked == "constant" or _looks_like_steps(region, scale):
            loops[region] = region.runs.large
    if asked == "constant":
        return loops
    steps = [loop for loop in loops if loop.parent in around_training]
    later = [training] if training else list(loops)
    return {
        loop: count
        for loop, count in loops.items()
        if any(outer in steps for outer in loop.upwards())
        or not any(_prepares_for(loop, other, root) for other in later)
    }


def _runs_a_fixed_number_of_times(region: Region, scale: Scale) -> bool:
    return min(region.runs) >= MIN_REPEATS and not scale.grows(region.runs)


def _prepares_for(early: Region, late: Region, root: Region) -> bool:
    """A short loop ahead of the real steps is set-up, such as an index built class by class."""
    if early.runs.large > _MAX_PASSES or late.path <= early.path or early in late.upwards():
        return False
    is_longer = late.runs.large > early.runs.large and _is_noticeable(late, root)
    return is_longer or late.is_span("backward")


def _is_noticeable(region: Region, root: Region) -> bool:
    return region.time.large.total > 0.03 * root.time.large.total


def _is_part_of_a_step(region: Region, steps: int, scale: Scale, asked: Expect) -> bool:
    if not _runs_a_fixed_number_of_times(region, scale):
        return False
    if asked == "constant":
        return True
    return not _is_occasional(region, steps) and not _handles_its_share(region, scale)


def _is_occasional(region: Region, steps: int) -> bool:
    return region.runs.large < min(steps / 5, _MAX_PASSES)


def _looks_like_steps(loop: Region, scale: Scale) -> bool:
    inner = [r for r in loop.walk() if r.kind == "trip" and r is not loop]
    takes_a_batch = any(r.repeats >= 16 and not scale.grows(r.runs) for r in inner)
    over_the_data = [r for r in inner if scale.grows(r.runs) and r.source.loop_end]
    if any(_goes_by_batches(trip, scale) for trip in over_the_data):
        return False
    learns_by_row = any(_lines_per_trip(trip) > _MAX_SCAN_LINES for trip in over_the_data)
    if learns_by_row and loop.repeats <= _MAX_EPOCHS and not takes_a_batch:
        return False
    is_long = loop.repeats >= _MIN_STEPS or loop.runs.large > _MAX_PASSES
    return is_long and not _goes_by_columns(loop)


def _lines_per_trip(trip: Region) -> int:
    return round(sum(r.runs.large for r in trip.walk() if r.kind == "line") / trip.runs.large)


def _goes_by_batches(trip: Region, scale: Scale) -> bool:
    is_heavy = trip.time.large.total / trip.runs.large >= _BATCH_NS
    return is_heavy and trip.repeats <= scale.sizes.large / 4


def _goes_by_columns(loop: Region) -> bool:
    """One trip a column of a table is one pass over the table in all."""
    for region in (loop.parent or loop).walk():
        for operand in region.operands():
            columns = operand.shapes.large[1:2]
            # A frame's columns are of several kinds, so a loop may take only some of them.
            if columns and operand.type == "DataFrame" and loop.repeats <= columns[0]:
                return True
            if columns == [loop.repeats]:
                return True
    return False


def _handles_its_share(region: Region, scale: Scale) -> bool:
    """Whether each execution sees only its own part of the data, as with shards or groups."""
    lengths = [
        large
        for inside in region.walk()
        for operand in inside.operands()
        for small, large in zip(*operand.shapes, strict=False)
        if large > small
    ]
    return bool(lengths) and 0.3 <= max(lengths) * region.runs.large / scale.sizes.large <= 3

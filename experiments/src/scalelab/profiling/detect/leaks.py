"""Whether memory keeps rising with the steps of one run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from operator import attrgetter
from statistics import mean, median
from typing import Literal

from scalelab.profiling.detect.constants import (
    CARRIES,
    LATE_START,
    LEAK_BYTES,
    MEMORY_STRETCHES,
    SMALL_PROCESS_BYTES,
    STEADY,
    STILL_RISING,
    WARM_UP,
)
from scalelab.profiling.detect.stretches import stretches_of
from scalelab.profiling.recorder.recording import Bucket, Holder, Timeline

Memory = Literal["cuda", "heap", "resident"]
_READINGS: dict[Memory, Callable[[Bucket], int]] = {
    "cuda": attrgetter("cuda"),
    "heap": attrgetter("heap"),
    "resident": attrgetter("memory"),
}


@dataclass
class Leak:
    memory: Memory
    bytes_per_step: float
    held: int
    growth: float
    """The rise so far, as a multiple of what the process held before it."""
    is_fading: bool = False
    """Whether the late steps add much less than the early ones did."""
    has_paused: bool = False
    """Whether the last steps added next to nothing."""


class _Floor:
    """The lowest reading of each stretch, and how it rises."""

    def __init__(self, stretches: list[list[Bucket]], read: Callable[[Bucket], int]) -> None:
        self.lowest = [min(stretch, key=read) for stretch in stretches]
        self.levels = [*map(read, self.lowest)]
        self.rise = self.levels[-1] - self.levels[0]
        self.increases = [later - earlier for earlier, later in pairwise(self.levels)]
        apart = [later.last_step - earlier.last_step for earlier, later in pairwise(self.lowest)]
        self.steps = sum(apart)
        self.rates = [increase / n for increase, n in zip(self.increases, apart, strict=True)]
        self.last_stretch_from = stretches[-1][0].last_step
        last, half = [*map(read, stretches[-1])], len(stretches[-1]) // 2
        self.latest = 2 * (min(last[half:]) - min(last[:half])) if half else self.increases[-1]
        """The increase within the last stretch."""

    @property
    def has_risen(self) -> bool:
        """A saw-tooth comes back to where it began."""
        later = self.levels[len(self.levels) // 2 :]
        return self.rise >= LEAK_BYTES and min(later) > self.levels[0]

    def steady_rate(self) -> float:
        """0 unless it also rises within the last stretch: a buffer may have filled just then."""
        steady = [increase >= STEADY * mean(self.increases) for increase in self.increases]
        goes_on = steady[-1] and (self.latest > 0 or not steady[-2])
        # The median leaves out a single jump, such as a census's own memory.
        return median(self.rates) if goes_on and sum(steady) >= len(steady) - 1 else 0

    def weighed_rate(self, holders: Sequence[Holder]) -> float:
        """Containers that are still being fed, and weigh as much, settle a ragged rise."""
        fed = (h for h in holders if h.kind == "container" and h.step > self.last_stretch_from)
        weight = self.steps * sum(holder.bytes_per_step for holder in fed)
        is_explained = weight >= LEAK_BYTES and math.isclose(weight, self.rise, rel_tol=CARRIES)
        has_fallen = min(self.increases) < -mean(self.increases)
        return weight / self.steps if is_explained and not has_fallen else 0


def find_leak(timeline: Timeline, holders: Sequence[Holder] = ()) -> Leak | None:
    """Over the whole run or else, for one that begins with a later phase, over its end."""
    buckets = timeline.buckets
    for skipped, (memory, read) in product((WARM_UP, LATE_START), _READINGS.items()):
        if not (stretches := stretches_of(buckets, MEMORY_STRETCHES, skipped)):
            return None
        floor = _Floor(stretches, read)
        if skipped == WARM_UP:
            rate = floor.steady_rate() or floor.weighed_rate(holders)
        else:  # not the last ramp of a saw-tooth, nor the allocator's doing
            earlier = buckets[: buckets.index(stretches[0][0])]
            is_new = floor.levels[-1] - max(map(read, earlier), default=0) >= LEAK_BYTES
            rate = floor.steady_rate() if is_new and memory != "resident" else 0
        if rate and floor.has_risen:
            return _leak(memory, rate, floor, buckets[-1])
    return None


def _leak(memory: Memory, rate: float, floor: _Floor, last: Bucket) -> Leak:
    held = _READINGS["cuda" if memory == "cuda" else "resident"]
    return Leak(
        memory,
        # The mean evens out a buffer that grows in ever larger chunks.
        min(rate, floor.rise / floor.steps),
        held(last),
        growth=floor.rise / max(SMALL_PROCESS_BYTES, held(floor.lowest[0])),
        is_fading=mean(floor.rates[-2:]) < STILL_RISING * median(floor.rates[:-2]),
        has_paused=floor.latest < STEADY * mean(floor.increases),
    )

"""Whether the steps so far give reason to look for a holder. The verdict comes later."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Literal

from ..recording import Bucket

_LEAST_BUCKETS = 6
_MEMORY_RISE, _TIME_RISE, _LEVEL = 1 << 20, 1.3, 1.1
# It is asked again after each bucket, and of each line, so chance needs a wide berth.
_STANDARD_ERRORS, _SHARE_GAINED = 4, 0.1
# A leak first fills what the allocator has free, and shows only in the heap meanwhile.
_MEMORIES = (attrgetter("memory"), attrgetter("heap"), attrgetter("cuda"))

Hint = Literal["clear", "faint"] | None
LinesOf = Callable[[int], Iterable[Hashable]]
"""The user's lines that a stack, given by its index, lies under: a gain may be spread below one."""


def hint_of_growth(buckets: list[Bucket], lines_of: LinesOf) -> Hint:
    """It is faint if a busy machine could explain it: that slows every line alike, and some code
    more than the yardstick."""
    if len(buckets) < _LEAST_BUCKETS:
        return None
    _, middle, last = _thirds(buckets)
    if any(min(map(read, last)) - min(map(read, middle)) > _MEMORY_RISE for read in _MEMORIES):
        return "clear"
    if len(buckets := [bucket for bucket in buckets if not bucket.is_slowed]) < _LEAST_BUCKETS:
        return None
    parts = _thirds(buckets)
    took = [min(bucket.wall / bucket.steps for bucket in part) for part in parts]
    # The first steps are slow in any script.
    if took[2] <= _TIME_RISE * min(took[:2]) or took[2] <= took[1]:
        return None
    early = [b for b in buckets if b.last_step <= buckets[-1].last_step / 4] or buckets[:1]
    was, now = _cpu_a_step(early), _cpu_a_step(parts[2])
    if now > 2 * was or _has_a_line_gained(parts[0], parts[2], lines_of):
        return "clear"
    return "faint" if now > _TIME_RISE * was else None


def is_rise_unexplained(buckets: list[Bucket], held_a_step: float) -> bool:
    """Whether the heap rises as a leak does, and by over twice what has been found to hold it."""
    if len(buckets) < _LEAST_BUCKETS:
        return False
    early, middle, late = (min(part, key=attrgetter("heap")) for part in _thirds(buckets))
    rise, steps = late.heap - middle.heap, late.last_step - middle.last_step
    return min(rise, middle.heap - early.heap) > 2 * _MEMORY_RISE and rise > 2 * held_a_step * steps


def are_steps_level(buckets: list[Bucket]) -> bool:
    """Whether the latest third of the steps took about as long as the first, or less."""
    if len(buckets := [bucket for bucket in buckets if not bucket.is_slowed]) < _LEAST_BUCKETS:
        return False
    early, _, late = _thirds(buckets)
    return _cpu_a_step(late) <= _LEVEL * _cpu_a_step(early)


def _thirds(buckets: list[Bucket]) -> tuple[list[Bucket], ...]:
    third = len(buckets) // 3
    return buckets[:third], buckets[third:-third], buckets[-third:]


def _cpu_a_step(buckets: list[Bucket]) -> float:
    """The median, in yardsticks, which a busy machine does not change."""
    costs = sorted(
        sum(cpu for cpu, _, _ in bucket.stacks.values()) / bucket.steps / bucket.yardstick
        for bucket in buckets
        if bucket.yardstick
    )
    return costs[len(costs) // 2] if costs else 0.0


def _has_a_line_gained(early: list[Bucket], late: list[Bucket], lines_of: LinesOf) -> bool:
    before, after = _shares(early, lines_of), _shares(late, lines_of)
    for line, shares in after.items():
        (was, doubt), (now, later_doubt) = _mean(before[line], len(early)), _mean(shares, len(late))
        if now - was > max(_SHARE_GAINED, _STANDARD_ERRORS * (doubt + later_doubt) ** 0.5):
            return True
    return False


def _shares(buckets: list[Bucket], lines_of: LinesOf) -> dict[Hashable, list[float]]:
    """Each line's share of each bucket that it is in."""
    shares = defaultdict(list)
    for bucket in buckets:
        by_line: dict[Hashable, float] = defaultdict(float)
        for index, (cpu, _, _) in bucket.stacks.items():
            for line in lines_of(index):
                by_line[line] += cpu
        total = sum(cpu for cpu, _, _ in bucket.stacks.values())
        for line, cpu in by_line.items() if total else ():
            shares[line].append(cpu / total)
    return shares


def _mean(shares: list[float], count: int) -> tuple[float, float]:
    """With its variance. Those of the `count` that are missing are 0."""
    mean = sum(shares) / count
    return mean, max(0.0, sum(share**2 for share in shares) / count - mean**2) / (count - 1)

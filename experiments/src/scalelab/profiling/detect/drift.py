"""Whether memory or time keeps rising with the steps of one run.

The steps are cut into stretches. A rise counts only if it goes on from each stretch to the next,
which warm-up, one change of phase, a saw-tooth and a buffer that fills up do not.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import correlation, mean, median
from typing import Literal

from scalelab.profiling.detect.constants import (
    CARRIES,
    IN_ORDER,
    LEAK_BYTES,
    MEMORY_STRETCHES,
    PARTS,
    SLOWDOWN,
    SMALL_PROCESS_BYTES,
    STEADY,
    STILL_RISING,
    TIME_STRETCHES,
    WARM_UP,
)
from scalelab.profiling.detect.pace import speeds
from scalelab.profiling.model.tree import Amount, Node, Paths
from scalelab.profiling.recorder.recording import BACKWARD, Bucket, Holder, Process, Timeline


@dataclass
class Leak:
    memory: Literal["heap", "resident", "cuda"]
    bytes_per_step: float
    held: int
    growth: float
    """The rise so far, as a multiple of what the process held before it."""
    is_fading: bool = False
    """Whether the late steps add much less than the early ones did."""
    has_paused: bool = False
    """Whether the last steps added next to nothing."""


@dataclass
class Slowdown:
    """The nodes have each stretch's seconds a step."""

    nodes: list[Node]
    root: Node
    faint: list[Node] = field(default_factory=list)
    """Those whose rise a busy machine could explain. Each counts only if something feeds it."""

    def rise(self, node: Node) -> float:
        parts = in_parts(node)
        return parts[-1] - parts[0]


def main_timeline(process: Process) -> Timeline | None:
    """Training if there is any. Otherwise the last long loop: earlier ones were its set-up."""
    timelines = sorted(process.timelines, key=lambda timeline: timeline.ends_at)
    lengths = [timeline.seconds for timeline in timelines]
    training = [timeline for timeline in timelines if process.sites[timeline.site] == BACKWARD]
    long = [t for t, length in zip(timelines, lengths, strict=True) if length >= max(lengths) / 10]
    return next(reversed(training or long), None)


def find_leak(timeline: Timeline, holders: Sequence[Holder] = ()) -> Leak | None:
    stretches = _stretches(timeline.buckets, MEMORY_STRETCHES)
    readings: dict[Literal["heap", "resident", "cuda"], Callable[[Bucket], int]] = {
        "cuda": lambda bucket: bucket.cuda,
        "heap": lambda bucket: bucket.heap,
        "resident": lambda bucket: bucket.memory,
    }
    for memory, read in readings.items() if stretches else ():
        lowest = [min(stretch, key=read) for stretch in stretches]
        rise, steps = read(lowest[-1]) - read(lowest[0]), lowest[-1].last_step - lowest[0].last_step
        is_back_at_the_start = min(map(read, lowest[MEMORY_STRETCHES // 2 :])) <= read(lowest[0])
        if rise < LEAK_BYTES or is_back_at_the_start:
            continue
        increases = [read(later) - read(earlier) for earlier, later in pairwise(lowest)]
        apart = [later.last_step - earlier.last_step for earlier, later in pairwise(lowest)]
        rates = [increase / n for increase, n in zip(increases, apart, strict=True)]
        last, half = [*map(read, stretches[-1])], len(stretches[-1]) // 2
        latest = 2 * (min(last[half:]) - min(last[:half])) if half else increases[-1]
        if _goes_on(increases, latest):
            # The median leaves out a single jump, such as a census's own memory, and the mean
            # evens out a buffer that grows in ever larger chunks.
            rate = min(median(rates), rise / steps)
        else:
            # What was weighed, and is still being fed, settles a floor that is too ragged to tell.
            late = stretches[-1][0].last_step
            rate = sum(h.bytes_per_step for h in holders if h.kind == "container" and h.step > late)
            is_explained = rate * steps >= LEAK_BYTES and math.isclose(
                rate * steps, rise, rel_tol=CARRIES
            )
            if not is_explained or min(increases) < -mean(increases):
                continue
            rate = min(rate, rise / steps)
        before, held = (
            bucket.cuda if memory == "cuda" else bucket.memory
            for bucket in (lowest[0], timeline.buckets[-1])
        )
        is_fading = mean(rates[-2:]) < STILL_RISING * median(rates[:-2])
        growth, has_paused = (
            rise / max(SMALL_PROCESS_BYTES, before),
            latest < STEADY * mean(increases),
        )
        return Leak(memory, rate, held, growth, is_fading, has_paused)
    return None


def _goes_on(increases: list[int], latest: int) -> bool:
    """The floor must also rise within the last stretch, or the buffer filled up just then."""
    steady = [increase >= STEADY * mean(increases) for increase in increases]
    return steady[-1] and (latest > 0 or not steady[-2]) and sum(steady) >= len(steady) - 1


def find_slowdown(process: Process, timeline: Timeline, paths: Paths) -> Slowdown | None:
    buckets = [bucket for bucket in timeline.buckets if not bucket.is_slowed]
    root = Node.root(TIME_STRETCHES)
    stretches, speed = _stretches(buckets, TIME_STRETCHES), speeds(buckets)
    for column, stretch in enumerate(stretches):
        steps = sum(bucket.steps for bucket in stretch)
        for bucket in stretch:
            scale = speed[bucket.last_step] / steps
            for index, (cpu, _, _) in bucket.stacks.items():
                root.add(paths.of(process, process.stacks[index]), column, Amount(cpu * scale))
    slowdown = Slowdown([], root)
    # A step that mostly waits has too little CPU time for that to be its measure.
    late_wall = min((b.wall / b.steps for b in buckets[-TIME_STRETCHES:]), default=0)
    least = SLOWDOWN * max(in_parts(root)[-1], late_wall / 2)

    def visit(node: Node) -> bool:
        # Among a library's many lines, one would seem to rise by chance.
        if not any(each.key.is_users for each in node.walk()):
            return False
        if max(slowdown.rise(node), _rise(_beside_the_rest(node, root))) < least:
            return False
        if sum(map(visit, node.children.values())):
            return True
        if has_risen := node.key.is_users and _has_slowed(node, root, least):
            slowdown.nodes.append(node)
        elif node.key.kind == "statement" and _rises_faintly(node, root, least):
            slowdown.faint.append(node)
        return has_risen

    if stretches:
        for node in root.children.values():
            visit(node)
    slowdown.nodes.sort(key=slowdown.rise, reverse=True)
    return slowdown if slowdown.nodes or slowdown.faint else None


def in_parts(node: Node) -> list[float]:
    return _medians([amount.value for amount in node.amounts])


def _has_slowed(node: Node, root: Node, least: float) -> bool:
    """By the clock, or against the rest of the step, which a busy machine slows just as much.

    The other of the two must agree that it has risen. Only a step that has no rest, or whose rest
    slows as well, rests on the clock alone, and must then have doubled.
    """
    clocked, beside = [amount.value for amount in node.amounts], _beside_the_rest(node, root)
    has_doubled = _medians(clocked)[-1] > 2 * _medians(clocked)[0]
    sums, size = [*map(sum, zip(clocked, beside, strict=True))], len(clocked) // PARTS
    both = [mean(sums[start : start + size]) for start in range(0, len(sums), size)]
    if both[-1] - both[-2] < STILL_RISING * (both[-1] - both[0]) / (PARTS - 1):
        return False
    if _is_steady(clocked) and _rise(clocked) >= least:
        return has_doubled or _rise(beside) >= least
    return _is_steady(beside) and _rise(beside) >= least and _rise(clocked) >= least / 2


def _rises_faintly(node: Node, root: Node, least: float) -> bool:
    """By either measure alone: a machine that gets faster hides a rise from the clock."""
    clocked = [amount.value for amount in node.amounts]
    return any(_goes_up(values, least) for values in (clocked, _beside_the_rest(node, root)))


def _goes_up(values: list[float], least: float) -> bool:
    first, second, third, last = _medians(values)
    return (
        last - first >= least
        and last > (1 + 2 * SLOWDOWN) * first
        and min(third - first, last - second) >= least / 2
        and not _is_one_jump(values)
    )


def _beside_the_rest(node: Node, root: Node) -> list[float]:
    """Its time, had the rest of the step always taken equally long."""
    rests = [whole.value - own.value for whole, own in zip(root.amounts, node.amounts, strict=True)]
    if min(rests) <= 0 or sum(rests) < SLOWDOWN / 2 * sum(amount.value for amount in root.amounts):
        return [0.0] * len(rests)
    return [own.value * median(rests) / rest for own, rest in zip(node.amounts, rests, strict=True)]


def _is_steady(values: list[float]) -> bool:
    """By equal amounts or, as when it gets ever steeper, by equal factors."""
    return _is_even(values) or (min(values) > 0 and _is_even([*map(math.log, values)]))


def _is_even(values: list[float]) -> bool:
    increases = [later - earlier for earlier, later in pairwise(_medians(values))]
    in_order = mean(earlier < later for earlier, later in combinations(values, 2))
    has_no_pause = min(increases) >= STEADY * mean(increases)
    return has_no_pause and in_order >= IN_ORDER and not _is_one_jump(values)


def _is_one_jump(values: list[float]) -> bool:
    """Whether two levels fit better than a line: few samples can blur a change of phase."""
    places = range(len(values))
    jumps = ([float(at >= start) for at in places] for start in places[1:])
    return max(correlation(jump, values) for jump in jumps) > correlation(places, values)


def _rise(values: list[float]) -> float:
    return _medians(values)[-1] - _medians(values)[0]


def _medians(values: list[float]) -> list[float]:
    size = len(values) // PARTS
    return [median(values[start : start + size]) for start in range(0, len(values), size)]


def _stretches(buckets: Sequence[Bucket], count: int) -> list[list[Bucket]]:
    """Of about equally many steps, after the warm-up. Empty if there are too few buckets."""
    kept = [bucket for bucket in buckets if bucket.last_step > WARM_UP * buckets[-1].last_step]
    if len(kept) < count:
        return []
    stretches, start = [], 0
    first, last = kept[0].last_step - kept[0].steps, kept[-1].last_step
    for number in range(1, count + 1):
        reached = sum(
            bucket.last_step <= first + (last - first) * number / count for bucket in kept
        )
        end = min(max(reached, start + 1), len(kept) - (count - number))
        stretches.append(kept[start:end])
        start = end
    return stretches

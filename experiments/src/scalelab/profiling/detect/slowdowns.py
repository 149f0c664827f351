"""Whether a statement keeps getting slower with the steps of one run."""

import math
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import correlation, mean, median

from scalelab.profiling.detect.constants import (
    IN_ORDER,
    PARTS,
    SLOWDOWN,
    STEADY,
    STILL_RISING,
    TIME_STRETCHES,
)
from scalelab.profiling.detect.pace import speeds
from scalelab.profiling.detect.stretches import stretches_of
from scalelab.profiling.model.tree import Amount, Node, Paths
from scalelab.profiling.recorder.recording import Process, Timeline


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


def find_slowdown(
    process: Process, timeline: Timeline, paths: Paths, trips_a_step: float = 1
) -> Slowdown | None:
    buckets = [bucket for bucket in timeline.buckets if not bucket.is_slowed]
    root = Node.root(TIME_STRETCHES)
    stretches, speed = stretches_of(buckets, TIME_STRETCHES), speeds(buckets)
    for column, stretch in enumerate(stretches):
        steps = sum(bucket.steps for bucket in stretch)
        for bucket in stretch:
            scale = speed[bucket.last_step] * trips_a_step / steps
            for index, (cpu, _, _) in bucket.stacks.items():
                root.add(paths.of(process, process.stacks[index]), column, Amount(cpu * scale))
    slowdown = Slowdown([], root)
    # A step that mostly waits has too little CPU time for that to be its measure.
    late_wall = trips_a_step * min((b.wall / b.steps for b in buckets[-TIME_STRETCHES:]), default=0)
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

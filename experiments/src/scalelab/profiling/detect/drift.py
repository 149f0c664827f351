"""Whether memory or time keeps rising with the steps of one run.

The steps are cut into stretches. A rise counts only if it goes on from each stretch to the next,
which warm-up, one change of phase, a saw-tooth and a buffer that fills up do not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import mean, median
from typing import Literal

from scalelab.profiling.detect.constants import LEAK_BYTES, LEAK_BYTES_A_STEP, SLOWDOWN
from scalelab.profiling.model.tree import Amount, Node, Paths
from scalelab.profiling.recorder.recording import BACKWARD, Bucket, Process, Timeline

_MEMORY_STRETCHES, _TIME_STRETCHES, _PARTS = 6, 12, 4
_WARM_UP = 0.1
# In a steady rise, each increase is at least this much of their mean, and this share of all pairs
# of stretches is in order. One change of phase orders three quarters of them.
_STEADY, _IN_ORDER = 0.25, 0.85


@dataclass
class Leak:
    memory: Literal["heap", "resident", "cuda"]
    bytes_per_step: float
    held: int


@dataclass
class Slowdown:
    """The nodes have each stretch's seconds a step."""

    nodes: list[Node]
    root: Node

    def rise(self, node: Node) -> float:
        parts = in_parts(node)
        return parts[-1] - parts[0]


def main_timeline(process: Process) -> Timeline | None:
    """Training if there is any. Otherwise the last long loop: earlier ones were its set-up."""
    timelines = sorted(process.timelines, key=lambda timeline: timeline.ends_at)
    lengths = [sum(bucket.wall for bucket in timeline.buckets) for timeline in timelines]
    training = [timeline for timeline in timelines if process.sites[timeline.site] == BACKWARD]
    long = [t for t, length in zip(timelines, lengths, strict=True) if length >= max(lengths) / 10]
    return next(reversed(training or long), None)


def find_leak(timeline: Timeline) -> Leak | None:
    stretches = _stretches(timeline.buckets, _MEMORY_STRETCHES)
    readings: dict[Literal["heap", "resident", "cuda"], Callable[[Bucket], int]] = {
        "cuda": lambda bucket: bucket.cuda,
        "heap": lambda bucket: bucket.heap,
        "resident": lambda bucket: bucket.memory,
    }
    for memory, read in readings.items() if stretches else ():
        lowest = [min(stretch, key=read) for stretch in stretches]
        rise, steps = read(lowest[-1]) - read(lowest[0]), lowest[-1].last_step - lowest[0].last_step
        increases = [read(later) - read(earlier) for earlier, later in pairwise(lowest)]
        steady = [increase >= _STEADY * mean(increases) for increase in increases]
        # The floor must also rise within the last stretch, or the buffer filled up just then.
        half = len(last := stretches[-1]) // 2
        goes_on = (
            not half or min(map(read, last[half:])) > min(map(read, last[:half])) or not steady[-2]
        )
        is_large = rise >= max(LEAK_BYTES, LEAK_BYTES_A_STEP * steps)
        if is_large and steady[-1] and goes_on and sum(steady) >= len(steady) - 1:
            latest = timeline.buckets[-1]
            return Leak(memory, rise / steps, latest.cuda if memory == "cuda" else latest.memory)
    return None


def find_slowdown(process: Process, timeline: Timeline, paths: Paths) -> Slowdown | None:
    buckets = [bucket for bucket in timeline.buckets if not bucket.is_slowed]
    root = Node.root(_TIME_STRETCHES)
    stretches = _stretches(buckets, _TIME_STRETCHES)
    usual_pace = median(bucket.pace for bucket in buckets) if buckets else 0
    for column, stretch in enumerate(stretches):
        pace = median(bucket.pace for bucket in stretch)
        scale = (usual_pace / pace if pace else 1) / sum(bucket.steps for bucket in stretch)
        for bucket in stretch:
            for index, (cpu, _, _) in bucket.stacks.items():
                root.add(paths.of(process, process.stacks[index]), column, Amount(cpu * scale))
    if not stretches:
        return None
    slowdown, parts = Slowdown([], root), in_parts(root)
    least = SLOWDOWN * parts[-1]
    if slowdown.rise(root) < least:
        return None

    def visit(node: Node) -> bool:
        if slowdown.rise(node) < least:
            return False
        if sum(map(visit, node.children.values())):
            return True
        if has_risen := node is not root and _rises_steadily(node):
            slowdown.nodes.append(node)
        return has_risen

    visit(root)
    slowdown.nodes.sort(key=slowdown.rise, reverse=True)
    # A machine that slows down slows every statement alike, and leaves their shares as they were.
    slowdown.nodes[:] = [node for node in slowdown.nodes if _outpaces_the_rest(node, root)]
    return slowdown if slowdown.nodes else None


def in_parts(node: Node) -> list[float]:
    size = len(node.amounts) // _PARTS
    values = [amount.value for amount in node.amounts]
    return [median(values[start : start + size]) for start in range(0, len(values), size)]


def _rises_steadily(node: Node) -> bool:
    increases = [later - earlier for earlier, later in pairwise(in_parts(node))]
    pairs = [earlier.value < later.value for earlier, later in combinations(node.amounts, 2)]
    return min(increases) >= _STEADY * mean(increases) and mean(pairs) >= _IN_ORDER


def _outpaces_the_rest(node: Node, root: Node) -> bool:
    own, whole = in_parts(node), in_parts(root)
    has_doubled = own[-1] > 2 * own[0]
    rest = whole[0] - own[0], whole[-1] - own[-1]
    return has_doubled or own[-1] * rest[0] > (1 + 2 * SLOWDOWN) * own[0] * rest[1] > 0


def _stretches(buckets: Sequence[Bucket], count: int) -> list[list[Bucket]]:
    """Of about equally many steps, after the warm-up. Empty if there are too few buckets."""
    kept = [bucket for bucket in buckets if bucket.last_step > _WARM_UP * buckets[-1].last_step]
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

"""Which work belongs to a step, and so must cost the same at any size. The rest may be linear."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from scalelab.profiling.judge.lines import is_backward
from scalelab.profiling.judge.sizes.comparison import MARGIN, SHARE_OF_RUN, Comparison
from scalelab.profiling.judge.sizes.excuses import Loop, excuse
from scalelab.profiling.model.recording import Both, Measurement
from scalelab.profiling.model.tree import Key, Paths
from scalelab.profiling.recorder.recording import BACKWARD, TRIP_BITS, Pick, Process, Site, Stack
from scalelab.profiling.recorder.steps.election import LEAST_STEPS
from scalelab.profiling.request import Expect

RAREST_WORK, COMMON_WORK = 1 / 25, 1 / 5
"""Work in a smaller share of the steps than the first, such as validation, is no part of a step.
Nor is work that happens only a few times, unless it is in the second share of them."""
LEAST_REPEATS = 3
"""The first trip is set-up, and it takes two more to see that something repeats."""

FULL_BATCH = "every row enters the loss of each step, so this is full-batch training"


@dataclass
class FixedLoops:
    """Those that run equally often at both sizes: the `sites` of steps, and the `excused` ones."""

    sites: set[Site] = field(default_factory=set)
    excused: dict[Site, str] = field(default_factory=dict)
    rare: set[tuple[Site, tuple[Key, ...]]] = field(default_factory=set)

    def governing(self, process: Process, stack: Stack, path: tuple[Key, ...]) -> Site | None:
        for site in (process.sites[index] for index in stack.within):
            if site in self.sites and not self.is_rare(site, path):
                return site
        return None

    def is_rare(self, site: Site, path: tuple[Key, ...]) -> bool:
        return bool(self.rare) and any(
            (site, path[:n]) in self.rare for n in range(1, len(path) + 1)
        )


def stacks_of(runs: list[Measurement]) -> Iterator[tuple[Measurement, Process, Stack]]:
    for run in runs:
        for process in run.processes:
            yield from ((run, process, stack) for stack in process.stacks)


def find_steps(
    comparison: Comparison, paths: Paths, expect: Expect, is_full_batch: bool
) -> FixedLoops:
    steps = FixedLoops()
    if expect == "linear":
        return steps
    reached: dict[Site, set[Key]] = defaultdict(set)
    in_training: set[Site] = set()
    in_workers: set[Site] = set()
    for _, process, stack in stacks_of(comparison.runs.large):
        sites = [process.sites[index] for index in stack.within]
        in_training.update(sites if BACKWARD in sites else ())
        in_workers.update(() if process.is_main else sites)
        for site in sites:
            reached[site].update(key for key in paths.of(process, stack) if key.kind == "statement")
    trains = comparison.count(BACKWARD).large >= LEAST_REPEATS
    for site, keys in reached.items():
        small, large = comparison.count(site)
        is_cut_short = site == BACKWARD and comparison.first.large.ending != "finished"
        is_fixed = comparison.exponent(small, large) < MARGIN / 2 or is_cut_short
        if (
            min(small, large) < LEAST_REPEATS
            or not is_fixed
            or (site != BACKWARD and site in in_training)
        ):
            continue
        if expect == "constant":
            reason = None
        elif site == BACKWARD:
            reason = FULL_BATCH if is_full_batch else None
        elif trains and site not in in_workers:
            reason = "it runs outside the training steps"
        else:
            statements = [comparison.sources.statement(key.file, key.line) for key in keys]
            reason = excuse(Loop(site, statements, comparison))
        if reason:
            steps.excused[site] = reason
        else:
            steps.sites.add(site)
    steps.rare = _rare_work(comparison, paths, steps.sites)
    return steps


def _rare_work(
    comparison: Comparison, paths: Paths, sites: set[Site]
) -> set[tuple[Site, tuple[Key, ...]]]:
    trips: dict[tuple[Site, tuple[Key, ...]], int] = defaultdict(int)
    seconds: dict[tuple[Site, tuple[Key, ...]], float] = defaultdict(float)
    for _, process, stack in stacks_of(comparison.runs.large):
        for index, seen_in in zip(stack.within, stack.trips, strict=True):
            if (site := process.sites[index]) in sites and (stack.samples or stack.bytes):
                path, bits = paths.of(process, stack), int(seen_in, 16)
                # A step may have many passes, and a thread is sampled too seldom to tell.
                is_pass = site == BACKWARD and any(is_backward(key.file) for key in path)
                bits = 2**TRIP_BITS - 1 if is_pass or not stack.is_main_thread else bits
                for length in range(1, len(path) + 1):
                    trips[site, path[:length]] |= bits
                    seconds[site, path[:length]] += math.inf if stack.bytes else stack.cpu
    # Work that takes less than two samples is missed in some trips, and so only seems rare.
    resolution = 2 * comparison.first.large.main.interval * len(comparison.runs.large)
    rare = set()
    for (site, path), bits in trips.items():
        total = min(comparison.count(site).large, TRIP_BITS)
        least = max(min(LEAST_STEPS, total * COMMON_WORK), total * RAREST_WORK)
        if bits.bit_count() < least and seconds[site, path] > resolution * bits.bit_count():
            rare.add((site, path))
    return rare


def uses_all_rows(watched: Comparison) -> bool:
    """Whether the backward passes go through tensors that grow, and no batch is cut from those."""
    (small, _), (large, work) = (_in_backward(run.main) for run in watched.first)
    growing = [op for op in large if op in small and watched.grows(small[op], large[op])]
    # A stray copy of one gradient says nothing of the loss.
    share = sum(work[op] for op in growing) / max(1, sum(work.values()))
    return share >= SHARE_OF_RUN and not narrowing_picks(watched)


def narrowing_picks(watched: Comparison) -> list[Both[Pick]]:
    """Those that take a batch of the same size from a tensor that grows and requires gradients."""
    small, large = (run.main.gradients for run in watched.first)
    if not (small and large):
        return []
    shapes = [[pick.source.shape for pick in each.picks] for each in (small, large)]
    pairs = (
        Both(one, other)
        for other in large.picks
        if other.requires_grad and (other.varies or not other.is_fresh)
        if other.steps > 1 or other.operator.startswith(("split", "unbind"))
        for one in small.picks
        if one.source.shape not in shapes[1] or other.source.shape not in shapes[0]
        if (one.operator, one.source.path, one.requires_grad)
        == (other.operator, other.source.path, True)
    )
    return [
        both
        for both in pairs
        if watched.grows(*(math.prod(pick.source.shape) for pick in both))
        and (
            both.large.operator.startswith(("split", "unbind"))
            or not watched.grows(
                both.small.elements / max(1, small.passes),
                both.large.elements / max(1, large.passes),
            )
        )
    ]


def _in_backward(process: Process) -> tuple[dict[str, int], dict[str, int]]:
    """By operator: the elements of its largest tensor, and all of its bytes."""
    largest: dict[str, int] = defaultdict(int)
    work: dict[str, int] = defaultdict(int)
    for stack in process.stacks:
        if stack.tensor and stack.frames and is_backward(process.frames[stack.frames[-1]].file):
            operator = stack.tensor.operator
            largest[operator] = max(largest[operator], math.prod(stack.tensor.shape))
            work[operator] += stack.bytes
    return largest, work

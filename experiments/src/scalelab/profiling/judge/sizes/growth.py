"""Estimates how each statement's cost grows with the size, with an interval, and judges that."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from scalelab.profiling.judge.pace import Pace
from scalelab.profiling.judge.sizes.comparison import (
    MARGIN,
    SHARE_OF_RUN,
    SHARE_OF_STEPS,
    Comparison,
)
from scalelab.profiling.judge.sizes.expectation import FixedLoops, find_steps, stacks_of
from scalelab.profiling.model.recording import Both
from scalelab.profiling.model.source import Statement
from scalelab.profiling.model.tree import Amount, Key, Node, Paths
from scalelab.profiling.recorder.recording import Site, Stack
from scalelab.profiling.recorder.steps.election import LEAST_STEPS
from scalelab.profiling.request import Expect

TIME_MARGINS, INDIFFERENCE = (0.45, 0.65), 0.15
"""`MARGIN` for time, in a step and outside. A step's fixed cost lowers its p, and arrays that
outgrow a cache raise that of linear work. An interval may reach this far across the boundary."""
STANDARD_ERRORS = 2.0
"""The half-width of an interval: about 95%."""
RUN_NOISE = 0.14
"""The standard deviation of a statement's CPU time from run to run, on a shared machine."""
CACHE_NOISE = 0.07
"""Larger data misses the cache more often. Repeats do not average that out."""
CACHE_MISS_SECONDS = 2e-7
"""What an item can cost more once the data has outgrown a cache, as a hash table does. A smaller
excess leaves no time to go through all pairs of items."""
LEAST_EXCESS = 0.02
"""In seconds. Quick array operations whose data outgrows a cache give a smaller one."""
WAITING = 0.5
"""A stack that runs for less than this much of its idle time is a wait, and no work under load."""

Measure = Literal["time", "bytes"]
IsAllowed = Callable[[str, int], bool]


@dataclass
class Growth:
    """Of one node. `expected` is the exponent that it may have: 0 in a step, and otherwise 1."""

    node: Node
    measure: Measure
    expected: int
    comparison: Comparison
    share: float
    """Of the larger run, that lies beyond what is expected."""
    exponent: Both[float]

    def excess(self, node: Node) -> float:
        small, large = node.amounts
        return float(large.value - small.value * self.comparison.ratio**self.expected)


@dataclass
class Judgement:
    steps: FixedLoops
    grown: list[Growth] = field(default_factory=list)
    """The deepest nodes whose interval lies above the boundary."""
    unsure: list[Growth] = field(default_factory=list)
    new: list[Key] = field(default_factory=list)
    """Statements that only the larger size ran, and just a few times. One point is no growth."""
    near: list[Growth] = field(default_factory=list)
    """Above what is expected, but no further than caches can explain."""
    costs: dict[Site, Both[float]] = field(default_factory=dict)
    """Of each repeated site, as shares of the larger run."""
    rare: list[tuple[Key, ...]] = field(default_factory=list)


def judge(
    comparison: Comparison,
    measure: Measure,
    expect: Expect,
    is_full_batch: bool,
    is_allowed: IsAllowed,
    reach: float = 1,
) -> Judgement:
    """With a `reach`, an excess matters if it would at that many times the larger size."""
    paths = Paths(comparison.sources, joins_callbacks=True)
    judgement = Judgement(find_steps(comparison, paths, expect, is_full_batch))
    trees, total, steps = [Node.root(2), Node.root(2)], 0.0, judgement.steps
    pace = Pace([*comparison.runs.small, *comparison.runs.large])
    costs: dict[Site, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for column, runs in enumerate(comparison.runs):
        for run, process, stack in stacks_of(runs):
            path = paths.of(process, stack)
            scale = 1 / len(runs)
            value = pace.cpu(stack) * scale if measure == "time" else stack.bytes / len(runs)
            total += value * column
            if not (value and path) or any(k.is_users and is_allowed(k.file, k.line) for k in path):
                continue
            for index in stack.within:
                costs[process.sites[index]][column] += value
            if site := steps.governing(process, stack, path):
                # Both as if they had run the larger size's trips, of which the first is set-up.
                trips = (comparison.count(site).large - 1) / max(1, run.counts[site] - 1)
                value, scale = value * trips, scale * trips
            variance = stack.variance * scale**2 * (measure == "time")
            amount = Amount(value, variance, stack.samples, stack.tensor)
            trees[site is None].add(_placed(path, stack), column, amount)
    judgement.costs = {s: Both(c[0] / total, c[1] / total) for s, c in costs.items() if total}
    for expected, tree in enumerate(trees):
        matters = max(SHARE_OF_RUN * total, SHARE_OF_STEPS * tree.amounts[1].value * (not expected))
        matters = max(matters / reach, LEAST_EXCESS * (measure == "time"))
        test = _Test(comparison, measure, expected, matters, total)
        for node in tree.children.values():
            test.visit(node, judgement)
    judgement.rare = [
        path
        for path in {path for _, path in steps.rare if path[-1].kind == "statement"}
        if (rare := _find(trees[1], path))
        and rare.amounts[1].value > SHARE_OF_STEPS * total
        and comparison.grows(rare.amounts[0].value, rare.amounts[1].value)
    ]
    return judgement


def _placed(path: tuple[Key, ...], stack: Stack) -> tuple[Key, ...]:
    """The CPU time that a sample finds in a wait was spent before it, somewhere in that loop."""
    loops = [at for at, key in enumerate(path) if key.kind == "loop"]
    return path[: loops[-1] + 1] if loops and stack.cpu < WAITING * stack.idle else path


@dataclass
class _Test:
    comparison: Comparison
    measure: Measure
    expected: int
    matters: float
    total: float

    def visit(self, node: Node, judgement: Judgement, displaced: float = 0.0) -> bool:
        """Returns whether it, or a part of it, has grown."""
        if node.amounts[1].value <= self.matters:
            return False
        # Code that runs only at the smaller size did the work that other code does at the larger.
        gone = sum(child.amounts[0].value for child in _vanished(node))
        parts = [*node.children.values()]
        parts += [node.without_children()] if parts and node.key.kind != "loop" else []
        if sum(self.visit(part, judgement, displaced + gone) for part in parts):
            return True
        small, large = node.amounts[0].value + displaced, node.amounts[1].value
        errors, margin = self._errors(node), TIME_MARGINS[self.expected]
        if self.measure == "bytes":  # which no cache changes
            margin = min(margin, MARGIN)

        def beyond(exponent: float, side: int) -> float:
            """The cost above that much growth: its estimate, or one end of its interval."""
            factor = self.comparison.ratio ** (self.expected + exponent)
            doubt = STANDARD_ERRORS * math.hypot(errors.large, factor * errors.small)
            return float(large - factor * small + side * doubt)

        # Not within steps, where a helper's count may be that of its use in set-up.
        is_counted = self.expected and self._counted_exponent(node) > self.expected + margin
        matters = max(self.matters, 0 if is_counted else self._cache_misses(node))
        is_above = beyond(margin, 0) > 0 and beyond(0, 0) >= matters
        is_certain = is_above and beyond(margin - INDIFFERENCE, -1) > 0
        is_clear = not is_above and beyond(margin + INDIFFERENCE, +1) < matters
        # A count is exact, so the clock need only agree that the excess is there and matters.
        if is_counted and not is_clear:
            is_certain |= beyond(0, -1) > 0 and beyond(0, 0) >= self.matters
        has_grown = is_certain and not self._is_chance(node)
        spread = [STANDARD_ERRORS / math.sqrt(2) * error for error in errors]
        exponent = Both(
            self.comparison.exponent(small + spread[0], max(large - spread[1], small)),
            self.comparison.exponent(max(small - spread[0], 0), large + spread[1]),
        )
        share = beyond(0, 0) / self.total
        growth = Growth(node, self.measure, self.expected, self.comparison, share, exponent)
        if has_grown and (new := self._new_branch(node)):
            judgement.new.append(new)
        elif has_grown:
            judgement.grown.append(growth)
        elif not is_clear:
            judgement.unsure.append(growth)
        elif beyond(INDIFFERENCE, -1) >= self.matters:
            judgement.near.append(growth)
        return has_grown

    def _new_branch(self, node: Node) -> Key | None:
        """Unless it took the place of code beside it, with which it can be compared."""
        for each in (above for above in node.lineage() if above.key.is_users):
            small, large = self.comparison.executions(statement := self._statement(each))
            if small == 0 and large and each.parent:
                gone = (self._statement(other) for other in _vanished(each.parent))
                is_alone = all(other.scope != statement.scope for other in gone)
                return each.key if large < LEAST_STEPS and is_alone else None
        return None

    def _statement(self, node: Node) -> Statement:
        key = [each.key for each in node.lineage() if each.key.is_users][-1]
        return self.comparison.sources.statement(key.file, key.line)

    def _cache_misses(self, node: Node) -> float:
        """The most time that they add to a statement that runs only a few times, at any size."""
        if self.measure == "bytes" or not self.expected:
            return 0.0
        small, large = self.comparison.executions(self._statement(node))
        passes = large if large and large == small and large < LEAST_STEPS else 0
        return CACHE_MISS_SECONDS * self.comparison.sizes.large * passes

    def _counted_exponent(self, node: Node) -> float:
        """That of its statement's executions or trips, or of the items that it builds anew."""
        comparison, statement = self.comparison, self._statement(node)
        counts = comparison.executions(statement), comparison.trips(statement)
        executions, trips = (comparison.exponent(*each) if each.small else 0 for each in counts)
        rebuilt = [
            comparison.exponent(*(math.prod(operand.shape) for operand in both))
            for name, both in comparison.growing(statement.scope).items()
            if name in statement.assigns & statement.reads and both.large.varies
        ]
        return max(trips, executions + min(1, max(rebuilt, default=0)))

    def _is_chance(self, node: Node) -> bool:
        """Among many statements with few samples, one gets too few at the smaller size by luck."""
        if self.measure == "bytes":
            return False
        small, large = node.amounts
        runs = self.comparison.runs.small
        per_sample, weight = runs[0].main.interval / len(runs), large.variance / large.value
        # A thread is sampled only when the main one gets to run, and so in larger lumps.
        if weight > max(run.main.interval for run in self.comparison.runs.large):
            per_sample = weight
        expected = large.value / self.comparison.ratio**self.expected / per_sample
        shortfall = 2 * (math.sqrt(expected) - math.sqrt(small.value / per_sample + 1))
        return shortfall < 2 * STANDARD_ERRORS

    def _errors(self, node: Node) -> Both[float]:
        """The standard error of its cost at each size."""
        if self.measure == "bytes":
            return Both(0.0, 0.0)
        errors = []
        for amount, runs in zip(node.amounts, self.comparison.runs, strict=True):
            missed = 2 * (runs[0].main.interval / len(runs)) ** 2  # even without a sample
            noise = RUN_NOISE**2 / len(runs) + CACHE_NOISE**2
            errors.append(math.sqrt(amount.variance + missed + noise * amount.value**2))
        return Both(*errors)


def _vanished(node: Node) -> Iterator[Node]:
    for child in node.children.values():
        small, large = child.amounts
        if not large.value and small.value**2 > (2 * STANDARD_ERRORS) ** 2 * small.variance:
            yield child


def _find(root: Node, path: tuple[Key, ...]) -> Node | None:
    node: Node | None = root
    for key in path:
        node = node.children.get(key) if node else None
    return node

"""Whether the steps keep getting slower, at which line, and what that line may be going through."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain as joined
from itertools import pairwise
from math import ceil, exp, log
from statistics import median

from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.lines import CARRIES, descend, is_backward
from scalelab.profiling.judge.steps import Steps, after_warm_up
from scalelab.profiling.judge.trend import Point, Trend, best_climb, trend_of
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.model.tree import Amount, Key, Node, Paths
from scalelab.profiling.recorder.recording import Process, Reading

SLOWDOWN = 0.2
"""A slowdown matters once it is this much of a late step."""

_STRETCHES = 12

Stretch = list[tuple[Reading, int]]
"""Readings, each with the steps that ended in it."""


@dataclass
class Slowdown:
    process: Process
    steps: Steps
    trend: Trend
    """Of the seconds a step, against the steps done."""
    chain: list[Node]
    """Down to the deepest frame that carries it. Each has an early and a late step's seconds."""
    counts_waiting: bool

    @property
    def own(self) -> list[Node]:
        return [node for node in self.chain if node.key.kind == "statement"]

    @property
    def is_clear(self) -> bool:
        """Otherwise noise may hide its course, and only a cut that makes it quicker shows it."""
        return self.trend.rises > 1

    @property
    def shares(self) -> list[float]:
        """The slow line's, of an early and of a late step."""
        root = self.chain[0].parent
        assert root
        pairs = zip(self.own[-1].amounts, root.amounts, strict=True)
        return [line.value / whole.value for line, whole in pairs]

    def steps_in(self, process: Process) -> Steps | None:
        return self.steps.same_in(self.process, process)

    def statements(self, sources: Sources) -> list[Statement]:
        return [sources.statement(node.key.file, node.key.line) for node in self.own]


def gain(node: Node) -> float:
    return node.amounts[1].value - node.amounts[0].value


def find_slowdown(process: Process, steps: Steps, sources: Sources) -> Slowdown | None:
    """On a busy machine a job waits at random for its own threads, which can hide a rise. So the
    time on the CPU is judged alone first."""
    on_cpu = _slowdown(process, steps, sources, counts_waiting=False)
    if (on_cpu and on_cpu.is_clear) or not any(stack.idle for stack in process.stacks):
        return on_cpu
    return _slowdown(process, steps, sources, counts_waiting=True) or on_cpu


def _slowdown(
    process: Process, steps: Steps, sources: Sources, counts_waiting: bool
) -> Slowdown | None:
    first, last = steps.done(steps.readings[0]), steps.done(steps.readings[-1])
    start, timer = after_warm_up(first, last), _Timer(process, steps, sources, counts_waiting)
    ends = [start + (last - start) * number / _STRETCHES for number in range(_STRETCHES + 1)]
    stretches = {(a + b) / 2: s for a, b in pairwise(ends) if (s := timer.between(a, b))}
    whole = [(done, timer.seconds(stretch)) for done, stretch in stretches.items()]
    trend = _trend_of_times(whole)
    begun = [s for done, s in stretches.items() if done >= trend.start or not trend.goes_on]
    third = max(1, ceil(len(begun) / 3))
    root = timer.tree([*joined(*begun[:third])], [*joined(*begun[-third:])])
    chain = descend(max(root.children.values(), key=gain), gain).lineage() if root.children else []
    if not (own := [node.key for node in chain if node.key.kind == "statement"]):
        return None
    # After a change of phase the rest of the step is other work, and no measure of the machine.
    has_doubled_at_once = trend.rises == 1 and trend.has_doubled
    if not (trend.goes_on or has_doubled_at_once):
        # A busy machine slows the rest of the step as much, and may hide the rise or mimic it.
        line = [timer.seconds(stretch, own[-1]) for stretch in stretches.values()]
        rests = [total - part for (_, total), part in zip(whole, line, strict=True)]
        if min(rests) > SLOWDOWN / 2 * max(line):
            scaled = [
                median(rests) * (1 + part / rest) for part, rest in zip(line, rests, strict=True)
            ]
            beside = _trend_of_times([*zip(stretches, scaled, strict=True)])
            trend = beside if beside.goes_on else trend
    late_step = trend.level + (0 if counts_waiting else timer.waiting([*joined(*begun[-third:])]))
    matters = min(trend.rise, 2 * gain(chain[0])) >= SLOWDOWN * late_step
    return Slowdown(process, steps, trend, chain, counts_waiting) if matters else None


def _trend_of_times(points: list[Point]) -> Trend:
    """A clock's noise is a share of what it reads, so the rule is applied to logarithms."""
    logs = [(done, log(seconds)) for done, seconds in points if seconds]
    trend = trend_of(logs, are_logs=True)
    if trend.rises:
        begun = [value for done, value in logs if done >= trend.start]
        length, followed = best_climb(begun)
        if length <= 2 and followed:  # a jump falls within one stretch, and so shows in two
            trend = trend._replace(course="stopped", rises=1)
        elif best_climb([*map(exp, begun)])[1] > len(logs) / 3:  # a late rise was only noise
            trend = trend._replace(course="stopped")
        elif trend.rises == 1 and trend.rise > log(2):  # noise hides its course
            trend = trend._replace(course="twice", rises=2)
    return trend._replace(level=exp(trend.level), rise=exp(trend.level) * (1 - exp(-trend.rise)))


def seconds_around(
    slowdown: Slowdown, process: Process, sources: Sources, moment: float, reach: float
) -> list[float]:
    """What the slow line took a step in another run, so many steps before and after a moment."""
    if not (steps := slowdown.steps_in(process)):
        return []
    timer, done = _Timer(process, steps, sources, slowdown.counts_waiting), steps.done_at(moment)
    sides = timer.between(done - reach, done), timer.between(done, done + reach + 1)
    return [timer.seconds(side, slowdown.own[-1].key) for side in sides] if all(sides) else []


def named_by(slowdown: Slowdown, holders: list[Holder], sources: Sources) -> list[Holder]:
    """Those that the slow code mentions, with the nearest to it first. Only a proof says more."""
    if any(is_backward(node.key.file) for node in slowdown.chain):
        return [holder for holder in holders if {"graph", "callables"} & holder.marks]
    gains: dict[Key, float] = defaultdict(float)
    for node in slowdown.chain[-1].walk():
        gains[node.key] += gain(node)
    below = [key for key in gains if gains[key] >= CARRIES * gain(slowdown.chain[-1])]
    mentions = []
    for key in [*below, *(node.key for node in reversed(slowdown.chain))]:
        if key.kind == "function":
            mentions.append({*slowdown.process.code_names.get(f"{key.file}:{key.first_line}", ())})
        elif key.is_users:
            mentions.append(names_in(sources.statement(key.file, key.line)))
    named = (h for names in mentions for h in holders if names.intersection(h.names[-1:]))
    return [*{holder.path: holder for holder in named}.values()]


def names_in(statement: Statement) -> set[str]:
    return {name.rpartition(".")[2] for name in statement.reads}


class _Timer:
    """CPU time is taken as if the machine had always run at its usual speed."""

    def __init__(
        self, process: Process, steps: Steps, sources: Sources, counts_waiting: bool
    ) -> None:
        self._process, self._steps, self._paths = process, steps, Paths(sources)
        self._counts_waiting = counts_waiting
        read = [each.yardstick for each in steps.readings if each.yardstick and not each.is_slowed]
        self._usual = median(read or [0])
        self._keys: dict[int, tuple[Key, ...]] = {}

    def between(self, start: float, end: float) -> Stretch:
        """Empty unless a whole step ended in it. One that the probe mostly slowed is left out."""
        inside = (each for each in self._rounds if start < self._steps.done(each[-1][0]) <= end)
        clean = (each for each in inside if 2 * sum(r.is_slowed for r, _ in each) < len(each))
        return [*joined(*clean)]

    @cached_property
    def _rounds(self) -> list[Stretch]:
        """A reading belongs to the step that ends next. Tasks that start together are counted in a
        burst, which a reading can cut in two, so the rest of a burst goes with its first step."""
        rounds, waiting, done = list[Stretch](), [], self._steps.done
        # The last reading of a script that went on to its end also holds what followed its steps.
        has_more, has_waited = self._process.ending == "finished", False
        for before, after in pairwise(self._steps.readings[: -1 if has_more else None]):
            waiting.append((after, ended := done(after) - done(before)))
            if ended:
                is_burst = has_waited and len(waiting) == 1 and ended > 1
                rounds.append(rounds.pop() + waiting if is_burst else waiting)
                waiting, has_waited = [], len(waiting) > 1
        return rounds

    def seconds(self, stretch: Stretch, line: Key | None = None) -> float:
        return sum(spent for keys, spent in self._spent(stretch) if not line or line in keys)

    def waiting(self, stretch: Stretch) -> float:
        idle = sum(idle for reading, _ in stretch for _, idle, _ in reading.stacks.values())
        return idle / sum(ended for _, ended in stretch)

    def tree(self, *stretches: Stretch) -> Node:
        root = Node.root(len(stretches))
        for column, stretch in enumerate(stretches):
            for keys, spent in self._spent(stretch):
                root.add(keys, column, Amount(spent))
        return root

    def _spent(self, stretch: Stretch) -> list[tuple[tuple[Key, ...], float]]:
        """A step's share of each stack that runs the user's code."""
        steps, spent = sum(ended for _, ended in stretch), []
        for reading, _ in stretch:
            speed = self._usual / reading.yardstick if reading.yardstick else 1.0
            for index, (cpu, idle, _) in reading.stacks.items():
                if index not in self._keys:
                    self._keys[index] = self._paths.of(self._process, self._process.stacks[index])
                if self._keys[index]:
                    spent.append(
                        (self._keys[index], (cpu * speed + idle * self._counts_waiting) / steps)
                    )
        return spent

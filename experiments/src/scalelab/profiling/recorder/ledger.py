"""Keeps the books of a run: readings of its time and memory, and now and then a weighing.

Their number stays bounded, since readings merge as the run goes on.
"""

import time
from collections.abc import Callable

from .heap.snapshot import Snapshots
from .heap.usage import UsageMeter
from .recording import Reading, Usage

_MOST_READINGS, _SHORTEST_READING = 160, 0.004
# Copying the process for a weighing may take this share of the time.
_SHARE_OF_TIME = 0.01
# The first weighing is this long after the steps began. Each further one waits for that time to
# grow by a factor: the first while memory rises and no copy is at work, the second while it rises,
# and else the third.
_FIRST_WEIGHING, _SOON, _LATER, _MUCH_LATER = 0.05, 1.2, 1.6, 2.0
_RISE, _MOST_COPIES = 1 << 18, 6


class Ledger:
    def __init__(self, counts: Callable[[], dict[int, int]], snapshots: Snapshots | None) -> None:
        """Without `snapshots` it reads only the time."""
        self.readings: list[Reading] = []
        self.is_slowed = False
        """Set it when the probe has slowed the open reading."""
        self._counts, self._snapshots = counts, snapshots
        self._meter = UsageMeter() if snapshots else None
        self._open(0.0)
        self.begin_phase(0.0)

    def begin_phase(self, now: float) -> None:
        """The steps may be short beside what came before them, so they get books of their own."""
        while len(self.readings) > _MOST_READINGS:
            self.readings = _halved(self.readings)
        self._began, self._first, self._width = now, len(self.readings), _SHORTEST_READING
        self._weighed_at, self._weighed_in_use, self._has_risen = now, 0, False
        self._pause = 0.0

    def charge(self, stack: int, cpu: float, idle: float, wall: float, yardstick: float) -> None:
        self._yardsticks.append(yardstick)
        before = self._stacks.get(stack, (0.0, 0.0, 0.0))
        self._stacks[stack] = before[0] + cpu, before[1] + idle, before[2] + wall

    def lateness(self, now: float) -> float:
        """From 1 on, a reading is due."""
        return (now - self._opened) / self._width

    def read(self, now: float) -> None:
        started = time.thread_time()
        usage = self._meter.read() if self._meter else Usage()
        yardstick = sum(self._yardsticks) / max(1, len(self._yardsticks))
        reading = Reading(now, self._counts(), usage, self._stacks, yardstick, self.is_slowed)
        self.readings.append(reading)
        self._open(now)
        cost = time.thread_time() - started
        self._width = max(_SHORTEST_READING, 2 * (now - self._began) / _MOST_READINGS, 20 * cost)
        if self._snapshots and self._is_weighing_due(now, self._snapshots):
            self._weigh(reading)
        if len(self.readings) - self._first >= _MOST_READINGS:
            self._merge_the_shortest()

    def weigh_last(self) -> None:
        if self._weighed_at != self.readings[-1].seconds:
            self._weigh(self.readings[-1])

    def _weigh(self, reading: Reading) -> None:
        assert self._snapshots
        started = time.thread_time()
        self._snapshots.take(reading.seconds)
        self._has_risen = self._lowest_of_late() > self._weighed_in_use + _RISE
        self._weighed_at, self._weighed_in_use = reading.seconds, self._lowest_of_late()
        self._pause = time.thread_time() - started
        self.is_slowed = True  # each page that the script writes to next is copied first

    def close(self) -> None:
        if self._meter:
            self._meter.close()

    def _merge_the_shortest(self) -> None:
        """Those that the probe slowed last, so that they spoil few others."""
        readings = self.readings

        def span(at: int) -> float:
            is_mixed = readings[at].is_slowed != readings[at + 1].is_slowed
            return (readings[at + 1].seconds - readings[at - 1].seconds) * (1 + 3 * is_mixed)

        at = min(range(self._first + 1, len(readings) - 1), key=span)
        readings[at : at + 2] = [merged(*readings[at : at + 2])]

    def _open(self, now: float) -> None:
        self._opened, self.is_slowed = now, False
        self._stacks: dict[int, tuple[float, float, float]] = {}
        self._yardsticks: list[float] = []

    def _is_weighing_due(self, now: float, snapshots: Snapshots) -> bool:
        copies, age = snapshots.running(), now - self._began
        if age < _FIRST_WEIGHING or copies >= _MOST_COPIES or snapshots.is_whole:
            return False
        factor = _MUCH_LATER
        # One more after a rise shows where that ended.
        if self._has_risen or self._lowest_of_late() > self._weighed_in_use + _RISE:
            is_cheap = self._pause < _SHARE_OF_TIME * max(0.3, now - self._weighed_at)
            factor = _SOON if is_cheap and not copies else _LATER
        return age >= factor * (self._weighed_at - self._began)

    def _lowest_of_late(self) -> int:
        late = self.readings[max(self._first, len(self.readings) - 4) :] or self.readings[-1:]
        return min(max(each.usage.resident, each.usage.in_use) + each.usage.device for each in late)


def _halved(readings: list[Reading]) -> list[Reading]:
    return [*map(merged, readings[::2], readings[1::2]), *readings[len(readings) // 2 * 2 :]]


def merged(first: Reading, second: Reading) -> Reading:
    stacks = dict(first.stacks)
    for stack, (cpu, idle, wall) in second.stacks.items():
        before = stacks.get(stack, (0.0, 0.0, 0.0))
        stacks[stack] = before[0] + cpu, before[1] + idle, before[2] + wall
    read = [reading.yardstick for reading in (first, second) if reading.yardstick]
    lowest = Usage(*map(min, first.usage, second.usage))
    is_slowed = first.is_slowed or second.is_slowed
    return Reading(
        second.seconds, second.counts, lowest, stacks, sum(read) / max(1, len(read)), is_slowed
    )

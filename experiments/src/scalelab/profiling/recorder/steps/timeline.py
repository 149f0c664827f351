"""The order of the steps, in a fixed amount of memory: buckets, which merge as the run goes on."""

from ..memory.usage import Usage
from ..recording import Bucket, Timeline

_MOST_BUCKETS, _SHORTEST_BUCKET = 128, 0.015


class TimelineWriter:
    def __init__(self, site: int, step: int, now: float) -> None:
        self.timeline = Timeline(site)
        self._width = _SHORTEST_BUCKET
        self._open(step, now)

    def _open(self, step: int, now: float) -> None:
        self._first_step, self._opened = step, now
        self._stacks: dict[int, tuple[float, float, int]] = {}
        self._samples, self._yardsticks = 0, 0.0

    def charge(self, stack: int, cpu: float, wall: float, faults: int, yardstick: float) -> None:
        self._samples, self._yardsticks = self._samples + 1, self._yardsticks + yardstick
        before = self._stacks.get(stack, (0.0, 0.0, 0))
        self._stacks[stack] = before[0] + cpu, before[1] + wall, before[2] + faults

    def is_due(self, now: float) -> bool:
        return now - self._opened >= self._width

    def close(self, step: int, now: float, usage: Usage, is_slowed: bool) -> None:
        """Call it between two steps, where memory is always in the same phase."""
        buckets = self.timeline.buckets
        if step > self._first_step:
            steps, wall = step - self._first_step, now - self._opened
            yardstick = self._yardsticks / max(1, self._samples)
            buckets.append(Bucket(step, steps, wall, *usage, self._stacks, is_slowed, yardstick))
            self.timeline.ends_at = now
        if len(buckets) >= _MOST_BUCKETS:
            buckets[:] = map(_merged, buckets[::2], buckets[1::2])
            self._width = max(2 * self._width, min(bucket.wall for bucket in buckets))
        self._open(step, now)


def _merged(first: Bucket, second: Bucket) -> Bucket:
    stacks = dict(first.stacks)
    for stack, (cpu, wall, faults) in second.stacks.items():
        before = stacks.get(stack, (0.0, 0.0, 0))
        stacks[stack] = before[0] + cpu, before[1] + wall, before[2] + faults
    read = [bucket.yardstick for bucket in (first, second) if bucket.yardstick]
    return Bucket(
        second.last_step,
        first.steps + second.steps,
        first.wall + second.wall,
        min(first.memory, second.memory),
        min(first.heap, second.heap),
        min(first.cuda, second.cuda),
        stacks,
        first.is_slowed or second.is_slowed,
        sum(read) / max(1, len(read)),
    )

"""What grows in a job that goes on. It is the rule of one run, applied to ever longer stretches
that end now, so that a leak shows soon after it begins, be that in the first minute or next week.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter

from scalelab.profiling.judge.drift.books import (
    LEAST_KEPT,
    LEAST_RISE,
    LEAST_RISE_SO_FAR,
    Books,
    Growth,
    balanced,
)
from scalelab.profiling.judge.drift.holders import holders_between
from scalelab.profiling.judge.drift.slowdowns import Slowdown, find_slowdown, gain
from scalelab.profiling.judge.lines import descend
from scalelab.profiling.judge.steps import Steps, after_warm_up
from scalelab.profiling.judge.trend import Trend, trend_of
from scalelab.profiling.model.source import Sources
from scalelab.profiling.model.tree import Amount, Node, Paths
from scalelab.profiling.recorder.recording import Process, Reading

LEAST_READINGS, LEAST_WEIGHINGS, _LAST_WEIGHINGS = 8, 4, 12
_SHORTEST_STRETCH, _LEAST_SAMPLED_READINGS = 5.0, 16
# A log of a few values is no leak, until it has taken this share of the room or will soon take all.
_SHARE_OF_ROOM, _SOON = 0.05, 24 * 3600

Weighed = Callable[[float], Process]
"""Gives the process with those paths whose weight has changed since that moment."""


class WatchedBooks(Books):
    def matters(self, together: list[Growth], least: float) -> bool:
        """No steps are counted, so a log is known by what each of its entries weighs."""
        rise = sum(each.rise for each in together)
        if together[0].rest:
            return rise >= LEAST_KEPT
        by_entry = [replace(each, steps=_entries(each)) for each in together]
        left = self.room_left(together[0])
        is_pressing = rise > _SHARE_OF_ROOM * left or left < _SOON * together[0].bytes_per_second
        return super().matters(by_entry, LEAST_RISE) or (rise >= LEAST_RISE and is_pressing)

    def how_to_see(self, seconds: float) -> str:
        return "watch it for longer"


def _entries(growth: Growth) -> int:
    assert growth.holder
    return growth.holder.last.length - growth.holder.growing[0][1].length


def stretches(process: Process, since: float = 0.0) -> Iterator[WatchedBooks]:
    """Shortest first. The last is all of the run, without its warm-up."""
    if len(process.readings) < LEAST_READINGS:
        return
    first, now = process.readings[0].seconds, process.readings[-1].seconds
    earliest, length = max(since, after_warm_up(first, now)), _SHORTEST_STRETCH
    while True:
        start = max(earliest, now - length)
        if process.readings[-LEAST_READINGS].seconds >= start:
            yield WatchedBooks(process, None, start, now + 1e-6, was_cut_short=True)
        if start == earliest:
            return
        length *= 2


def rise_in(books: Books) -> Trend:
    """Of the process's memory, if that goes on."""
    trends = (trend_of(books.lowest(attrgetter(kind))) for kind in ("resident", "in_use", "device"))
    rising = (each for each in trends if each.goes_on or each.course == "twice")
    return max(rising, key=attrgetter("rise"), default=Trend())


def path_rise(process: Process, weighed: Weighed) -> Trend:
    """Of the path that gained most in the last weighings. The process's noise may hide it."""
    if len(process.weighed_at) < 3:
        return Trend()
    start, end = process.weighed_at[-_LAST_WEIGHINGS:][0], process.weighed_at[-1]
    recent, last = weighed(start), len(process.weighed_at) - 1
    for holder in holders_between(recent, start, end):
        if len(holder.growing) > 2 and holder.rise >= LEAST_RISE_SO_FAR:
            return Trend("rising", holder.growing[0][0], end, holder.rise)
    # One that is heavier than ever may have begun just now, and only more weighings can tell.
    histories = ({at: w.bytes for at, w in each.weights.items()} for each in recent.paths)
    jump = max((each.pop(last, 0) - max(each.values(), default=0) for each in histories), default=0)
    return Trend("level", end - _SHORTEST_STRETCH, end, max(0, jump))


def is_weighed(books: Books, since: float = 0.0) -> bool:
    start = max(books.start, since)
    return sum(moment >= start for moment in books.process.weighed_at) >= LEAST_WEIGHINGS


def leaks_of_late(
    rising: Iterable[Books], weighed: Weighed, imported_at: float
) -> Iterator[tuple[Books, Growth]]:
    """What libraries take as they are imported lies on no path, and is no leak."""
    for stretch in filter(is_weighed, rising):
        books = balanced(replace(stretch, process=weighed(stretch.start)))
        for leak in books.leaks:
            # The activations of one slow step also rise over a few weighings.
            own = leak.holder and leak.holder.trend
            is_sure = bool(own and own.goes_on) if leak.holder else leak.start >= imported_at
            if is_sure and _is_new_height(leak, books):
                yield books, leak


def _is_new_height(leak: Growth, books: Books) -> bool:
    """What fills in each epoch, and is emptied at its end, rises all through a short stretch."""
    process = books.process
    if leak.holder:
        weights = leak.holder.heap_path.weights.items()
        points = [(process.weighed_at[at], weight.bytes) for at, weight in weights]
    else:
        read = attrgetter("device" if leak.is_on_device else "resident")
        since = after_warm_up(process.readings[0].seconds, books.end)
        points = [(r.seconds, read(r.usage)) for r in process.readings if r.seconds >= since]
    before = max((held for seconds, held in points if seconds <= leak.start), default=0)
    after = max((held for seconds, held in points if seconds > leak.start), default=0)
    return after - before >= leak.rise / 2


def slowdown_of_late(process: Process, sources: Sources, imported_at: float) -> Slowdown | None:
    """A line that takes ever longer beside the rest of the job, which stands in for its steps.

    There is no second run, so it must show in each half alone. A change of phase shows in one.
    """
    paths = Paths(sources)
    keys = [paths.of(process, stack) for stack in process.stacks]
    for stretch in reversed([*stretches(process, imported_at)]):
        sampled = [r for r in process.readings if r.seconds >= stretch.start and r.stacks]
        if len(sampled) < _LEAST_SAMPLED_READINGS:
            continue
        root, third = Node.root(2), len(sampled) // 3
        for column, part in enumerate((sampled[:third], sampled[-third:])):
            total = sum(map(_seconds_in, part))
            for index, (_, _, wall) in (each for r in part for each in r.stacks.items()):
                root.add(keys[index], column, Amount(wall / total))
        gaining = max(root.walk(), key=lambda node: (gain(node), -len(node.lineage())))
        chain = descend(gaining, gain).lineage()
        if not (own := [node.key for node in chain if node.key.kind == "statement"]):
            continue
        rests = (
            sum(wall for at, (_, _, wall) in each.stacks.items() if own[-1] not in keys[at])
            for each in sampled
        )
        done = (1 + round(1000 * seconds) for seconds in accumulate(rests))
        steps = Steps(0, [replace(r, counts={0: n}) for r, n in zip(sampled, done, strict=True)])
        found = find_slowdown(process, steps, sources)
        middle = len(sampled) // 2
        halves = (Steps(0, half) for half in (steps.readings[:middle], steps.readings[middle:]))
        if (
            found
            and found.trend.goes_on
            and all(find_slowdown(process, h, sources) for h in halves)
        ):
            return found
    return None


def _seconds_in(reading: Reading) -> float:
    return sum(wall for _, _, wall in reading.stacks.values())

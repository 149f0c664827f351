"""One watched process: what has been seen to grow in it, and what its agent should do next."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path as File

from scalelab.profiling.judge.drift.books import LEAST_RISE_SO_FAR, Books, Growth
from scalelab.profiling.judge.drift.holders import Holder, holders_between
from scalelab.profiling.judge.drift.lately import (
    is_weighed,
    leaks_of_late,
    path_rise,
    rise_in,
    slowdown_of_late,
    stretches,
)
from scalelab.profiling.judge.drift.slowdowns import Slowdown, named_by
from scalelab.profiling.judge.trend import Trend
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.live.messages import Orders, Status
from scalelab.profiling.recorder.recording import GARBAGE, NATIVE, Inspected, NativeLeak, Path
from scalelab.profiling.watch.history import History
from scalelab.profiling.workflow.following import memray_folder

# Memory is read this often at first, and ever more rarely down to the second.
_FIRST_WAIT, _LONGEST_WAIT, _READINGS_SO_FAR = 0.1, 0.5, 100
# While memory rises, it is weighed each time that it has gained this share of its rise. Otherwise
# only the leading process is, when its age has grown by a share. The first may take more time.
_SHARE_OF_RISE, _LEAST_GAIN, _SHARE_OF_AGE, _LONGEST_GAP = 1 / 8, 5e5, 1 / 2, 120
_PAUSES_WHILE_RISING, _PAUSES, _SHORTEST_GAP = 60, 500, 0.4
_SHORTEST_LOOK, _LONGEST_LOOK, _BYTES_IN_A_LOOK, _LONGEST_NATIVE_LOOK = 3.0, 300.0, 16e6, 30.0
_LEAST_QUIET, _LONGEST_DELAY, _NEARLY_ALL = 5.0, 30.0, 0.9


@dataclass
class Concern:
    """A leak, as it was when it was last seen to go on."""

    books: Books
    leak: Growth
    began: float
    seen_at: float
    found_at: float
    level: int
    """That of the process, then."""
    native_looks: list[list[NativeLeak]] = field(default_factory=list)
    looks: int = 0

    @property
    def lasted(self) -> float:
        return self.seen_at - self.began

    @property
    def rise(self) -> float:
        return max(self.leak.rise, self.leak.bytes_per_second * self.lasted)

    @property
    def is_on_a_path(self) -> bool:
        return bool(self.leak.holder and self.leak.holder.path[0] not in (GARBAGE, NATIVE))

    @property
    def looks_needed(self) -> int:
        """What a step holds for a moment is the same in two looks, and a leak is not."""
        return 1 if self.is_on_a_path else 0 if self.leak.is_on_device else 2

    def native_leaks(self) -> list[NativeLeak] | None:
        """The lines that kept as much a second in both looks."""
        if len(self.native_looks) < 2:
            return None
        rates = {_own_line(each): each.bytes / each.seconds for each in self.native_looks[0]}
        return [
            replace(each, bytes=round(rate * self.lasted))
            for each in self.native_looks[1]
            if (rate := each.bytes / each.seconds) > self.leak.bytes_per_second / 4
            if 2 / 3 < rates.get(_own_line(each), 0) / rate < 3 / 2
        ]


def _own_line(leak: NativeLeak) -> tuple[str, int]:
    return next(frame[:2] for frame in reversed(leak.frames) if frame.is_users)


class Subject:
    def __init__(self, history: History, folder: File) -> None:
        self.history, self._folder = history, folder
        self.concerns: dict[Path | str | None, Concern] = {}
        self.slowdown: Slowdown | None = None
        self.slow_holder: Holder | None = None
        self.traced: dict[Path, Inspected] = {}
        self.has_ended = self.is_weighing = False
        self._gains_in, self._weighed_at = math.inf, -math.inf
        self._looking_for: list[Concern] = []
        self._slowed_for, self.path_rise, self._judged_weighing = math.inf, Trend(), list[float]()

    def hear(self, status: Status) -> None:
        self.history.add_status(status)
        self.traced |= {each.path: each for each in status.inspected if each.fed_at}
        if status.is_busy:
            return
        if self.is_weighing:
            self.history.collect_weighings(self._folder)
        for concern in self._looking_for:
            concern.looks += 1
            if status.native_leaks is not None and not concern.is_on_a_path:
                concern.native_looks.append(status.native_leaks)
        self.is_weighing, self._looking_for = False, []

    def orders(self, is_lead: bool, may_weigh: bool) -> Orders:
        age = self.history.now - self.history.process.readings[0].seconds
        orders = Orders(min(max(_FIRST_WAIT, age / _READINGS_SO_FAR), _LONGEST_WAIT))
        if self.history.status.is_busy or self._order_a_look(orders):
            return orders
        if may_weigh and self._is_weighing_due(age, is_lead):
            orders.weigh = "users" if self.history.libraries_since is None else "whole"
            self.is_weighing, self._weighed_at = True, self.history.now
        return orders

    def judge_memory(self) -> None:
        history = self.history
        if history.process.weighed_at[-1:] != self._judged_weighing:
            self._judged_weighing = history.process.weighed_at[-1:]
            self.path_rise = path_rise(history.process, history.weighed_since)
        rises = [(stretch, rise_in(stretch)) for stretch in stretches(history.process)]
        trends = [self.path_rise, *(trend for _, trend in rises)]
        rising = [each for each in trends if each.rise >= LEAST_RISE_SO_FAR]
        gain = max(_LEAST_GAIN, _SHARE_OF_RISE * max((each.rise for each in rising), default=0))
        self._gains_in = min((gain / each.slope for each in rising), default=math.inf)
        found: dict[Path | str | None, list[tuple[Books, Growth]]] = {}
        is_unexplained, since = False, history.libraries_since
        risen = (stretch for stretch, trend in rises if self.path_rise in rising or trend in rising)
        for books, leak in leaks_of_late(risen, history.weighed_since, history.imported_at):
            if leak.rest and not (since is not None and is_weighed(books, since)):
                is_unexplained = True
            elif leak.course == "rising":
                found.setdefault(leak.holder.path if leak.holder else leak.rest, []).append(
                    (books, leak)
                )
        if is_unexplained and since is None and not (found or self.is_weighing):
            history.weigh_libraries_from_now()
        for key, seen in found.items():
            books, leak = seen[0]  # the shortest stretch has today's rate
            now, began = history.now, min(each.start for _, each in seen)
            concern = self.concerns.setdefault(key, Concern(books, leak, began, now, now, 0))
            concern.books, concern.leak, concern.began = books, leak, min(began, concern.began)
            concern.seen_at, concern.level = now, history.level

    def judge_time(self, sources: Sources) -> None:
        """A slowdown must be tied to what grows, or have doubled the job's time. One that is tied
        stands until it has been still for as long, or for good once too little else is sampled."""
        found, holder = (
            slowdown_of_late(self.history.process, sources, self.history.imported_at),
            None,
        )
        self._slowed_for = found.steps.seconds if found else math.inf
        if found:
            start, end = found.steps.start, found.steps.end
            grown = holders_between(self.history.weighed_since(start), start, end)
            filling = [h for h in grown if h.trend and h.trend.goes_on and not h.heap_path.limit]
            holder = next(iter(named_by(found, filling, sources)), None)
            found = found if holder or found.trend.has_doubled else None
        last = self.slow_holder and self.slowdown
        is_recent = last and self.history.now - last.steps.end < last.steps.seconds
        if holder or not (is_recent or (last and last.shares[1] > _NEARLY_ALL)):
            self.slowdown, self.slow_holder = found, holder

    def has_stopped(self, concern: Concern, now: float) -> bool:
        quiet = now - concern.seen_at
        gained = 0 if self.has_ended else self.history.level - concern.level
        is_behind = gained < concern.leak.bytes_per_second * quiet / 2
        return quiet > max(_LEAST_QUIET, concern.lasted / 10) and is_behind

    def is_looked_at(self, concern: Concern) -> bool:
        return concern.looks >= concern.looks_needed or self.has_ended

    def may_be_told(self, concern: Concern) -> bool:
        """A path that is seldom fed takes long to trace, and the news must not wait for that."""
        is_overdue = concern.is_on_a_path and self.history.now - concern.found_at > _LONGEST_DELAY
        return self.is_looked_at(concern) or is_overdue

    def _order_a_look(self, orders: Orders) -> bool:
        now = self.history.now
        waiting = [c for c in self.concerns.values() if not self.has_stopped(c, now)]
        waiting = [concern for concern in waiting if not self.is_looked_at(concern)]
        if on_paths := [concern for concern in waiting if concern.is_on_a_path]:
            holders = filter(None, (concern.leak.holder for concern in on_paths))
            orders.trace = [([*holder.path], holder.is_rebound) for holder in holders]
            orders.look_seconds = min(max(_SHORTEST_LOOK, on_paths[0].lasted), _LONGEST_LOOK)
            self._looking_for = on_paths
        elif waiting:
            seconds = max(_SHORTEST_LOOK, _BYTES_IN_A_LOOK / waiting[0].leak.bytes_per_second)
            orders.look_seconds = min(seconds, _LONGEST_NATIVE_LOOK) * (1 + waiting[0].looks)
            orders.follows_native, orders.memray_at = True, memray_folder()
            self._looking_for = waiting[:1]
        elif (holder := self.slow_holder) and holder.path not in self.traced:
            self.traced[holder.path] = Inspected(holder.path)
            orders.trace, orders.look_seconds = (
                [([*holder.path], holder.is_rebound)],
                _SHORTEST_LOOK,
            )
        return bool(orders.look_seconds)

    def _is_weighing_due(self, age: float, is_lead: bool) -> bool:
        since, pause = self.history.now - self._weighed_at, self.history.status.pause
        if since >= self._gains_in:
            return since >= max(_SHORTEST_GAP, _PAUSES_WHILE_RISING * pause)
        usual = max(1.0, min(_SHARE_OF_AGE * age, _SHARE_OF_RISE * self._slowed_for, _LONGEST_GAP))
        return (is_lead or self._gains_in < math.inf) and since >= max(usual, _PAUSES * pause)

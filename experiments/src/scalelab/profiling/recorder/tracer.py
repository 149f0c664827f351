"""Counts and times the lines of the user's files in one thread.

A line's cost includes what it calls. Its clock leaves out sleeping, waiting for a core, automatic
garbage collection and the tracer itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter_ns, thread_time_ns
from types import FrameType
from typing import Any

from .operands import note_operands
from .ownership import UserFiles
from .sites import Scope, Site

# After this many calls, a function that returns at once is traced one call in SAMPLE_STRIDE.
# The stride is a prime, so that it does not fall in step with a batch size.
ALWAYS_TRACED_CALLS = 1000
SAMPLE_STRIDE = 31
_QUICK_CALL_NS = 15_000
_QUICK_LINE_NS = 2_000
_COMPREHENSION_TRIPS = 64
# The CPU clock is slow to read, so it is read only after a gap that could hide a wait.
_LONG_GAP_NS = 30_000

TraceFunction = Callable[[FrameType, str, Any], Any]


class Tracer:
    def __init__(self, root: Site, user_files: UserFiles, cpu_clock: Callable[[], int]) -> None:
        self.root = self.current = root
        self.work = 0
        self.lost_ns = 0
        self.on_idle: Callable[[], None] | None = None
        self._weight = 1
        self._skipping = False
        self._last_event = perf_counter_ns()
        self._cpu_clock = self._wanted_clock = cpu_clock
        self._waited_ns = self._last_event - cpu_clock()

        # Called for every function of every library. Reading `f_code` raises an audit event,
        # which costs more than all the rest, so a library is first ruled out by its globals.
        def on_call(frame: FrameType, event: str, arg: Any) -> TraceFunction | None:
            file = frame.f_globals.get("__file__")
            if file and not user_files[file]:
                return None
            return self._trace_call(frame) if user_files[frame.f_code.co_filename] else None

        self.on_call = on_call

    def others_are_traced(self) -> None:
        """Other threads now account for their own time, so stop using the process's clock."""
        self._wanted_clock = thread_time_ns

    def now(self) -> int:
        wall = perf_counter_ns()
        self._discount_waiting(wall)
        return wall - self.lost_ns

    @contextmanager
    def span(self, name: str) -> Iterator[Site]:
        """Measure a block of library code as if it were a line of its own."""
        caller = self.current
        key = ("", 0, name)
        scope = caller.scopes.get(key) or caller.scopes.setdefault(key, Scope(key, caller))
        site = self.current = scope.sites.get(0) or scope.sites.setdefault(0, Site(scope, 0))
        started, work_before = self.now(), self.work
        try:
            yield site
        finally:
            elapsed = max(0, self.now() - started)
            site.runs += self._weight
            site.counts[elapsed.bit_length()] += self._weight
            site.sums[elapsed.bit_length()] += elapsed * self._weight
            site.add_work(self.work - work_before, self._weight)
            self.current = caller

    def _discount_waiting(self, wall: int) -> None:
        gap = wall - self._last_event
        # When the clock changes, nothing tells whose work the gap was, and all of it is left out.
        same_clock, self._cpu_clock = self._cpu_clock is self._wanted_clock, self._wanted_clock
        waited = wall - self._cpu_clock()
        self.lost_ns += min(max(0, waited - self._waited_ns), gap) if same_clock else gap
        self._waited_ns, self._last_event = waited, wall

    def _trace_call(self, frame: FrameType) -> TraceFunction | None:
        if self._skipping:
            frame.f_trace = None  # a generator would keep the tracer of its last resumption
            return None
        code, caller = frame.f_code, self.current
        key = (code.co_filename, code.co_firstlineno, code.co_name)
        scope = caller.scopes.get(key) or caller.scopes.setdefault(key, Scope(key, caller))
        scope.calls += 1
        if scope.to_skip > 1 or scope.too_deep:
            scope.to_skip -= 1
            self._skipping, frame.f_trace_lines = True, False
            return self._stop_skipping
        frame.f_trace_lines = True
        return self._line_tracer(scope, SAMPLE_STRIDE if scope.to_skip else 1)

    def _stop_skipping(self, frame: FrameType, event: str, arg: Any) -> None:
        if event == "return":
            self._skipping = False

    def _line_tracer(self, scope: Scope, stands_for: int) -> TraceFunction:
        caller, sites, outer_weight = self.current, scope.sites, self._weight
        weight = self._weight = outer_weight * stands_for
        site: Site | None = None
        called = started = work_before = 0
        trips_left = _COMPREHENSION_TRIPS if scope.is_comprehension else -1

        def on_line(frame: FrameType, event: str, arg: Any) -> None:
            nonlocal site, called, started, work_before, trips_left
            if event == "exception":
                return
            wall = perf_counter_ns()
            if wall - self._last_event > _LONG_GAP_NS:
                self._discount_waiting(wall)
            now = wall - self.lost_ns
            if site is None:
                called = now
            else:
                elapsed = now - started if now > started else 0
                bucket = elapsed.bit_length()
                seen = site.counts[bucket] = site.counts[bucket] + weight
                site.sums[bucket] += elapsed * weight
                if self.work != work_before:
                    site.add_work(self.work - work_before, weight)
                if elapsed > _QUICK_LINE_NS and seen.bit_length() > (seen - weight).bit_length():
                    note_operands(site, frame)
            started, work_before = now, self.work
            if event == "line":
                line = frame.f_lineno
                site = sites.get(line) or sites.setdefault(line, Site(scope, line, frame.f_lasti))
                self.current = site
                if frame.f_lasti == site.entry:
                    site.runs += weight
                if trips_left > 0:
                    trips_left -= 1
                    if not trips_left and now - called < _COMPREHENSION_TRIPS * _QUICK_LINE_NS:
                        frame.f_trace_lines, site.details["trips_uncounted"] = False, True
            else:
                self._leave(scope, caller, outer_weight, now - called)
            self._last_event = finished = perf_counter_ns()
            self.lost_ns += finished - wall

        return on_line

    def _leave(self, scope: Scope, caller: Site, weight: int, elapsed: int) -> None:
        self.current, self._weight = caller, weight
        if scope.calls >= ALWAYS_TRACED_CALLS and elapsed < _QUICK_CALL_NS:
            scope.to_skip, scope.sampled = SAMPLE_STRIDE, True
        else:
            scope.to_skip = 0
        if self.on_idle and caller is self.root:
            self.on_idle()

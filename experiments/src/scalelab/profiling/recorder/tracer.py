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

# After this many calls, a quick function of a few lines is traced one call in SAMPLE_STRIDE, which
# is a prime so as not to fall in step with a batch size. Longer functions are always traced:
# tracing inflates them, and must do so alike at both sizes. A quick line is likewise timed one
# execution in SAMPLE_STRIDE, though every one is counted.
ALWAYS_TRACED_CALLS = 1000
SAMPLE_STRIDE = 31
_FEW_LINES = 12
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
        self._lines_run = 0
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
            site.add_time(elapsed, self._weight)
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
        if scope.to_skip > 1 or scope.too_deep or scope.is_cut:
            scope.to_skip -= 1
            self._skipping, frame.f_trace_lines = True, False
            return self._stop_skipping
        frame.f_trace_lines = True
        return self._line_tracer(scope, SAMPLE_STRIDE if scope.to_skip else 1)

    def _stop_skipping(self, frame: FrameType, event: str, arg: Any) -> None:
        if event == "return":
            self._skipping = False

    def _line_tracer(self, scope: Scope, stands_for: int) -> TraceFunction:
        """One function with its state in cells, since it runs for every line."""
        caller, sites, outer_weight = self.current, scope.sites, self._weight
        weight = self._weight = outer_weight * stands_for
        called, lines_before = perf_counter_ns() - self.lost_ns, self._lines_run
        trips_left = _COMPREHENSION_TRIPS if scope.is_comprehension else -1
        timed: Site | None = None
        timed_weight = timed_from = started = work_before = 0

        def on_line(frame: FrameType, event: str, arg: Any) -> None:
            nonlocal timed, timed_weight, timed_from, started, work_before, trips_left
            if event == "line":
                line, offset = frame.f_lineno, frame.f_lasti
                site = sites.get(line) or sites.setdefault(line, Site(scope, line, offset))
                self.current = site
                self._lines_run += 1
                if offset == site.entry:
                    site.runs += weight
                trips_left -= 1
                site.untimed -= offset == site.quick_from
                untimed = site.untimed and offset == site.quick_from
                if untimed and timed is None and trips_left:
                    return
            elif event == "exception":
                return
            wall = perf_counter_ns()
            if wall - self._last_event > _LONG_GAP_NS:
                self._discount_waiting(wall)
            now = wall - self.lost_ns
            if timed is not None:
                elapsed = now - started if now > started else 0
                seen = timed.add_time(elapsed, timed_weight)
                if self.work != work_before:
                    timed.add_work(self.work - work_before, timed_weight)
                if elapsed > _QUICK_LINE_NS:
                    if seen.bit_length() > (seen - timed_weight).bit_length():
                        note_operands(timed, frame)
                elif seen > ALWAYS_TRACED_CALLS and not timed.untimed:
                    timed.quick_from, timed.untimed = timed_from, SAMPLE_STRIDE
            if event == "return":
                scope.is_short &= self._lines_run - lines_before <= _FEW_LINES
                self._leave(scope, caller, outer_weight, now - called)
            elif not trips_left and _is_plain_and_quick(scope, now - called):
                frame.f_trace_lines, scope.is_cut, timed = False, True, None
            elif untimed:
                timed = None
            else:
                timed, timed_weight, timed_from = site, weight, offset
                if offset == site.quick_from and not site.untimed:
                    timed_weight, site.quick_from = weight * SAMPLE_STRIDE, -1
            started, work_before = now, self.work
            self._last_event = finished = perf_counter_ns()
            self.lost_ns += finished - wall

        return on_line

    def _leave(self, scope: Scope, caller: Site, weight: int, elapsed: int) -> None:
        self.current, self._weight = caller, weight
        if scope.is_short and scope.calls >= ALWAYS_TRACED_CALLS and elapsed < _QUICK_CALL_NS:
            scope.to_skip, scope.sampled = SAMPLE_STRIDE, True
        else:
            scope.to_skip = 0
        if self.on_idle and caller is self.root:
            self.on_idle()


def _is_plain_and_quick(comprehension: Scope, elapsed: int) -> bool:
    calls_user_code = any(site.scopes for site in comprehension.sites.values())
    return not calls_user_code and elapsed < _COMPREHENSION_TRIPS * _QUICK_LINE_NS

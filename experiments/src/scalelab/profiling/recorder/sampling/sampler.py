"""Samples the stack of each thread, and charges it with the time since the last sample."""

import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from operator import add, sub
from types import FrameType

from ....guard.entry import is_supervised
from ..protocol import Task
from .functions import FunctionProfile
from .stacks import Chain, Entry, Pending, Stacks
from .timer import Timer, cpu_seconds_of
from .values import collector_held
from .yardstick import Yardstick

# Short runs need fine samples. A longer one still gets more of them, at less cost a second.
_INTERVALS = {"time": (0.001, 0.01), "steps": (0.002, 0.04), "bytes": (0.01, 0.01)}
_FINEST, _SAMPLES_BEFORE_SLOWING = 0.0003, {"time": 300, "steps": 50, "bytes": 300}
_QUIET_SAMPLES, _WAKING_SECONDS = 10, 0.0004
# A signal that comes just before a wait begins wakes nobody, so it is sent again. Native code may
# start its wait afresh each time, so that is soon only in those of these modules.
_AGAIN, _AGAIN_SOON, _WAITING_MODULES = 0.25, 0.01, ("threading", "selectors")

Charged = Callable[[Entry, Chain, FrameType, float, float, float], None]


class Sampler:
    """`on_sample` gets each main-thread sample's CPU time with the kernel's, its waiting
    and its wall time.

    `on_idle` runs after each sample, off the clock.
    """

    def __init__(
        self, stacks: Stacks, profile: FunctionProfile, notes: list[str], task: Task
    ) -> None:
        self.stacks, self.pending = stacks, Pending(stacks)
        self.on_sample: Charged = lambda *_: None
        self.on_idle: Callable[[], None] = lambda: None
        mode = "time" if task.inspection else task.mode
        shortest, self._longest = _INTERVALS[mode]
        self._before_slowing = _SAMPLES_BEFORE_SLOWING[mode]
        self._counted_from = 0
        self._shortest = _FINEST if task.is_brief else shortest
        self.count, self.interval, self.wall_off_clock = 0, self._shortest, 0.0
        self._profile, self._notes = profile, notes
        self._main = threading.get_ident()
        # The guard's supervisor sees each signal first, and the kernel counts that as a wait.
        self._waits_for_signal = bool(task.plan and is_supervised(task.plan))
        self._suspensions, self._is_due, self._is_running = 0, False, False
        self._quiet, self.pool_seconds = 0, 0.0
        self._wakes = self._is_in_python_wait = False
        self._thread_clocks: dict[int, float] = {}
        self._last_work: dict[int, tuple[Entry, Chain, int | None]] = {}
        """Each thread's latest sample of the user's code, and its count at the last look."""
        self._yardstick = Yardstick()
        self.yardstick = self._yardstick.seconds
        self._started = time.perf_counter()
        self._last = self._suspended_at = _clocks()

    def start(self, wakes: bool) -> None:
        """With `wakes` it breaks into any wait, so that no other Python handler is left pending."""
        self._timer, self._is_running = Timer(), True
        self._wakes = wakes
        signal.signal(signal.SIGPROF, self._on_signal)
        signal.siginterrupt(signal.SIGPROF, wakes)
        self._set_timer(self.interval)

    def begin_finely(self) -> None:
        """The steps may be short beside what came before them."""
        self._counted_from = self.count

    def wake_from_waits(self) -> None:
        """Otherwise a main thread that waits for other threads would never be sampled."""
        if self._is_running and threading.get_ident() == self._main:
            signal.siginterrupt(signal.SIGPROF, True)
            if not self._wakes:
                self._wakes = True
                self._set_timer(self.interval)

    def stop(self) -> None:
        if self._is_running:
            self._is_running = False
            self._timer.set(0)

    @property
    def is_displaced(self) -> bool:
        return self._is_running and signal.getsignal(signal.SIGPROF) != self._on_signal

    @property
    def seconds(self) -> float:
        """On the script's own clock."""
        now = self._suspended_at[0] if self._suspensions else time.perf_counter()
        return now - self._started - self.wall_off_clock

    def suspend(self) -> None:
        """Take what follows off the clock, and out of cProfile's sight. Only the main thread's."""
        if threading.get_ident() == self._main:
            self._suspensions += 1
            if self._suspensions == 1:
                self._profile.hide()
                self._suspended_at = _clocks()

    def resume(self) -> None:
        if threading.get_ident() == self._main:
            if self._suspensions == 1:
                spent = [*map(sub, _clocks(), self._suspended_at)]
                self._last = [*map(add, self._last, spent)]
                self.wall_off_clock += spent[0]
                self._profile.show()  # a signal that arrives within this must find it suspended
                self._suspensions = 0
                if self._is_due and self._is_running:
                    self._is_due = False
                    # Uneven, so that it cannot keep time with a loop.
                    self._set_timer(self.interval * (0.5 + self.count * 0.618 % 1))
            elif self._suspensions:
                self._suspensions -= 1

    def _set_timer(self, seconds: float) -> None:
        again = _AGAIN_SOON if self._is_in_python_wait else _AGAIN
        self._timer.set(seconds, again * self._wakes)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._is_due = True
        if self._suspensions or not self._is_running or frame is None:
            return
        with suppress(Exception):  # such as near the recursion limit
            self.suspend()
            try:
                with collector_held():
                    self._sample(frame)
                    self.on_idle()
            except RecursionError:
                pass
            except Exception as error:
                notes = [*self._notes, f"Part of the probe failed: {error!r}"]
                self._notes[:] = [*dict.fromkeys(notes)][:3]
            finally:
                self.resume()

    def _sample(self, frame: FrameType) -> None:
        now, last = self._suspended_at, self._last
        wall, user, system, faults, own, waits = map(sub, now, last)
        waits = max(0.0, waits - self._waits_for_signal)
        self._last, self.count = now, self.count + 1
        self._is_in_python_wait = frame.f_globals.get("__name__") in _WAITING_MODULES
        self.yardstick = self._yardstick.since_last_sample(now[0])
        # Past a threshold of the allocator, the kernel maps and frees fresh pages for each large
        # array, in any script. So its time counts only in stretches without page faults.
        self._quiet = 0 if faults else self._quiet + 1
        in_threads = self._sample_threads()
        self.pool_seconds += user + system - own - in_threads
        cpu = max(0.0, user + system * (self._quiet > _QUIET_SAMPLES) - in_threads)
        # It only woke for the sample. One that lost its core to another job did not wait.
        if waits and cpu < _WAKING_SECONDS and own < wall / 2:
            cpu = 0.0
        chain = self.stacks.path(frame)
        if not chain.is_own:
            entry = self.stacks.entry(chain)
            self._charge(entry, cpu, wall)
            entry.stack.page_faults += int(faults)
            entry.stack.idle += (idle := max(0.0, wall - own) if waits else 0.0)
            # To wait for a library's own threads is no more than their work, on an idle machine.
            busy = max(0.0, user + system - in_threads) if cpu else 0.0
            is_pooled = busy - own > max(own, _WAKING_SECONDS) / 4
            self.on_sample(entry, chain, frame, busy, idle * (not is_pooled), wall)
        slowing = max(1, (self.count - self._counted_from) / self._before_slowing)
        self.interval = min(self._longest, self._shortest * slowing)

    def _sample_threads(self) -> float:
        """Returns the CPU time of the other threads that run the user's code."""
        if threading.active_count() == 1 or sys.platform != "linux":
            return 0.0
        total, frames = 0.0, sys._current_frames()
        del frames[self._main]  # this very frame: the cycle would keep the others' variables alive
        for thread in threading.enumerate():
            native = thread.native_id
            if native and thread.ident in frames and (now := cpu_seconds_of(native)):
                cpu, self._thread_clocks[native] = now - self._thread_clocks.get(native, 0), now
                chain = cpu and self.stacks.path(frames[thread.ident], is_main_thread=False)
                if chain and chain.user_frames:
                    total += cpu
                    entry = self.stacks.entry(chain, is_main_thread=False)
                    self._charge(entry, cpu, cpu)
                    self.on_sample(entry, chain, frames[thread.ident], cpu, 0.0, 0.0)
                    self._last_work[native] = entry, chain, None
                elif chain and native in self._last_work:
                    # A pool's thread is mostly caught between two tasks. Its time is theirs, and
                    # not the main thread's wait, if one has just ended or the counts show more.
                    entry, work, before = self._last_work[native]
                    trips = sum(counter.value for counter in work.counters)
                    self._last_work[native] = entry, work, trips
                    if trips != before:
                        total += cpu
                        self._charge(entry, cpu, cpu)
        return total

    def _charge(self, entry: Entry, cpu: float, wall: float) -> None:
        self.pending.note(entry)
        stack = entry.stack
        stack.cpu += cpu
        stack.yardsticks += cpu / self.yardstick
        stack.wall += wall
        stack.samples += 1
        # A late sample of the main thread has waited for one native call, and so is exact. Another
        # thread may have been anywhere meanwhile.
        doubt = min(cpu, 2 * self.interval) * self.interval
        stack.variance += doubt if stack.is_main_thread else max(doubt, cpu**2)


def _clocks() -> list[float]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return [
        time.perf_counter(),
        usage.ru_utime,
        usage.ru_stime,
        usage.ru_minflt,
        time.thread_time(),
        usage.ru_nvcsw,
    ]

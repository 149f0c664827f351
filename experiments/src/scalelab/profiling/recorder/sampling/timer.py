"""A timer that sends the main thread a SIGPROF each time that it is set.

It follows the wall clock, since CPU timers tick only every 4 ms and never while the script waits.
Only the handler sets it again, so a native call is as a rule interrupted once at most.
"""

import signal
import struct
import sys
import threading
import time

_SIGEV_THREAD_ID = 4


def cpu_seconds_of(native_id: int) -> float:
    """By Linux's clock of that thread. Zero once it has ended, and on other systems."""
    try:
        return time.clock_gettime(~native_id << 3 | 6)
    except OSError:
        return 0.0


class Timer:
    def __init__(self) -> None:
        self._id = None
        if sys.platform == "linux":
            import ctypes

            libc = ctypes.PyDLL(None)  # it keeps the GIL, which another thread would take
            self._clock = libc if hasattr(libc, "timer_create") else ctypes.PyDLL("librt.so.1")
            thread = threading.get_native_id()
            event = struct.pack("Piii44x", 0, signal.SIGPROF, _SIGEV_THREAD_ID, thread)
            identifier = ctypes.c_void_p()
            if not self._clock.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(identifier)):
                self._id = identifier

    def set(self, seconds: float, again: float = 0.0) -> None:
        """Zero stops it. It goes off `again` while the handler does not run. Both are under 1 s."""
        if self._id is None:
            signal.setitimer(signal.ITIMER_PROF, seconds)
        else:
            times = struct.pack("4l", 0, int(again * 1e9), 0, int(seconds * 1e9))
            self._clock.timer_settime(self._id, 0, times, None)

"""A timer that sends the main thread one SIGPROF each time that it is set.

It follows the wall clock, since CPU timers tick only every 4 ms and never while the script waits.
Only the handler sets it again, so a native call is interrupted once at most.
"""

import signal
import struct
import sys
import threading
import time

_SIGEV_THREAD_ID, _AGAIN_NS = 4, 250_000_000


class Timer:
    def __init__(self, repeats: bool) -> None:
        """If it `repeats`, it goes on slowly while the handler does not run."""
        self._id, self._again_ns = None, _AGAIN_NS * repeats
        if sys.platform == "linux":
            import ctypes

            libc = ctypes.PyDLL(None)  # it keeps the GIL, which another thread would take
            self._clock = libc if hasattr(libc, "timer_create") else ctypes.PyDLL("librt.so.1")
            thread = threading.get_native_id()
            event = struct.pack("Piii44x", 0, signal.SIGPROF, _SIGEV_THREAD_ID, thread)
            identifier = ctypes.c_void_p()
            if not self._clock.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(identifier)):
                self._id = identifier

    def set(self, seconds: float) -> None:
        """Zero stops it. It must be less than a second."""
        if self._id is None:
            signal.setitimer(signal.ITIMER_PROF, seconds)
        else:
            self._clock.timer_settime(
                self._id, 0, struct.pack("4l", 0, self._again_ns, 0, int(seconds * 1e9)), None
            )

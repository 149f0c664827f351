"""Times a fixed piece of work now and then, to learn how fast the machine is running.

CPU time is no measure of work: on a shared machine, or beside a busy hyperthread, the same code
takes up to twice as much of it, for seconds on end.
"""

import time

_EVERY_SECONDS, _TRIES, _WORK = 0.005, 3, range(-250, 250)


class Yardstick:
    def __init__(self) -> None:
        self.seconds, self._read_at = _read(), 0.0

    def since_last_sample(self, now: float) -> float:
        """The mean of the readings at both ends, which one native call may have kept far apart."""
        before = self.seconds
        if now - self._read_at >= _EVERY_SECONDS:
            self.seconds, self._read_at = _read(), now
        return (before + self.seconds) / 2


def _read() -> float:
    """The least of a few tries, since the first finds the caches cold."""
    tries = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        sum(map(abs, _WORK))
        tries.append(time.perf_counter() - started)
    return min(tries)

"""Waits for a job, and passes on the signals that were meant for it, each exactly once."""

import os
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import NoReturn

_NAMES = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "URG", "WINCH", "XCPU")
# A terminal or a scheduler sends a signal to the job too, and a second Ctrl-C means "do not save".
# Then it also reaches a witness, which has the job's words on its command line for `pkill -f`.
_WITNESS = """import os, signal
os.set_blocking(1, False)
signal.set_wakeup_fd(1)
for number in (numbers := signal.pthread_sigmask(signal.SIG_BLOCK, [])):
    signal.signal(number, lambda *_: None)
signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
os.read(0, 1)"""
_AT_ONCE = 0.2


class Relay:
    """Make it before the job, so that no signal is lost."""

    def __init__(self) -> None:
        self._own, written = os.pipe()
        os.set_blocking(written, False)
        signal.set_wakeup_fd(written)
        numbers = (signal.Signals[f"SIG{name}"] for name in _NAMES)
        # One that is ignored, as under `nohup`, stays so for the job.
        self._numbers = [each for each in numbers if signal.getsignal(each) is not signal.SIG_IGN]
        for number in (*self._numbers, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)

    def wait_for(self, job: "subprocess.Popen[bytes]", words: list[str]) -> int:
        witness = self._start_witness(words)
        pipes = [self._own, *([witness.stdout.fileno()] if witness and witness.stdout else [])]
        due, shared = dict[int, float](), dict[int, float]()
        while job.poll() is None:
            for pipe in select.select(pipes, [], [], _AT_ONCE / 4 if due else None)[0]:
                numbers = os.read(pipe, 64)
                pipes = pipes if numbers else pipes[:1]
                for number in {*numbers}.intersection(self._numbers):
                    (due if pipe == self._own else shared)[number] = time.monotonic()
            for number, moment in [*due.items()]:
                if shared.get(number, -_AT_ONCE) > moment - _AT_ONCE:
                    del due[number]
                elif time.monotonic() > moment + _AT_ONCE:
                    job.send_signal(number)
                    del due[number]
        if witness:
            witness.kill()
            witness.wait()
        return job.returncode

    def _start_witness(self, words: list[str]) -> "subprocess.Popen[bytes] | None":
        mask = signal.pthread_sigmask(signal.SIG_SETMASK, self._numbers)
        try:
            command = [sys.executable, "-ISc", _WITNESS, *words]
            return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError:
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def end_as(status: int) -> NoReturn:
    """A shell tells a death by a signal from an exit, and stops its loop after a Ctrl-C."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)

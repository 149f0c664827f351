"""Ends all that a piece of work has started, also when its command is killed outright.

It is run as a script, and waits for its input to close: `python reaper.py GROUP MARK`.
"""

import os
import sys
from contextlib import suppress

_KILL = 9


def reaper_command(group: int, mark: str) -> list[str]:
    """It kills the process group, and any process that has left that but has `mark` in its
    environment, as torchrun's workers do."""
    return [sys.executable, "-IS", __file__, str(group), mark]


def _reap(group: int, mark: bytes) -> None:
    sys.stdin.buffer.read()
    with suppress(OSError):
        os.killpg(group, _KILL)
    for process in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError), open(f"/proc/{process}/environ", "rb") as variables:
            if mark in variables.read().split(b"\0") and int(process) != os.getpid():
                os.kill(int(process), _KILL)


if __name__ == "__main__":
    _reap(int(sys.argv[1]), os.fsencode(sys.argv[2]))

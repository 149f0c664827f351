"""Weighs the heap in a copy of the process, so that the script waits only for the copying."""

import ctypes
import fcntl
import gc
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..ownership import UserFiles
from ..protocol import WEIGHING_FILES
from .roots import OWN_PACKAGE
from .usage import free_memory, memory_limit
from .walk import Node, Walk

_CLONE, _ALL_CHILDREN = {"x86_64": 56, "aarch64": 220}, 0x40000000
# A copy takes about this much for each of the script's objects. It needs that, and leaves this
# share of the memory to the script.
_BYTES_AN_OBJECT, _RESERVE = 250, 0.1
# A copy may have caught another thread holding a lock, and then never ends.
_LEAST_DEADLINE, _OBJECTS_A_SECOND = 30, 30_000
_LIGHTEST_PATH, _NICENESS = 2000, 10
_LASTING_MARKS = ("graph", "views", "tracebacks", "chain")

_libc = ctypes.PyDLL(None)


class Snapshots:
    def __init__(self, folder: str, user_files: UserFiles, is_whole: bool) -> None:
        """Unless `is_whole`, it weighs only what the user's own code reaches."""
        self.is_whole = is_whole
        self.name = f"{os.getpid()}-{time.time_ns()}"
        self.was_short_of_memory = False
        self._folder, self._user_files = folder, user_files
        self._running: list[int] = []
        self._asleep, self._copying_seconds = set[int](), 0.0
        self.niceness = 0 if is_whole else _NICENESS  # otherwise the script is being timed
        self.count, self._reserve = 0, _RESERVE * memory_limit()

    def running(self) -> int:
        """How many copies there are. They are ended if the script needs their memory."""
        if self._running and free_memory() < self._reserve:
            self.was_short_of_memory = True
            self.end_all()
        # A copy has nothing to wait for, unless it has caught another thread holding a lock.
        asleep = {*filter(_is_asleep, self._running)}
        for copy in asleep & self._asleep:
            os.kill(copy, signal.SIGKILL)
        self._asleep = asleep
        self._running = [copy for copy in self._running if not _has_ended(copy, os.WNOHANG)]
        return len(self._running)

    def end_all(self) -> None:
        for copy in self._running:
            os.kill(copy, signal.SIGKILL)
        self._running = [copy for copy in self._running if not _has_ended(copy, 0)]

    def take(self, seconds: float) -> None:
        needed = _BYTES_AN_OBJECT * sys.getallocatedblocks() * (1 + len(self._running))
        if free_memory() - needed < self._reserve:
            self.was_short_of_memory = True
            return
        self.count += 1
        name = WEIGHING_FILES.format(f"{self.name}-{self.count:04}")
        with Path(self._folder, name).open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # it holds until the copy has ended, however it did
            copy, self._copying_seconds = _copy_process(self._copying_seconds)
            if not copy:
                self._weigh(seconds, file.fileno())
        self._running += [copy] * (copy > 0)

    def _weigh(self, seconds: float, descriptor: int) -> NoReturn:
        """It frees nothing of the script's: a finaliser might delete a file or flush a buffer."""
        try:
            _stand_apart(descriptor)
            os.nice(self.niceness)
            (walk := Walk(self._user_files)).weigh_users()
            if self.is_whole:
                walk.weigh_the_rest()
            _add_up(walk.top)
            scopes = [each for each in walk.top.children.values() if each.path != (OWN_PACKAGE,)]
            _write({"seconds": seconds, "paths": [r for s in scopes for r in _rows(s)]})
        except BaseException:
            _write({"error": traceback.format_exc(limit=-1)})
        finally:
            _libc._exit(0)
        raise AssertionError


def wait_for_weighings(folder: str) -> None:
    """Those of every process."""
    for path in Path(folder).glob(WEIGHING_FILES.format("*")):
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)


def _copy_process(last_seconds: float) -> tuple[int, float]:
    """Unlike `os.fork`, it runs no library's handlers, leaves the other threads' frames in place,
    and makes a child that the script's own `wait` and SIGCHLD do not see.

    Returns the child, and how long the copying took.
    """
    usual = sys.getswitchinterval()
    # A thread that asked for the interpreter's lock now would be waited for, in the copy, for ever.
    sys.setswitchinterval(min(0.2 + 3 * last_seconds, 5))
    time.sleep(0)
    started = time.monotonic()
    number = _CLONE.get(os.uname().machine) if sys.platform == "linux" else None
    copy = _libc.syscall(number, 0, 0, 0, 0, 0) if number else _libc.fork()
    sys.setswitchinterval(usual)
    return int(copy), time.monotonic() - started


def _is_asleep(copy: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{copy}/stat").read_bytes().rpartition(b") ")[2].startswith(b"S")
    return False


def _has_ended(copy: int, options: int) -> bool:
    with suppress(ChildProcessError):
        return bool(os.waitpid(copy, options | _ALL_CHILDREN * (sys.platform == "linux"))[0])
    return True


def _stand_apart(descriptor: int) -> None:
    """From the script's signals, files and share of the machine. `descriptor` becomes number 0."""
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGALRM})
    _libc.signal(signal.SIGALRM, ctypes.c_void_p(0))
    signal.alarm(_LEAST_DEADLINE + sys.getallocatedblocks() // _OBJECTS_A_SECOND)
    os.dup2(descriptor, 0)
    os.closerange(1, os.sysconf("SC_OPEN_MAX"))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    sys.settrace(None)
    gc.disable()


def _write(content: Any) -> None:
    with open(0, "w", encoding="ascii") as file:
        file.write(json.dumps(content))


def _add_up(node: Node) -> None:
    for child in node.children.values():
        _add_up(child)
        node.bytes += child.bytes
        node.device_bytes += child.device_bytes
        for mark in child.marks:
            if mark in _LASTING_MARKS:
                node.mark(mark)


def _rows(node: Node) -> Iterator[Any]:
    if node.bytes >= _LIGHTEST_PATH:
        facts = node.type, node.is_users, node.marks, node.limit
        yield (
            node.path,
            facts,
            node.bytes,
            node.device_bytes,
            node.count,
            node.length,
            node.identity,
        )
        for child in node.children.values():
            yield from _rows(child)

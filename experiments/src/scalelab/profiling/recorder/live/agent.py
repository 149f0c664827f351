"""A thread in each process of a watched job. It reads the memory, and does as its watcher says.

Whatever goes wrong, such as the watcher's death, it leaves without a word.
"""

import atexit
import ctypes
import json
import os
import signal
import sys
from _socket import AF_UNIX, socket
from _thread import start_new_thread
from contextlib import closing, suppress
from importlib import _bootstrap
from pathlib import Path
from time import monotonic, sleep, thread_time

from ..heap.native import NativeWatch
from ..heap.snapshot import Snapshots
from ..heap.usage import UsageMeter, device_limit, free_memory
from ..imports import module_files
from ..ownership import PACKAGE_FOLDERS, UserFiles
from ..recording import Inspected, Usage
from .messages import SOCKET_FILE, Orders, Settings, Status
from .tracing import LiveTrace

# A process that ends sooner than this is never heard of.
_FIRST_WAIT = 0.2
_SHARE_OF_TIME, _ROOM_EVERY, _PATIENCE = 0.005, 5.0, 600
_PR_SET_PTRACER = 0x59616D61

_agents: list["Agent"] = []


class Agent:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.is_wanted = settings, True
        self.idle_since: float | None = None
        self.idle_seconds = 0.0
        self.new_cells: dict[str, tuple[int, str]] = {}
        self.user_files: UserFiles | None = None
        self._snapshots: Snapshots | None = None
        self._trace: LiveTrace | None = None
        self._native: NativeWatch | None = None
        self._switch_interval: float | None = None
        self._modules, self._look_until, self._next_room = 0, 0.0, 0.0

    def start(self) -> None:
        """`threading` does not list the thread, and none of the job's signals goes to it."""
        if any(each.settings == self.settings for each in _agents):
            return
        _agents.append(self)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            start_new_thread(self._run, ())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _run(self) -> None:
        with suppress(BaseException):
            sleep(_FIRST_WAIT)
            self._serve()
        with suppress(BaseException):
            _agents.remove(self)
            self._leave()

    def _serve(self) -> None:
        own = self.user_files = self.user_files or user_files_of(self.settings)
        snapshots = self._snapshots = Snapshots(self.settings.folder, own, is_whole=False)
        snapshots.niceness = 0  # or a job that uses every core would never be weighed
        status = Status(snapshots.name, os.getpid(), 0.0, _usage(), python=sys.executable)
        status.rank = int(rank) if (rank := os.getenv("LOCAL_RANK", "")).isdigit() else None
        while self.is_wanted:
            started, wait = thread_time(), _FIRST_WAIT
            if self.idle_since is None:
                with suppress(Exception):  # the job may be half-way through anything
                    self._read(status, own, snapshots)
                orders = self._exchange(status)
                wait = max(orders.wait, (thread_time() - started) / _SHARE_OF_TIME)
                try:
                    self._obey(orders, status, own, snapshots)
                except Exception as error:
                    status.problem = repr(error)
            elif self._trace or self._native:
                self._end_look(status, own)
            sleep(min(wait, _ROOM_EVERY))

    def _read(self, status: Status, own: UserFiles, snapshots: Snapshots) -> None:
        status.seconds = monotonic() - self.idle_seconds
        status.usage = _usage()
        if status.seconds >= self._next_room:
            status.room, status.device_limit = status.usage.resident + free_memory(), device_limit()
            self._next_room = status.seconds + _ROOM_EVERY
        has_imported = self._modules != (modules := len(sys.modules))
        status.is_importing = has_imported and bool(vars(_bootstrap)["_module_locks"])
        files = (vars(module).get("__file__") for module in (own.modules() if has_imported else ()))
        status.user_files, self._modules = sorted({*map(str, filter(None, files))}), modules
        status.cells = {file: self.new_cells.pop(file) for file in [*self.new_cells]}
        if self._trace and self._trace.is_over:
            self._trace.drop_copied_variables()
        if status.seconds > self._look_until or (self._trace and self._trace.is_over):
            self._end_look(status, own)
        status.is_busy = bool(snapshots.running() or self._look_until)
        status.was_short_of_memory = snapshots.was_short_of_memory

    def _exchange(self, status: Status) -> Orders:
        """No descriptor stays open: the job may close them all, and use their numbers again."""
        with closing(socket(AF_UNIX)) as watcher:
            watcher.settimeout(_PATIENCE)
            watcher.connect(str(Path(self.settings.folder, SOCKET_FILE)))
            watcher.sendall(json.dumps(status, default=vars).encode() + b"\n")
            answer = b""
            while not answer.endswith(b"\n") and (more := watcher.recv(1 << 16)):
                answer += more
        return Orders(**json.loads(answer))

    def _obey(self, orders: Orders, status: Status, own: UserFiles, snapshots: Snapshots) -> None:
        if orders.reader and sys.platform == "linux":
            ctypes.PyDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(orders.reader), 0, 0, 0)
        if orders.weigh:
            snapshots.is_whole, started = orders.weigh == "whole", thread_time()
            self._switch_interval = sys.getswitchinterval()
            snapshots.take(monotonic() - self.idle_seconds)
            self._switch_interval, status.pause = None, thread_time() - started
        elif orders.trace and LiveTrace.is_possible():
            paths = [(Inspected(tuple(path)), is_rebound) for path, is_rebound in orders.trace]
            status.inspected = [inspected for inspected, _ in paths]
            self._trace, self._look_until = (
                LiveTrace(own, paths),
                status.seconds + orders.look_seconds,
            )
        elif orders.follows_native:
            with suppress(ImportError):
                file = Path(self.settings.folder, f"native-{status.name}.bin")
                file.unlink(missing_ok=True)
                self._native = NativeWatch(file, orders.memray_at, monotonic())
                self._look_until = status.seconds + orders.look_seconds

    def _end_look(self, status: Status, own: UserFiles) -> None:
        native, self._native, self._look_until = self._native, None, 0.0
        if self._trace:
            self._trace.stop()
        if native:
            status.native_leaks = native.finish(own, monotonic())

    def stop_work(self) -> None:
        if self._snapshots:
            self._snapshots.end_all()
        native, self._native = self._native, None
        if native:
            native.stop()
        if self._trace:
            self._trace.stop()

    def _leave(self) -> None:
        self.stop_work()
        if self._trace:
            sleep(_FIRST_WAIT)
            self._trace.drop_copied_variables()

    def go_on_in_child(self) -> None:
        if self._switch_interval:  # it is raised while the process is being copied
            sys.setswitchinterval(self._switch_interval)
        if self._trace:
            self._trace.stop()
        agent = Agent(self.settings)
        agent.user_files, agent.idle_seconds = self.user_files, self.idle_seconds
        agent.start()


def user_files_of(settings: Settings) -> UserFiles:
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or ".").resolve()
    is_own = script.suffix == ".py" and PACKAGE_FOLDERS.isdisjoint(script.parts)
    main = script if is_own else None
    for top in module_files(settings.module.partition(".")[0]) if settings.module else ():
        main = top.parent if top.stem == "__init__" else top
    return UserFiles(main, [".", *[str(script.parent)] * is_own])


def _usage() -> Usage:
    with closing(UsageMeter()) as meter:
        return meter.read()


def _after_fork() -> None:
    inherited, _agents[:] = [*_agents], []
    for agent in inherited:
        with suppress(Exception):
            agent.go_on_in_child()


def _at_exit() -> None:
    for agent in [*_agents]:
        agent.is_wanted = False
        with suppress(Exception):
            agent.stop_work()


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_at_exit)

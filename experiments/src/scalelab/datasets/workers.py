"""Worker processes that outlast a dataset, so that each pays for its imports once.

`ProcessPoolExecutor` would do, but there one killed worker fails every task in the pool.
"""

import gc
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, Self, TextIO

from scalelab.datasets.jobs import Job, Outcome
from scalelab.errors import ScalelabError

# Tasks go by name: importing them would configure Kedro, and its logging, in the caller.
EXECUTE = "scalelab.datasets.execute:execute"
SURVEY = "scalelab.datasets.survey:survey"
LOAD_CONTEXT = "scalelab.datasets.survey:load_context"

TICK_SECONDS = 0.2
_GRACE_SECONDS = 3
# On a cluster nobody is left to stop a worker if the command that began the run is killed.
_IDLE_SECONDS = 600
# What most workers would import anyway. None of it has side effects, as `kedro.framework` has.
_SHARED_IMPORTS = (
    "dynaconf",
    "filelock",
    "jinja2",
    "kedro.config",
    "kedro.io",
    "kedro.logging",
    "kedro.validation",
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "requests",
)
# Python's 700 has the collector walk the libraries' long-lived objects again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class WorkerDiedError(ScalelabError):
    pass


class Worker:
    def __init__(self, *, fork: bool) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self._busy = False

    @property
    def alive(self) -> bool:
        return bool(self._process.is_alive())

    def submit(self, task: str, *arguments: object) -> None:
        self._busy = True
        with suppress(OSError):  # If it has died, `result` says how.
            self.connection.send((task, arguments))

    def has_result(self, timeout: float = 0) -> bool:
        # A dead worker's children can keep the connection open.
        return self.connection.poll(timeout) or not self.alive

    def result(self) -> Any:
        while not self.has_result(TICK_SECONDS):
            pass
        try:
            if not self.connection.poll():
                raise EOFError
            result = self.connection.recv()
        except (EOFError, OSError):
            self._process.join(_GRACE_SECONDS)
            self.stop()
            raise WorkerDiedError(_obituary(self._process.exitcode)) from None
        self._busy = False
        if isinstance(result, ScalelabError):
            raise result
        return result

    def outcome(self) -> Outcome:
        try:
            outcome: Outcome = self.result()
        except ScalelabError as error:
            return Outcome("failed", error=str(error))
        return outcome

    def ask_to_stop(self) -> None:
        if self._busy:
            self._process.terminate()
        with suppress(OSError):
            self.connection.send(None)

    def stop(self) -> None:
        """Wait briefly for the worker to tidy up, then end it and whatever it started."""
        if self.connection.closed:
            return
        self._process.join(_GRACE_SECONDS)
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()
        self.connection.close()


class LocalPool:
    """Starts workers as they are needed, and stops them all on the way out."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size or _usable_cores()
        self._workers: list[Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        stop_all(self._workers)

    def call(self, task: str, *arguments: object) -> Any:
        worker = self._idle_worker(busy=())
        worker.submit(task, *arguments)
        return worker.result()

    def run(self, jobs: Sequence[Job], tick: Callable[[], None]) -> Iterator[tuple[Job, Outcome]]:
        waiting = deque(jobs)
        running: dict[Worker, Job] = {}
        while waiting or running:
            while waiting and len(running) < self._size:
                worker = self._idle_worker(busy=list(running))
                running[worker] = waiting.popleft()
                worker.submit(EXECUTE, running[worker])
            wait([worker.connection for worker in running], TICK_SECONDS)
            tick()
            for worker in [worker for worker in running if worker.has_result()]:
                yield running.pop(worker), worker.outcome()

    def _idle_worker(self, busy: Sequence[Worker]) -> Worker:
        for worker in self._workers:
            if worker not in busy and worker.alive:
                return worker
        # Forked workers share one import of the big libraries. Only Linux forks them safely.
        fork = sys.platform == "linux"
        use_one_thread()
        if fork:
            _share_imports()
        self._workers.append(Worker(fork=fork))
        return self._workers[-1]


def stop_all(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.ask_to_stop()
    for worker in workers:
        worker.stop()


def use_one_thread() -> None:
    """Datasets are what runs in parallel, and sums must not depend on how many there are."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@cache
def _share_imports() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for module in _SHARED_IMPORTS:
        with suppress(ImportError):
            import_module(module)
    gc.freeze()  # Or each worker's collections would copy the pages that they share.


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _obituary(exit_code: int) -> str:
    if exit_code >= 0:
        return f"Its process ended with status {exit_code}."
    hint = ", most likely for want of memory; fewer JOBS use less" * (exit_code == -signal.SIGKILL)
    return f"Its process was killed by {signal.Signals(-exit_code).name}{hint}."


def _serve(connection: Connection) -> None:
    os.setsid()  # A group of its own, so that its children can be stopped with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    use_one_thread()
    sys.stdout, sys.stderr = (_silenced(descriptor) for descriptor in (1, 2))
    with suppress(KeyboardInterrupt, EOFError):
        while connection.poll(_IDLE_SECONDS) and (request := connection.recv()):
            task, arguments = request
            try:
                connection.send(pkgutil.resolve_name(task)(*arguments))
            except ScalelabError as error:
                connection.send(error)
            except Exception as error:
                connection.send(ScalelabError(f"{type(error).__name__}: {error}"))


def _silenced(descriptor: int) -> TextIO:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return os.fdopen(descriptor, "w", buffering=1, errors="backslashreplace", closefd=False)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)

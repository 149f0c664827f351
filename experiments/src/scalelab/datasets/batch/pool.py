"""Worker processes that outlast a dataset, so that each pays for its imports once.

`ProcessPoolExecutor` would do, but there one killed worker fails every task in the pool.
"""

import gc
import inspect
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from typing import Self, TypeVar

from scalelab.datasets.batch.process import TICK_SECONDS, Worker, stop_all
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.project import Project
from scalelab.datasets.worker import tasks
from scalelab.datasets.worker.serve import use_one_thread

Result = TypeVar("Result")

# What most workers would import anyway. None of it has side effects, as `kedro.framework` has.
_SHARED_IMPORTS = (
    "dynaconf",
    "filelock",
    "jinja2",
    "kedro.config",
    "kedro.io",
    "kedro.logging",
    "kedro.validation",
    "kedro_datasets.pandas.csv_dataset",
    "kedro_datasets.pandas.parquet_dataset",
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pydantic.main",
    "requests",
)
# Python's 700 has the collector walk the libraries' long-lived objects again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class LocalPool:
    """Starts workers as they are needed, and stops them all on the way out."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size or usable_cores()
        self._workers: list[Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        stop_all(self._workers)

    def call(self, task: Callable[..., Result], project: Project, *arguments: object) -> Result:
        worker = self._idle_worker(project, busy=())
        worker.submit(task, project, *arguments)
        result: Result = worker.result()
        return result

    def run(self, jobs: Sequence[Job], tick: Callable[[], None]) -> Iterator[tuple[Job, Outcome]]:
        waiting = deque(jobs)
        running: dict[Worker, Job] = {}
        while waiting or running:
            while waiting and len(running) < self._size:
                worker = self._idle_worker(waiting[0].project, busy=list(running))
                running[worker] = waiting.popleft()
                worker.submit(tasks.execute, running[worker])
            wait([worker.connection for worker in running], TICK_SECONDS)
            tick()
            for worker in [worker for worker in running if worker.has_result()]:
                yield running.pop(worker), worker.outcome()

    def _idle_worker(self, project: Project, busy: Sequence[Worker]) -> Worker:
        for worker in self._workers:
            if worker not in busy and worker.alive:
                return worker
        # Forked workers share one import of the big libraries. Only Linux forks them safely.
        fork = sys.platform == "linux" and not project.python
        use_one_thread()
        if fork:
            _share_imports()
        self._workers.append(Worker(fork=fork, python=project.python))
        return self._workers[-1]


@cache
def _share_imports() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for module in _SHARED_IMPORTS:
        with suppress(ImportError):
            import_module(module)
    inspect.stack()  # Kedro's settings call this, which first resolves the path of every module.
    gc.freeze()  # Or each worker's collections would copy the pages that they share.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

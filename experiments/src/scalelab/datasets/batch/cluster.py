"""The same jobs on Dask distributed.

A Dask worker has threads and outlives edits to the project, and Kedro can bear neither. So each
task hands its job to a process of ours, which serves one run and is stopped at its end.
"""

import multiprocessing
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import distributed
from distributed.comm.addressing import get_address_host_port

from scalelab.datasets.batch.process import TICK_SECONDS, Worker, stop_all
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.worker import tasks
from scalelab.errors import BadInputError
from scalelab.runs.unfinished import is_abandoned

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 60

# On each Dask worker: run -> thread -> its process.
_processes: defaultdict[str, dict[int, Worker]] = defaultdict(dict)


def run_on_cluster(
    scheduler: str, jobs: Sequence[Job], tick: Callable[[], None]
) -> Iterator[tuple[Job, Outcome]]:
    def failed(error: str) -> Outcome:
        return Outcome("failed", error=error)

    run = uuid.uuid4().hex
    return map_on_cluster(scheduler, partial(_execute, run), jobs, failed, tick, run)


def map_on_cluster(
    scheduler: str,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    failed: Callable[[str], Result],
    tick: Callable[[], None],
    run: str | None = None,
) -> Generator[tuple[Item, Result]]:
    """Each item with its result, as they finish. `failed` makes a result of Dask's own error."""
    run = run or uuid.uuid4().hex
    with _connect(scheduler) as client:
        pending = {
            client.submit(function, item, key=f"scalelab-{run}{index}"): item
            for index, item in enumerate(items)
        }
        try:
            yield from _gather(client, pending, failed, tick)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.cancel(list(pending))
                    client.run(_end_run, run, on_error="ignore")


def _connect(scheduler: str) -> Any:
    client_class: Any = distributed.Client
    try:
        get_address_host_port(scheduler)  # A client given a malformed address hangs at exit.
        return client_class(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInputError(f"No Dask scheduler answers at {scheduler!r}: {error}") from error


def _gather(
    client: Any, pending: dict[Any, Item], failed: Callable[[str], Result], tick: Callable[[], None]
) -> Iterator[tuple[Item, Result]]:
    worker_last_seen = time.monotonic()
    while pending:
        time.sleep(TICK_SECONDS)
        tick()
        for future in [future for future in pending if future.done()]:
            yield pending.pop(future), _result(future, failed)
        if _has_workers(client):
            worker_last_seen = time.monotonic()
        elif time.monotonic() - worker_last_seen > _NO_WORKER_SECONDS:
            error = f"The cluster has had no worker for {_NO_WORKER_SECONDS} seconds."
            yield from ((item, failed(error)) for item in pending.values())
            return


def _has_workers(client: Any) -> bool:
    try:
        return client.status == "running" and bool(client.nthreads())
    except OSError:
        return False


def _result(future: Any, failed: Callable[[str], Result]) -> Result:
    try:
        result: Result = future.result()
    except Exception as error:
        return failed(f"Dask could not run it: {type(error).__name__}: {error}")
    return result


def _execute(run: str, job: Job) -> Outcome:
    # A daemon may have no children lest it orphan them, but ours end when their parent does.
    multiprocessing.current_process().daemon = False
    worker = _processes[run].get(threading.get_ident())
    if worker is None or not worker.alive:
        worker = _processes[run][threading.get_ident()] = Worker(
            fork=False, python=job.project.python
        )
    worker.submit(tasks.execute, job)
    while not worker.has_result(TICK_SECONDS):
        if is_abandoned(Path(job.project.frozen.folder)):  # Its command has been killed.
            _end_run(run)
            return Outcome("failed", error="Its command has ended.")
    return worker.outcome()


def _end_run(run: str) -> None:
    stop_all(list(_processes.pop(run, {}).values()))

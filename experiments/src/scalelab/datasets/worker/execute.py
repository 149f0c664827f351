"""One job, in a worker process: lock the dataset, run the pipeline, stamp what it did."""

import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from scalelab.datasets.failures import explain, root_cause
from scalelab.datasets.files import dataset_lock, folder_lock
from scalelab.datasets.freshness import assess, read_stamp
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.safekeeping import Safekeeper
from scalelab.datasets.worker.session import create_session, is_open
from scalelab.datasets.worker.tracking import TrackingRunner
from scalelab.datasets.worker.trial import trial_project
from scalelab.datasets.worker.watch import worker_watch
from scalelab.errors import BadInputError, ScalelabError
from scalelab.inputs.versions import status_of


def execute(job: Job) -> Outcome:
    started = time.monotonic()
    try:
        _require_same_files(job)
        with _alone(job):
            # Again: another run may have done the work meanwhile.
            outcome = assess(job, worker_watch(job.project).variables)
            if outcome.status == "up_to_date":
                return outcome
            outcome = _run_trial(job) if job.trial else _run_in_place(job)
    except (Exception, SystemExit) as error:
        outcome = _failure(error, job)
    finally:
        _send_output_to(Path(os.devnull))
    return replace(outcome, seconds=round(time.monotonic() - started, 3))


@contextmanager
def _alone(job: Job) -> Iterator[None]:
    lock = folder_lock(job.state_folder) if job.trial else None
    with lock or dataset_lock(job.project.data_dir, job.dataset):
        yield


def _run_trial(job: Job) -> Outcome:
    with trial_project(job) as project:
        return _run(job, TrackingRunner(job, project, None))


def _run_in_place(job: Job) -> Outcome:
    data_dir = job.project.data_dir
    last = stamp.outputs if (stamp := read_stamp(job.state_folder)) else {}
    present = [path for path in last if (data_dir / path).is_file()]
    keeper = Safekeeper(job.kept, data_dir, last)
    keeper.protect(data_dir / path for path in present)
    try:
        outcome = _run(job, TrackingRunner(job, job.project, keeper))
    except (Exception, SystemExit) as error:
        outcome = _failure(error, job)
    removed = sorted(path for path in present if not (data_dir / path).exists())
    if outcome.status == "up_to_date" and outcome.outputs != last:
        outcome = replace(outcome, status="ran")
    return replace(outcome, removed=removed, rescued=keeper.rescued())


def _run(job: Job, runner: TrackingRunner) -> Outcome:
    _send_output_to(job.log_file)
    arguments = (runner.project, job.dataset, job.target, job.params)
    with create_session(*arguments, templated=job.templated) as session:
        session.run(runner=runner)
    stamp, ledger = runner.stamp(), runner.ledger
    stamp.save(job.state_folder)
    outcome = stamp.outcome(
        "ran" if ledger.ran or ledger.has_put_back else "up_to_date", job.project
    )
    return replace(outcome, nodes=ledger.ran, reused=ledger.reused)


def _failure(error: BaseException, job: Job) -> Outcome:
    with suppress(OSError):
        traceback.print_exc()
    bad_input = isinstance(root_cause(error), BadInputError)
    return Outcome("failed", error=explain(error, job.project), bad_input=bad_input)


def _require_same_files(job: Job) -> None:
    project = job.project
    for folder in (job.state_folder, Path(project.frozen.folder)):
        if not folder.is_dir():
            raise ScalelabError(f"The worker does not share the folder {folder}.")
    # Kedro finds these by listing their folders.
    listed = [*project.conf_files(), *(() if is_open(project) else project.code_files())]
    for file in (file for file in listed if not status_of(str(file))):
        raise ScalelabError(
            f"{file} was removed while the command ran, or the worker's machine has no copy of it."
        )


def _send_output_to(file: Path) -> None:
    """At the level of descriptors, so that native libraries and child processes follow."""
    with file.open("wb") as destination:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # A full disk must not hide the outcome.
                stream.flush()
            os.dup2(destination.fileno(), stream.fileno())

"""Many datasets at once: see which are stale, run those, and leave a record."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from scalelab.datasets.batch.dispatch import Observer, first_look, run_jobs
from scalelab.datasets.batch.memo import Memo
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.batch.record import dataset_entries, save_run
from scalelab.datasets.batch.request import Request, Work, prepared
from scalelab.datasets.batch.snapshot import take_snapshot
from scalelab.datasets.jobs import Outcome
from scalelab.datasets.layout import input_files
from scalelab.runs.store import PAGE_FILE, Record, new_run


@dataclass(frozen=True)
class Batch:
    datasets: dict[str, Record]
    """As in the run record."""
    record: Record | None = None
    folder: Path | None = None
    """This run's folder or, if nothing had changed, that of the run which holds these results."""
    problem: str | None = None
    """Why a run that took place has no record, such as a full disk."""


def run_batch(request: Request, observer: Observer) -> Batch:
    with prepared(request, observer) as (work, pool):
        outcomes = {job.dataset: first_look(job) for job in work.jobs}
        if request.dry_run:
            return Batch(dataset_entries(outcomes | _plans(work, outcomes, pool)))
        return _already_done(request, outcomes) or _redo(request, work, outcomes, pool, observer)


def _plans(work: Work, outcomes: dict[str, Outcome], pool: LocalPool) -> dict[str, Outcome]:
    # Without its inputs a dataset is left alone: the project's hooks might write them.
    stale = [
        job
        for job in work.jobs
        if outcomes[job.dataset].status == "would_run"
        and (input_files(job.project, work.layout, job.dataset) or not work.layout.inputs)
    ]
    plans = pool.run(stale, lambda: None)
    return {job.dataset: _with_reasons(plan, outcomes[job.dataset]) for job, plan in plans}


def _with_reasons(outcome: Outcome, before: Outcome) -> Outcome:
    return replace(outcome, reasons=[] if outcome.status == "up_to_date" else before.reasons)


def _redo(
    request: Request, work: Work, outcomes: dict[str, Outcome], pool: LocalPool, observer: Observer
) -> Batch:
    jobs = work.jobs
    title = jobs[0].dataset if len(jobs) == 1 else f"{len(jobs)} datasets"
    settings = take_snapshot(jobs[0].project, work.datasets, request.target)
    settings["params"] = jobs[0].params
    stale = [job for job in jobs if outcomes[job.dataset].status == "would_run"]
    with new_run(request.results_dir, "pipeline", title) as draft, jobs[0].kept.in_use():
        with closing(run_jobs(stale, pool, request.scheduler, observer)) as finished:
            for job, outcome in finished:
                outcomes[job.dataset] = _with_reasons(outcome, outcomes[job.dataset])
                observer.finish(job.dataset, outcome.status)
        if not request.params and (done := _already_done(request, outcomes)):
            return done
        try:
            run = save_run(draft, settings, work, outcomes)
        except OSError as error:
            return Batch(dataset_entries(outcomes), problem=f"The run was not recorded: {error}")
    if len(jobs) > 1:
        _comparison_memo(request, outcomes).write(str(run.folder))
    return Batch(run.record["datasets"], run.record, run.folder)


def _already_done(request: Request, outcomes: dict[str, Outcome]) -> Batch | None:
    """With nothing to redo there is no new run, unless no page compares these results yet."""
    if request.always_record or any(each.status != "up_to_date" for each in outcomes.values()):
        return None
    if len(outcomes) == 1:
        return Batch(dataset_entries(outcomes))
    folder = _comparison_memo(request, outcomes).read()
    if folder and Path(folder, PAGE_FILE).is_file():
        return Batch(dataset_entries(outcomes), folder=Path(folder))
    return None


def _comparison_memo(request: Request, outcomes: dict[str, Outcome]) -> Memo:
    results = [(name, outcome.outputs, outcome.error) for name, outcome in outcomes.items()]
    return Memo(request.project.data_dir, "comparison", (request.results_dir.absolute(), results))

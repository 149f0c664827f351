"""Many datasets at once: choose them, see which are stale, run those, and leave a record."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from scalelab.datasets.batch.memo import Memo
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.batch.record import dataset_entries, save_run
from scalelab.datasets.batch.snapshot import take_snapshot
from scalelab.datasets.files import dataset_lock
from scalelab.datasets.freshness import assess
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.layout import Layout, incomplete_folders, select_matching, select_named
from scalelab.datasets.names import name_problem
from scalelab.datasets.project import Project
from scalelab.datasets.worker import tasks
from scalelab.errors import BadInputError
from scalelab.runs.store import PAGE_FILE, Record, new_run


@dataclass(frozen=True)
class Request:
    project: Project
    results_dir: Path
    names: Sequence[str] = ()
    pattern: str | None = None
    """A glob over the datasets' names, in place of `names`."""
    target: str | None = None
    force: bool = False
    dry_run: bool = False
    processes: int | None = None
    scheduler: str | None = None
    always_record: bool = False


@dataclass(frozen=True)
class Batch:
    datasets: dict[str, Record]
    """As in the run record."""
    record: Record | None = None
    folder: Path | None = None
    """This run's folder or, if nothing had changed, that of the run which holds these results."""
    problem: str | None = None
    """Why a run that took place has no record, such as a full disk."""


class Observer:
    """Told how a batch is getting on. This one ignores it."""

    def notice(self, message: str) -> None: ...

    def start(self, total: int) -> None: ...

    def tick(self) -> None: ...

    def finish(self, dataset: str, status: str) -> None: ...


def run_batch(request: Request, observer: Observer) -> Batch:
    project = request.project
    recipe = project.recipe()
    with LocalPool(request.processes) as pool:
        layout_memo = Memo(project.data_dir, "layout", (project, recipe))
        known = layout_memo.read()
        layout = Layout(**known) if known else pool.call(tasks.survey, project)
        jobs = [
            Job(project, recipe, name, request.target, request.force)
            for name in _select(request, layout, observer)
        ]
        outcomes = {job.dataset: _assess(job) for job in jobs}
        if request.dry_run:
            return Batch(dataset_entries(outcomes))
        if not known:
            layout_memo.write(asdict(layout))
        return _already_done(request, outcomes) or _redo(
            request, jobs, outcomes, layout, pool, observer
        )


def _redo(
    request: Request,
    jobs: list[Job],
    outcomes: dict[str, Outcome],
    layout: Layout,
    pool: LocalPool,
    observer: Observer,
) -> Batch:
    title = jobs[0].dataset if len(jobs) == 1 else f"{len(jobs)} datasets"
    settings = take_snapshot(request.project, list(outcomes), request.target)
    stale = [job for job in jobs if outcomes[job.dataset].status == "would_run"]
    with new_run(request.results_dir, "pipeline", title) as draft:
        with closing(_run(stale, request, pool, observer)) as finished:
            for job, outcome in finished:
                reasons = [] if outcome.status == "up_to_date" else outcomes[job.dataset].reasons
                outcomes[job.dataset] = replace(outcome, reasons=reasons)
                observer.finish(job.dataset, outcome.status)
        try:
            run = save_run(draft, settings, jobs, outcomes, layout)
        except OSError as error:
            return Batch(dataset_entries(outcomes), problem=f"The run was not recorded: {error}")
    if len(jobs) > 1:
        _comparison_memo(request, outcomes).write(str(run.folder))
    return Batch(run.record["datasets"], run.record, run.folder)


def _select(request: Request, layout: Layout, observer: Observer) -> list[str]:
    if request.pattern is None:
        return select_named(request.project, layout, request.names)
    for missing in incomplete_folders(request.project, layout):
        if fnmatchcase(missing.parent.name, request.pattern):
            observer.notice(f"Left out {missing.parent}: it has no {missing.name}.")
    return select_matching(request.project, layout, request.pattern)


def _assess(job: Job) -> Outcome:
    if problem := name_problem(job.dataset):
        return Outcome("failed", error=f"Rename it: {problem}.", bad_input=True)
    try:
        return assess(job)
    except OSError as error:
        return Outcome("failed", error=f"Cannot read {error.filename}: {error.strerror}.")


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


def _run(
    jobs: list[Job], request: Request, pool: LocalPool, observer: Observer
) -> Generator[tuple[Job, Outcome]]:
    if not jobs:
        return
    for job in jobs:
        if _is_locked(job):
            observer.notice(f"Waiting for another run of {job.dataset} to finish.")
    observer.start(len(jobs))
    if request.scheduler:
        from scalelab.datasets.batch.cluster import run_on_cluster

        yield from run_on_cluster(request.scheduler, jobs, observer.tick)
    else:
        yield from pool.run(jobs, observer.tick)


def _is_locked(job: Job) -> bool:
    try:
        with dataset_lock(job.project.data_dir, job.dataset).acquire(blocking=False):
            return False
    except TimeoutError:
        return True
    except OSError as error:
        raise BadInputError(f"Cannot write in {job.project.data_dir}: {error.strerror}.") from error

"""A sweep of a Kedro project. Its trials leave the datasets' own outputs alone."""

import shutil
from contextlib import closing
from pathlib import Path

from scalelab.datasets.batch.dispatch import Observer, first_look, run_jobs
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.batch.record import describe_work, entry_of, keep_log, keep_page
from scalelab.datasets.batch.request import Request, Work, prepared
from scalelab.datasets.batch.snapshot import take_snapshot
from scalelab.datasets.freshness import changed_inputs, read_stamp
from scalelab.datasets.jobs import CHANGED_MEANWHILE, Job, Outcome
from scalelab.datasets.layout import discover
from scalelab.datasets.scratch import request_again, require_contained
from scalelab.datasets.worker import tasks
from scalelab.inputs.seen import own_doings
from scalelab.runs.kept import Kept
from scalelab.runs.masking import masked
from scalelab.runs.params import format_params
from scalelab.runs.store import Draft, Record, Run, new_run
from scalelab.sweeps.ranking import Criterion, MetricCheck
from scalelab.sweeps.record import check_distinct, check_size, save_sweep
from scalelab.sweeps.rounds import run_on_the_same_inputs


def sweep_pipeline(request: Request, criterion: Criterion, observer: Observer) -> Run:
    check_size(request.params)
    with prepared(request, observer, trials=True) as (work, pool):
        project = work.jobs[0].project
        check_size(work.grid, len(work.datasets))
        check_distinct(work.grid)
        require_contained(project, work.layout)
        for name in set(work.datasets) - set(discover(project, work.layout)):
            if name == project.default_dataset:
                pool.call(tasks.load_context, project, name)
        settings = take_snapshot(project, work.datasets, request.target) | {"grid": work.grid}
        title = work.datasets[0] if len(work.datasets) == 1 else f"{len(work.datasets)} datasets"
        kept = Kept(request.results_dir)
        with new_run(request.results_dir, "sweep", title) as draft, kept.in_use():
            outcomes = _run_trials(work, pool, request.scheduler, observer, criterion)
            pairs = list(zip(work.jobs, outcomes, strict=True))
            pairs.sort(key=lambda pair: work.datasets.index(pair[0].dataset))
            trials = [_trial(number, *pair, draft) for number, pair in enumerate(pairs, start=1)]
            given = " ".join(f"{key}={','.join(texts)}" for key, texts in request.params.items())
            provenance = describe_work(draft, ["sweep", "--params", given], work, outcomes)
            return save_sweep(draft, settings, trials, criterion, **provenance)


def sweep_again(record: Record, criterion: Criterion, results_dir: Path) -> Run:
    settings = record["settings"]
    entries: dict[str, Record] = {name: {"inputs": {}} for name in settings["datasets"]}
    for trial in record["trials"]:
        entries[trial["dataset"]]["inputs"] |= trial["inputs"]
    with request_again(settings, settings["grid"], entries, results_dir) as request:
        return sweep_pipeline(request, criterion, Observer())


def _run_trials(
    work: Work, pool: LocalPool, scheduler: str | None, observer: Observer, criterion: Criterion
) -> list[Outcome]:
    outcomes = {id(job): first_look(job) for job in work.jobs}
    stale = [job for job in work.jobs if outcomes[id(job)].status == "would_run"]
    if done := sum(outcome.status == "up_to_date" for outcome in outcomes.values()):
        observer.notice(f"{done} of {len(outcomes)} trials are already done.")
    reasons = (reason for outcome in outcomes.values() for reason in outcome.reasons)
    for reason in [reason for reason in reasons if "cannot be checked" in reason][:1]:
        observer.notice(f"Trials that were done run again ({reason}).")

    check = MetricCheck(criterion, work.datasets)

    def run(jobs: list[Job]) -> None:
        with closing(run_jobs(jobs, pool, scheduler, observer)) as finished:
            for job, outcome in finished:
                outcomes[id(job)] = outcome
                if not outcome.error:
                    check.see(job.dataset, outcome.metrics)
                observer.finish(
                    f"{job.dataset} {format_params(masked(job.params))}", outcome.status
                )

    def outdated() -> list[tuple[Job, str]]:
        ended = [(job, outcomes[id(job)].error) for job in work.jobs]
        stamps = [
            (job, s) for job, error in ended if not error and (s := read_stamp(job.state_folder))
        ]
        own = own_doings(stamp.seen for _, stamp in stamps)
        changed = [
            (job, name) for job, stamp in stamps for name in changed_inputs(job, stamp, own=own)[:1]
        ]
        cut_short = [(job, error) for job, error in ended if error and CHANGED_MEANWHILE in error]
        return changed + [(job, e.removesuffix(f" {CHANGED_MEANWHILE}")) for job, e in cut_short]

    for job, error in run_on_the_same_inputs(stale, run, outdated, observer):
        outcomes[id(job)] = Outcome("failed", error=error)
    return list(outcomes.values())


def _trial(number: int, job: Job, outcome: Outcome, draft: Draft) -> Record:
    entry = entry_of(outcome)
    shutil.rmtree(job.state_folder / "data", ignore_errors=True)  # what a killed trial left
    for key in ("reasons", "removed", "rescued", "page"):
        del entry[key]
    return {
        "trial": number,
        "dataset": job.dataset,
        "params": job.params,
        **entry,
        "log": keep_log(job.log_file, draft, str(number)),
        "own_page": keep_page(job.kept, outcome, draft, str(number)),
    }

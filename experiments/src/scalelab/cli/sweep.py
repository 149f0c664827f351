"""`scalelab sweep`: run every combination of some parameters, and compare them."""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scalelab.cli import options
from scalelab.cli.console import (
    err,
    out,
    require_extra,
)
from scalelab.cli.pipeline import require_pipeline
from scalelab.cli.progress import ProgressDisplay
from scalelab.datasets.batch.dispatch import Observer
from scalelab.datasets.batch.request import Request
from scalelab.datasets.project import find_project
from scalelab.errors import BadInputError, ScalelabError
from scalelab.reports.provenance import show_drift
from scalelab.reports.sweep import show_failed_trials, show_sweep
from scalelab.runs.metric_names import Goal
from scalelab.runs.names import check_name, give_name
from scalelab.runs.params import parse_grid, typed_params
from scalelab.runs.store import Record, Run, to_json
from scalelab.scripts.experiment import interpreter_for, load_script_experiment
from scalelab.scripts.run import recorded_experiment
from scalelab.sweeps.pipeline import sweep_again, sweep_pipeline
from scalelab.sweeps.ranking import Criterion
from scalelab.sweeps.script import sweep_script
from scalelab.workspace import default_results_dir

if TYPE_CHECKING:
    from scalelab.guard.guard import Allowed

_GOALS: dict[str, Goal] = {"max": "max", "min": "min"}


@click.command
@click.argument("datasets", nargs=-1)
@options.params("As in 'seed=0,1,2 training.width=32,64'.")
@options.match
@click.option("--experiment", help="Sweep a script, not the pipeline.")
@click.option("--metric", help="What to rank by.")
@click.option("--goal", help="max or min. [default: by the metric's name]")
@options.target
@options.run_name
@options.force
@options.jobs
@options.scheduler
@options.project
@options.project_python
@options.data_dir
@options.results_dir
@options.as_json
def sweep(
    datasets: Sequence[str],
    params: str,
    match: str | None,
    experiment: str | None,
    metric: str | None,
    goal: str | None,
    target: str | None,
    name: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    project: Path | None,
    python: Path | None,
    data_dir: Path | None,
    results_dir: Path | None,
    as_json: bool,
) -> None:
    """Run every combination of some parameters, and say which did best.

    Without DATASETS, it runs all of them.
    """
    if goal is not None and goal not in _GOALS:
        raise BadInputError(f"GOAL is max or min, not {goal!r}.")
    grid, criterion = parse_grid(params), Criterion(metric, _GOALS.get(goal or ""))
    results = results_dir or default_results_dir()
    if name:
        check_name(results, name)
    if datasets and match is not None:
        raise BadInputError("Give datasets by name or with --match, not both.")
    if experiment and (datasets or match or target or project or python or data_dir):
        raise BadInputError("An EXPERIMENT takes no datasets, target, project or interpreter.")
    with closing(ProgressDisplay()) as display:
        try:
            if experiment:
                found = load_script_experiment(experiment)
                typed = {k: [typed_params({k: t}, found.params)[k] for t in grid[k]] for k in grid}
                if scheduler:
                    require_extra("dask")
                run = sweep_script(
                    found,
                    typed,
                    criterion,
                    results,
                    display,
                    processes=jobs,
                    scheduler=scheduler,
                    force=force,
                )
            else:
                require_pipeline(python, scheduler)
                request = Request(
                    project=find_project(project, data_dir, python=python),
                    results_dir=results,
                    names=datasets,
                    pattern=None if datasets else match or "*",
                    target=target or None,
                    force=force,
                    processes=jobs,
                    scheduler=scheduler,
                    params=grid,
                )
                run = sweep_pipeline(request, criterion, display)
        except KeyboardInterrupt:
            display.notice("Stopped. The same command goes on from the trials that are done.")
            raise
    if name:
        give_name(run, name)
    _show(run, as_json)


def rerun(record: Record, results_dir: Path, allowed: "Allowed") -> Run:
    settings = record["settings"]
    criterion = Criterion(settings["metric"], settings["goal"])
    from scalelab.cli.guarded import run_guarded

    if "experiment" not in settings:
        require_pipeline(settings["python"], None)
        return run_guarded(
            partial(sweep_again, record, criterion, results_dir), results_dir, allowed
        )
    experiment = recorded_experiment(settings["experiment"])
    interpreter_for(experiment)  # What is built under the guard would not stay.
    again = partial(sweep_script, experiment, settings["grid"], criterion, results_dir, Observer())
    return run_guarded(
        again, results_dir, replace(allowed, network=allowed.network or experiment.network)
    )


def _show(run: Run, as_json: bool) -> None:
    record = run.record
    if as_json:
        print(to_json(record), end="")
    else:
        show_sweep(out, run)
    show_failed_trials(err, run)
    show_drift(err, record)
    if any(trial["status"] == "failed" for trial in record["trials"]):
        sys.exit(ScalelabError.exit_status)
    if record["settings"]["metric"] not in (None, record["summary"]["metric"]):
        sys.exit(BadInputError.exit_status)

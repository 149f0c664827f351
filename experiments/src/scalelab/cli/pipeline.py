"""`scalelab pipeline`: run a Kedro project on one dataset or many."""

import gc
import shlex
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import (
    err,
    out,
    require_extra,
)
from scalelab.cli.progress import ProgressDisplay
from scalelab.datasets.batch.request import Request
from scalelab.datasets.batch.run import Batch, run_batch
from scalelab.datasets.project import find_project
from scalelab.errors import BadInputError, ScalelabError
from scalelab.reports.paths import short_path
from scalelab.reports.pipelines import show_dataset, show_failures, show_rescued, show_table
from scalelab.reports.provenance import show_drift
from scalelab.runs.names import check_name, give_name
from scalelab.runs.params import parse_params
from scalelab.runs.store import PAGE_FILE, Run, to_json
from scalelab.workspace import default_results_dir


@click.command
@click.argument("datasets", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Run every dataset.")
@options.match
@options.target
@options.params("Overrides, as in 'seed=1 training.epochs=5'.")
@options.run_name
@options.force
@click.option("--dry-run", is_flag=True, help="Only say what would run.")
@options.jobs
@options.scheduler
@options.project
@options.project_python
@options.data_dir
@options.results_dir
@options.as_json
def pipeline(
    datasets: Sequence[str],
    every: bool,
    match: str | None,
    target: str | None,
    params: str,
    name: str | None,
    force: bool,
    dry_run: bool,
    jobs: int | None,
    scheduler: str | None,
    project: Path | None,
    python: Path | None,
    data_dir: Path | None,
    results_dir: Path | None,
    as_json: bool,
) -> None:
    """Run the nodes whose data, settings or code changed.

    Without DATASETS, it runs the one in globals.yml.
    """
    gc.freeze()  # Collecting the imports at exit is a sixth of a run with nothing to do.
    require_pipeline(python, scheduler)
    if bool(datasets) + every + (match is not None) > 1:
        raise BadInputError("Give datasets by name, --match or --all, and only one of these.")
    request = Request(
        project=find_project(project, data_dir, python=python),
        results_dir=results_dir or default_results_dir(),
        names=datasets,
        pattern="*" if every else match,
        target=target or None,
        force=force,
        dry_run=dry_run,
        processes=jobs,
        scheduler=scheduler,
        always_record=as_json or bool(name),
        params={key: [text] for key, text in parse_params(params).items()},
    )
    if name:
        check_name(request.results_dir, name)
    with closing(ProgressDisplay()) as display:
        batch = run_batch(request, display)
    if name and batch.folder and batch.record:
        give_name(Run(batch.folder, batch.record), name)
    alone = request.pattern is None and len(batch.datasets) == 1
    if as_json:
        print(to_json(batch.record or {"datasets": batch.datasets}), end="")
    else:
        _show(batch, request, alone)
    for entry in batch.datasets.values():
        show_rescued(err, request.results_dir, entry["rescued"])
    show_failures(err, batch.datasets, batch.folder)
    if batch.record:
        show_drift(err, batch.record)
    if batch.problem:
        raise ScalelabError(batch.problem)
    if failed := [entry for entry in batch.datasets.values() if entry["status"] == "failed"]:
        kind = BadInputError if alone and failed[0]["bad_input"] else ScalelabError
        sys.exit(kind.exit_status)


def require_pipeline(python: Path | None, scheduler: str | None) -> None:
    require_extra("pipeline", only="chardet" if python else None)
    if scheduler:
        require_extra("dask")


def _show(batch: Batch, request: Request, alone: bool) -> None:
    if not alone:
        show_table(out, batch.datasets)
        if batch.folder:
            out.print(f"Comparison: {short_path(batch.folder / PAGE_FILE)}", soft_wrap=True)
    for name, entry in batch.datasets.items():
        if alone and entry["status"] != "failed":
            show_dataset(out, name, entry, request.project.data_dir)
            if batch.folder:
                out.print(f"Run:  {short_path(batch.folder)}", soft_wrap=True)
            if request.target and entry["metrics"]:
                out.print("This target holds for one command. To keep it, put it in dataset.yml.")
        if entry["removed"] and not request.dry_run:
            _show_way_back(request, name, entry["removed"])


def _show_way_back(request: Request, dataset: str, removed: list[str]) -> None:
    from scalelab.datasets.restore import last_run_with

    if run := last_run_with(request.results_dir, request.project.data_dir, dataset, removed[0]):
        command = f"make restore RUN={run.name or run.folder.name} DATASET={shlex.quote(dataset)}"
        out.print(f"What was removed is kept: {command}", soft_wrap=True)

"""`scalelab pipeline`: run a Kedro project on one dataset or many."""

import gc
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scalelab.cli.console import AsJson, DataDir, ProjectDir, ResultsDir, err, out, require_extra
from scalelab.datasets.batch.run import Batch, Observer, Request, run_batch
from scalelab.datasets.project import find_project
from scalelab.errors import BadInputError, ScalelabError
from scalelab.reports.paths import short_path
from scalelab.reports.pipelines import (
    STATUS_WORDS,
    show_dataset,
    show_failures,
    show_table,
)
from scalelab.reports.provenance import show_drift
from scalelab.runs.store import PAGE_FILE, to_json
from scalelab.workspace import default_results_dir

if TYPE_CHECKING:
    from rich.progress import Progress


def pipeline(
    datasets: Annotated[list[str] | None, typer.Argument(show_default="globals.yml's")] = None,
    every: Annotated[bool, typer.Option("--all", help="Run every dataset.")] = False,
    match: Annotated[str | None, typer.Option(help="Run those whose names match a glob.")] = None,
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Also redo what is up to date.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Datasets at a time.", show_default="one a core")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    project: ProjectDir = None,
    data_dir: DataDir = None,
    results_dir: ResultsDir = None,
    as_json: AsJson = False,
) -> None:
    """Run the pipeline on the datasets whose data, settings or code changed."""
    gc.freeze()  # Collecting the imports at exit is a sixth of a run with nothing to do.
    require_extra("pipeline", "kedro", "pandas", "pyarrow", "filelock")
    if scheduler:
        require_extra("dask", "distributed")
    if bool(datasets) + every + (match is not None) > 1:
        raise BadInputError("Give datasets by name, --match or --all, and only one of these.")
    request = Request(
        project=find_project(project, data_dir),
        results_dir=results_dir or default_results_dir(),
        names=datasets or (),
        pattern="*" if every else match,
        target=target or None,
        force=force,
        dry_run=dry_run,
        processes=jobs,
        scheduler=scheduler,
        always_record=as_json,
    )
    with closing(_ProgressDisplay()) as display:
        batch = run_batch(request, display)
    alone = request.pattern is None and len(batch.datasets) == 1
    if as_json:
        print(to_json(batch.record or {"datasets": batch.datasets}), end="")
    else:
        _show(batch, request.project.data_dir, alone)
        if target and alone and all(entry["metrics"] for entry in batch.datasets.values()):
            out.print("This target holds for one command. To keep it, put it in dataset.yml.")
    show_failures(err, batch.datasets, batch.folder)
    if batch.record:
        show_drift(err, batch.record)
    if batch.problem:
        raise ScalelabError(batch.problem)
    if failed := [entry for entry in batch.datasets.values() if entry["status"] == "failed"]:
        kind = BadInputError if alone and failed[0]["bad_input"] else ScalelabError
        raise typer.Exit(kind.exit_status)


def _show(batch: Batch, data_dir: Path, alone: bool) -> None:
    if not alone:
        show_table(out, batch.datasets)
        if batch.folder:
            out.print(f"Comparison: {short_path(batch.folder / PAGE_FILE)}", soft_wrap=True)
        return
    [(name, entry)] = batch.datasets.items()
    if entry["status"] != "failed":
        show_dataset(out, name, entry, data_dir)
        if batch.folder:
            out.print(f"Run:  {short_path(batch.folder)}", soft_wrap=True)


class _ProgressDisplay(Observer):
    """A bar on a terminal; elsewhere, such as in a CI log, a line a dataset."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._done = self._total = 0

    def notice(self, message: str) -> None:
        err.print(message, style="yellow", soft_wrap=True)

    def start(self, total: int) -> None:
        self._total = total
        if err.is_terminal:
            from rich import progress

            # No refresh thread: workers are forked while the bar is shown.
            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=err,
                auto_refresh=False,
                transient=True,
            )
            self._bar.add_task("datasets", total=total)
            self._bar.start()

    def tick(self) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)

    def finish(self, dataset: str, status: str) -> None:
        self._done += 1
        if self._total > 1 and (self._bar is None or status == "failed"):
            err.print(f"[{self._done}/{self._total}] {dataset}: {STATUS_WORDS[status]}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

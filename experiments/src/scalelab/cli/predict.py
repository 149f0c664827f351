"""`scalelab predict`: score a new file with a dataset's model."""

import shlex
from pathlib import Path

import click
from packaging.version import Version

from scalelab.cli import options
from scalelab.cli.console import err, out
from scalelab.cli.pipeline import require_pipeline
from scalelab.datasets.batch.guest import packages_of
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.predict.task import Order, Written, score_file
from scalelab.datasets.project import Project, find_project
from scalelab.datasets.restore import chosen_entries
from scalelab.errors import BadInputError
from scalelab.reports.paths import printable
from scalelab.runs.store import Run, find_run
from scalelab.tables.wording import count, quote
from scalelab.workspace import default_results_dir

_READER_NEEDS = {"pandas": "3", "pyarrow": "19", "chardet": "7.8"}


@click.command
@click.argument("dataset", required=False)
@click.option("--input", "source", type=options.PATH, help="The rows to score.")
@click.option("--output", type=options.PATH, help="The file to write.")
@click.option("--run", help="Use this run's model, not today's.")
@click.option("--trial", type=int, help="Which trial, if the run is a sweep.")
@click.option("--model", help="The model's name in the catalog.")
@click.option(
    "--read", default="", help="`read:` settings for the input, such as 'date_order=mdy'."
)
@options.project
@options.project_python
@options.data_dir
@options.results_dir
def predict(
    dataset: str | None,
    source: Path | None,
    output: Path | None,
    run: str | None,
    trial: int | None,
    model: str | None,
    read: str,
    project: Path | None,
    python: Path | None,
    data_dir: Path | None,
    results_dir: Path | None,
) -> None:
    """Write a file's columns with a model's prediction, and each class's probability.

    Without a DATASET, it is the one in globals.yml.
    """
    require_pipeline(python, None)
    if source is None or output is None:
        raise BadInputError("Name the file to score (INPUT=) and the file to write (OUTPUT=).")
    source, destination = source.absolute(), output.absolute()
    if not source.is_file():
        raise BadInputError(f"There is no file {source}.")
    found, settings = find_project(project, data_dir, python=python), _read_settings(read)
    recorded = find_run(results_dir or default_results_dir(), run) if run else None
    if trial is not None and not recorded:
        raise BadInputError("TRIAL= needs its sweep: add RUN=.")
    recorded = recorded and _as_pipeline_run(recorded, trial)
    order = Order(source, destination, dataset, model, recorded, settings)
    written = _score_in(found.python, found, order) if found.python else score_file(found, order)
    for note in written.notes:
        err.print(printable(note), style="yellow", soft_wrap=True)
    whose = (
        f"the model of run {recorded.folder.name}"
        if recorded
        else f"the current model of {written.dataset}"
    )
    whose += f", trial {trial}" if trial else ""
    rows = count(written.rows, "row")
    out.print(printable(f"Scored {rows} with {whose}: {output}"), soft_wrap=True)


def _score_in(python: Path, project: Project, order: Order) -> Written:
    installed = packages_of(python)
    missing = [
        f"'{name}>={least}'"
        for name, least in _READER_NEEDS.items()
        if Version(installed.get(name, "0")) < Version(least)
    ]
    if missing:
        raise BadInputError(f"To read the table, {python} needs: pip install {' '.join(missing)}")
    with LocalPool(1) as pool:
        return pool.call(score_file, project, order)


def _as_pipeline_run(run: Run, trial: int | None) -> Run:
    """A sweep's trial stands for a run on its one dataset."""
    kind, record = run.record["kind"], run.record
    if kind == "sweep" or trial is not None:
        record = record | {"datasets": chosen_entries(run, None, trial)}
    elif kind != "pipeline":
        raise BadInputError(f"{run.folder.name} is a {kind}, not a run of a pipeline.")
    return Run(run.folder.absolute(), record)


def _read_settings(text: str) -> dict[str, object]:
    try:
        pairs = [word.partition("=") for word in shlex.split(text)]
    except ValueError as error:
        raise BadInputError(f"READ= cannot be read: {error}.") from None
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise BadInputError(f"READ= takes key=value, and {quote(wrong[0])} has no value.")
    return {key: value.split(",") if key.endswith("missing") else value for key, _, value in pairs}

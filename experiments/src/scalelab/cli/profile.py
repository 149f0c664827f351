"""`scalelab profile`"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, get_args

import click

from scalelab.cli import options
from scalelab.cli.console import (
    err,
    out,
)
from scalelab.cli.profile_jobs import dataset_job, experiment_job
from scalelab.cli.script_options import (
    interpreter,
    places,
    split_words,
)
from scalelab.errors import BadInputError, ScalelabError, ScriptFailedError
from scalelab.guard.guard import GuardChoice
from scalelab.profiling.measure.session import Progress
from scalelab.profiling.request import Expect, Request, parse_percentage, parse_size, parse_sizes
from scalelab.profiling.workflow.experiment import DEFAULT_EXPERIMENT
from scalelab.profiling.workflow.run import run_job, script_job
from scalelab.reports.paths import printable, short_path
from scalelab.reports.profile_terminal import show_files_written, show_profile
from scalelab.reports.profile_wording import as_markdown
from scalelab.reports.provenance import show_drift
from scalelab.runs.store import PAGE_FILE, Run, to_json
from scalelab.workspace import default_results_dir

_LOG_SECONDS = 5


@click.command
@click.argument("command", nargs=-1, metavar="-- SCRIPT [ARG ...]")
@click.option("--sizes", metavar="A,B", help="The sizes to compare.")
@click.option("--set", "constant", metavar="NAME", help="Put the size in a constant.")
@click.option(
    "--data", multiple=True, metavar="PATH", help="Show the script only the first rows. Or: auto."
)
@click.option("--against", metavar="REV", help="Compare with this commit.")
@click.option("--tolerance", metavar="PERCENT", help="How much longer it may take.")
@click.option("--summary", type=options.PATH, help="Add the answer to a Markdown file.")
@click.option("--budget", type=float, help="The seconds for picking sizes, or for --against.")
@options.more_arguments
@click.option("--steps", type=int, help="Stop the script after this many steps.")
@click.option("--seconds", type=float, help="Or after this long in its steps.")
@click.option("--expect", type=click.Choice(get_args(Expect)), help="How cost may grow.")
@options.allow
@options.script_python
@click.option("--at", metavar="N", help="Project the time at this size.")
@click.option("--timeout", type=float, help="The seconds that one measurement may take.")
@options.network
@options.overwrite
@click.option(
    "--guard", type=click.Choice(get_args(GuardChoice)), help="What keeps your files safe."
)
@click.option("--experiment", metavar="NAME", help="Profile an experiment.")
@click.option("--dataset", metavar="NAME", help="Profile the pipeline on a dataset.")
@options.target
@options.project
@options.data_dir
@options.results_dir
@click.option("--check", is_flag=True, help="Exit 1 unless it is ok.")
@options.as_json
def profile(
    command: Sequence[str],
    sizes: str | None,
    constant: str | None,
    data: Sequence[str],
    against: str | None,
    tolerance: str | None,
    summary: Path | None,
    budget: float | None,
    args: str | None,
    steps: int | None,
    seconds: float | None,
    expect: Expect | None,
    allow: Sequence[str],
    python: str | None,
    at: str | None,
    timeout: float | None,
    network: bool,
    overwrite: bool,
    guard: GuardChoice | None,
    experiment: str | None,
    dataset: str | None,
    target: str | None,
    project: Path | None,
    data_dir: Path | None,
    results_dir: Path | None,
    check: bool,
    as_json: bool,
) -> None:
    """Name the line that leaks, slows down or, given sizes, grows more than it should.

    For a module, write -- -m MODULE. {size} in an ARG becomes the size, as does SCALELAB_SIZE.
    """
    if bool(command) + bool(experiment) + bool(dataset) > 1:
        raise BadInputError("Profile a script, an experiment or a dataset: only one at a time.")
    if not command and (args or constant or data):
        raise BadInputError("Arguments, --set and --data need a script or a module to go to.")
    given = {
        "sizes": parse_sizes(sizes) if sizes else None,
        "expect": expect,
        "allow": places(allow) or None,
        "python": interpreter(python),
        "at": parse_size(at) if at else None,
        "timeout": timeout,
        "steps": steps,
        "budget": budget,
        "against": against,
        "tolerance": parse_percentage(tolerance) if tolerance else None,
        "seconds": seconds,
        "overwrite": overwrite or None,
        "network": network or None,
        "guard": guard,
    }
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    results = results_dir or default_results_dir()
    with ExitStack() as stack:
        if command:
            words = [*command, *split_words(args)]
            first, *more = [name for given in data for name in _paths(given)] or [""]
            job = script_job(
                Request(
                    words,
                    constant=constant,
                    data=first or None,
                    more_data=more,
                    **{"sizes": [], **chosen},
                )
            )
        elif dataset:
            job = stack.enter_context(dataset_job(project, data_dir, dataset, target, chosen))
        else:
            job = experiment_job(experiment or DEFAULT_EXPERIMENT, chosen)
        run = run_job(job, results, stack.enter_context(_progress()))
    if summary:
        _add_summary(summary, run)
    _show(run, as_json)
    if check and run.record["verdict"] != "ok":
        raise ScalelabError(f"Check failed: the verdict is {run.record['verdict']}.")


def _add_summary(file: Path, run: Run) -> None:
    try:
        with file.open("a", encoding="utf-8") as text:
            text.write(printable(as_markdown(run.record)))
    except OSError as error:
        err.print(printable(f"--summary: cannot write {file}: {error.strerror}."), soft_wrap=True)


def _paths(text: str) -> list[str]:
    """Make has one variable for them all."""
    return [text] if Path(text).exists() else text.split(",")


@contextmanager
def _progress() -> Iterator[Progress]:
    """A spinner on a terminal; elsewhere, such as in a CI log, a line a measurement."""
    if not err.is_terminal:
        shown_at = time.monotonic()

        def show(step: str) -> None:
            nonlocal shown_at
            if not re.search(r"step [\d,]+, ", step) or time.monotonic() > shown_at + _LOG_SECONDS:
                shown_at = time.monotonic()
                err.print(f"... {step}")

        yield show
        return
    with err.status("") as status:
        yield status.update


def _show(run: Run, as_json: bool) -> None:
    failure = run.record.get("failure")
    if as_json:
        print(to_json(run.record), end="")
    else:
        show_profile(out, run.record)
        show_files_written(out, run.record)
    show_drift(err, run.record)
    if failure:
        log = short_path(run.folder / failure["log"])
        raise ScriptFailedError(printable(f"{failure['message']}\n\nWhole log: {log}"))
    if not as_json:
        out.print(f"Report: {short_path(run.folder / PAGE_FILE)}", soft_wrap=True)

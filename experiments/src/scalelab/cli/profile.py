"""`scalelab profile`"""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from scalelab.cli.console import (
    AsJson,
    DataDir,
    Network,
    Overwrite,
    ProjectDir,
    ResultsDir,
    err,
    out,
)
from scalelab.cli.profile_jobs import dataset_job, experiment_job
from scalelab.cli.script_options import (
    Allow,
    MoreArguments,
    Python,
    interpreter,
    option,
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


def profile(
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- SCRIPT [ARG ...]",
            help="Or -- -m MODULE. {size} in an ARG becomes the size, as does SCALELAB_SIZE.",
        ),
    ] = None,
    sizes: Annotated[str | None, option("The sizes to compare.", "A,B")] = None,
    constant: Annotated[str | None, option("Put the size in a constant.", "NAME", "--set")] = None,
    data: Annotated[
        list[str] | None, option("Show the script only the first rows. Or: auto.", "PATH")
    ] = None,
    against: Annotated[str | None, option("Compare with this commit.", "REV")] = None,
    tolerance: Annotated[str | None, option("How much longer it may take.", "PERCENT")] = None,
    summary: Annotated[Path | None, option("Add the answer to a Markdown file.", "FILE")] = None,
    budget: Annotated[
        float | None, option("The time for picking sizes, or for --against.", "SECONDS")
    ] = None,
    args: MoreArguments = None,
    steps: Annotated[int | None, option("Stop the script after this many steps.", "N")] = None,
    seconds: Annotated[float | None, option("Or after this long in its steps.", "S")] = None,
    expect: Annotated[Expect | None, typer.Option(help="How cost may grow.")] = None,
    allow: Allow = None,
    python: Python = None,
    at: Annotated[str | None, option("Project the time at this size.", "N")] = None,
    timeout: Annotated[float | None, option("The limit for one measurement.", "SECONDS")] = None,
    network: Network = False,
    overwrite: Overwrite = False,
    guard: Annotated[GuardChoice | None, typer.Option(help="What keeps your files safe.")] = None,
    experiment: Annotated[str | None, option("Profile an experiment.", "NAME")] = None,
    dataset: Annotated[str | None, option("Profile the pipeline on a dataset.", "NAME")] = None,
    target: Annotated[str | None, option("That dataset's target.", "COLUMN")] = None,
    project: ProjectDir = None,
    data_dir: DataDir = None,
    results_dir: ResultsDir = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 unless it is ok.")] = False,
    as_json: AsJson = False,
) -> None:
    """Name the line that leaks, slows down or, given sizes, grows more than it should."""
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
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    results = results_dir or default_results_dir()
    with ExitStack() as stack:
        if command:
            words = [*command, *split_words(args)]
            first, *more = [name for given in data or [] for name in _paths(given)] or [""]
            job = script_job(
                Request(
                    words,
                    constant=constant,
                    data=first or None,
                    more_data=more,
                    **{"sizes": [], **options},
                )
            )
        elif dataset:
            job = stack.enter_context(dataset_job(project, data_dir, dataset, target, options))
        else:
            job = experiment_job(experiment or DEFAULT_EXPERIMENT, options)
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

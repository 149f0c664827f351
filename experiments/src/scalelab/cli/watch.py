"""`scalelab watch`"""

from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from scalelab.cli.console import ResultsDir, out
from scalelab.cli.script_options import (
    Allow,
    MoreArguments,
    Python,
    interpreter,
    places,
    split_words,
)
from scalelab.errors import BadInputError
from scalelab.profiling.request import DEFAULT_SECONDS, Request, check_places
from scalelab.profiling.watch.channel import say
from scalelab.reports.paths import short_path
from scalelab.workspace import default_results_dir


def watch(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- SCRIPT [ARG ...]", help="Or -- -m MODULE.")
    ] = None,
    pid: Annotated[int | None, typer.Option(help="Join this Python process instead.")] = None,
    seconds: Annotated[
        float | None, typer.Option(help="For how long to join it.", show_default="60")
    ] = None,
    args: MoreArguments = None,
    allow: Allow = None,
    python: Python = None,
    results_dir: ResultsDir = None,
) -> None:
    """Run the real job, or join one that is running, and say when something starts to grow."""
    results = (results_dir or default_results_dir()).absolute()
    if bool(command) == (pid is not None):
        raise BadInputError("Name a script to start (SCRIPT=), or a process to join (PID=): one.")
    if pid is not None:
        if args or python:
            raise BadInputError("A process that is joined has its arguments and its Python.")
        _join(pid, DEFAULT_SECONDS if seconds is None else seconds, results, places(allow))
        return
    if seconds is not None:
        raise BadInputError("--seconds (SECONDS=) goes with --pid. A job runs to its end.")
    from scalelab.profiling.watch.relay import end_as
    from scalelab.profiling.watch.starting import start_and_watch

    words = [*(command or ()), *split_words(args)]
    flags = [*takewhile({"-u", "-O", "-OO", "-B"}.__contains__, words)]
    request = Request(words[len(flags) :], [], python=interpreter(python), allow=places(allow))
    end_as(start_and_watch(request, flags, results, say))


def _join(pid: int, seconds: float, results: Path, allow: list[str]) -> None:
    from scalelab.profiling.watch.joining import join_and_watch
    from scalelab.reports.profile_terminal import show_profile
    from scalelab.runs.store import PAGE_FILE

    if not seconds > 0:
        raise BadInputError("--seconds (SECONDS=) is a number above zero.")
    check_places(allow)
    answer, run = join_and_watch(pid, seconds, results, allow, say)
    show_profile(out, answer)
    if run:
        out.print(f"Report: {short_path(run.folder / PAGE_FILE)}", soft_wrap=True)

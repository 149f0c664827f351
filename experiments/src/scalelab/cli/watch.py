"""`scalelab watch`"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.cli.script_options import (
    interpreter,
    places,
    split_words,
)
from scalelab.errors import BadInputError
from scalelab.profiling.request import DEFAULT_SECONDS, Request, check_places
from scalelab.profiling.watch.channel import say
from scalelab.reports.paths import short_path
from scalelab.workspace import default_results_dir


@click.command
@click.argument("command", nargs=-1, metavar="-- SCRIPT [ARG ...]")
@click.option("--pid", type=int, help="Join this Python process instead.")
@click.option("--seconds", type=float, help="For how long to join it. [default: 60]")
@options.more_arguments
@options.allow
@options.script_python
@options.results_dir
def watch(
    command: Sequence[str],
    pid: int | None,
    seconds: float | None,
    args: str | None,
    allow: Sequence[str],
    python: str | None,
    results_dir: Path | None,
) -> None:
    """Run the real job, or join one that is running, and say when something starts to grow.

    For a module, write -- -m MODULE.
    """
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

    words = [*command, *split_words(args)]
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

"""`scalelab view`"""

import os
import sys
import webbrowser
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import err
from scalelab.errors import BadInputError
from scalelab.reports.profile_wording import variants_of
from scalelab.runs.store import find_run, latest_run, reading
from scalelab.workspace import default_results_dir


@click.command
@options.which_run
@click.option("--port", default=8080, help="The first port to try.")
@options.results_dir
def view(run: str, port: int, results_dir: Path | None) -> None:
    """Open a run's profile at its largest size in SnakeViz, on loopback.

    Without a RUN, it is the latest.
    """
    results = results_dir or default_results_dir()
    found = find_run(results, run) if run else latest_run(results, "profile", "experiment")
    with reading(found):
        profiles = next(iter(variants_of(found.record).values()), {}).get("profiles")
    if not profiles:
        raise BadInputError(f"The run {found.folder.name} has no profile to show.")
    err.print(f"Showing {profiles[-1]} of {found.folder.name}.", soft_wrap=True)
    options = ["--hostname", "127.0.0.1", "--port", str(port), str(found.folder / profiles[-1])]
    try:
        webbrowser.get()
    except webbrowser.Error:  # as on a server, from which one forwards the port
        options.append("--server")
    os.execv(sys.executable, [sys.executable, "-u", "-m", "snakeviz", *options])

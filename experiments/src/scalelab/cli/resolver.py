"""`scalelab resolver`"""

import sys
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import err, out
from scalelab.errors import BadInputError
from scalelab.reports.provenance import show_drift
from scalelab.reports.resolver import show_resolver
from scalelab.runs.store import PAGE_FILE, to_json
from scalelab.workspace import default_results_dir, find_workspace
from scalelab_resolver.run import Settings, run_resolver


@click.command
@click.option(
    "--requirements",
    type=options.PATH,
    help="Trace this requirements file instead. Nothing is installed.",
)
@click.option(
    "--python",
    type=options.PATH,
    help="The Python 3.10 for the pandas case, or the one to resolve a file for.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=1),
    default=300,
    help="Seconds before a search is stopped.",
)
@options.results_dir
@options.as_json
def resolver(
    requirements: Path | None,
    python: Path | None,
    timeout: float,
    results_dir: Path | None,
    as_json: bool,
) -> None:
    """Test pip's resolvers with real pips, or draw the search for your own requirements."""
    workspace = find_workspace()
    if workspace is None:
        raise BadInputError(
            "The resolver experiment lives in a workspace: `scalelab new DIR` writes one."
        )
    settings = Settings(workspace, requirements, python, timeout)
    with err.status("Starting") as status:
        command = ["scalelab", *sys.argv[1:]]
        run = run_resolver(settings, results_dir or default_results_dir(), command, status.update)
    show_drift(err, run.record)
    if as_json:
        sys.stdout.write(to_json(run.record))
    else:
        show_resolver(out, run.record)
        out.print(f"\nReport: {run.folder / PAGE_FILE}", soft_wrap=True)

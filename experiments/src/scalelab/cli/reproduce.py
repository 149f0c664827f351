"""`scalelab reproduce`"""

from pkgutil import resolve_name
from typing import Annotated

import typer

from scalelab.cli.console import ResultsDir, err, out, require_extra
from scalelab.reports.provenance import show_drift
from scalelab.reports.reproduction import show_reproduction
from scalelab.runs.kinds import kind_of
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


def reproduce(
    run: Annotated[str, typer.Argument(help="A run's folder or id.", show_default=False)] = "",
    results_dir: ResultsDir = None,
) -> None:
    """Run a recorded run again, on today's code, data and environment, and compare."""
    found = find_run(results_dir or default_results_dir(), run)
    kind = kind_of(found.record)
    if kind.extra:
        require_extra(*kind.extra)
    err.print(f"Running {found.record['id']} again, in scratch folders.", soft_wrap=True)
    reproduction = reproduce_run(found, resolve_name(kind.rerun))
    show_drift(err, reproduction.again)
    show_reproduction(out, reproduction)
    if not reproduction.succeeded:
        raise typer.Exit(1)

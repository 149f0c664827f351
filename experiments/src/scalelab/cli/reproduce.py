"""`scalelab reproduce`"""

from importlib import import_module
from typing import Annotated

import typer

from scalelab.cli.console import ResultsDir, err, out
from scalelab.errors import BadInputError
from scalelab.reports.provenance import show_drift
from scalelab.reports.reproduction import show_reproduction
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir

# Each of these modules has a `rerun`. Only the one that the run needs is imported.
_RERUN_MODULES = {
    "profile": "scalelab.profiling.run",
    "experiment": "scalelab.profiling.run",
    "pipeline": "scalelab.datasets.scratch",
    "resolver": "scalelab.resolver.run",
}


def reproduce(
    run: Annotated[str, typer.Argument(help="A run's folder or id.", show_default=False)] = "",
    results_dir: ResultsDir = None,
) -> None:
    """Run a recorded run again, on today's code, data and environment, and compare."""
    found = find_run(results_dir or default_results_dir(), run)
    kind = found.record["kind"]
    if kind not in _RERUN_MODULES:
        raise BadInputError(f"This scalelab cannot reproduce a run of the kind {kind!r}.")
    err.print(f"Running {found.record['id']} again, in scratch folders.", soft_wrap=True)
    reproduction = reproduce_run(found, import_module(_RERUN_MODULES[kind]).rerun)
    show_drift(err, reproduction.again)
    show_reproduction(out, reproduction)
    if not reproduction.succeeded:
        raise typer.Exit(1)

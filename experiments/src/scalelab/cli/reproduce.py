"""`scalelab reproduce`"""

from typing import Annotated

import typer

from scalelab.cli.console import ResultsDir, err, out, require_extra
from scalelab.errors import BadInputError
from scalelab.reports.provenance import show_drift
from scalelab.reports.reproduction import show_reproduction
from scalelab.runs.reproduce import Rerun, reproduce_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


def reproduce(
    run: Annotated[str, typer.Argument(help="A run's folder or id.", show_default=False)] = "",
    results_dir: ResultsDir = None,
) -> None:
    """Run a recorded run again, on today's code, data and environment, and compare."""
    found = find_run(results_dir or default_results_dir(), run)
    rerun = _rerun_for(found.record["kind"])
    err.print(f"Running {found.record['id']} again, in scratch folders.", soft_wrap=True)
    reproduction = reproduce_run(found, rerun)
    show_drift(err, reproduction.again)
    show_reproduction(out, reproduction)
    if not reproduction.succeeded:
        raise typer.Exit(1)


def _rerun_for(kind: str) -> Rerun:
    """Only the part that the run needs is imported: the base install has no pipeline."""
    if kind in ("profile", "experiment"):
        from scalelab.cli.profile_jobs import rerun
    elif kind == "pipeline":
        require_extra("pipeline", "kedro", "pandas", "pyarrow", "filelock")
        from scalelab.datasets.scratch import rerun
    elif kind == "resolver":
        from scalelab.resolver.run import rerun
    else:
        raise BadInputError(f"This scalelab cannot reproduce a run of the kind {kind!r}.")
    return rerun

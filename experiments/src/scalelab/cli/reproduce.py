"""`scalelab reproduce`"""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from scalelab.cli.console import Network, Overwrite, ResultsDir, WhichRun, err, out, require_extra
from scalelab.errors import BadInputError
from scalelab.guard.guard import Allowed
from scalelab.reports.provenance import show_drift
from scalelab.reports.reproduction import show_reproduction, show_ways_back
from scalelab.runs.kinds import kind_of
from scalelab.runs.params import parse_params, unquoted
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


def reproduce(
    run: WhichRun = "",
    results_dir: ResultsDir = None,
    params: Annotated[
        str, typer.Option(help="Secrets that the record masks, as in 'api_key=...'.")
    ] = "",
    python: Annotated[
        Path | None, typer.Option(help="A Kedro project's own environment on this machine.")
    ] = None,
    code: Annotated[
        str | None,
        typer.Option(help="recorded or today.", show_default="recorded for a pack, else today"),
    ] = None,
    network: Network = False,
    overwrite: Overwrite = False,
) -> None:
    """Run a recorded run again, with today's code or with its own, and compare."""
    if code not in (None, "recorded", "today"):
        raise BadInputError(f"CODE is recorded or today, not {code!r}.")
    found = find_run(results_dir or default_results_dir(), run)
    kind = kind_of(found.record)
    if not kind.rerun:
        raise BadInputError(
            "A watched job was the real one, so it is not run again. Try `make run`."
        )
    if kind.extra:
        require_extra(kind.extra)
    err.print(f"Running {found.record['id']} again, in scratch folders.", soft_wrap=True)
    secrets = {key: unquoted(text) for key, text in parse_params(params).items()}
    rerun = resolve_name(kind.rerun)
    if kind.is_guarded:
        rerun = partial(rerun, allowed=Allowed(network, overwrite))
    reproduction = reproduce_run(
        found, rerun, secrets, python, None if code is None else code == "recorded"
    )
    show_drift(err, reproduction.again)
    show_reproduction(out, reproduction)
    if not reproduction.succeeded:
        show_ways_back(out, found, reproduction)
        raise typer.Exit(1)

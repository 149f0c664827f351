"""`scalelab reproduce`"""

import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import click

from scalelab.cli import options
from scalelab.cli.console import err, out, require_extra
from scalelab.errors import BadInputError
from scalelab.guard.guard import Allowed
from scalelab.reports.provenance import show_drift
from scalelab.reports.reproduction import show_reproduction, show_ways_back
from scalelab.runs.kinds import kind_of
from scalelab.runs.params import parse_params, unquoted
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


@click.command
@options.which_run
@options.results_dir
@options.params("Secrets that the record masks, as in 'api_key=...'.")
@options.project_python
@click.option("--code", help="recorded or today. [default: recorded for a pack, else today]")
@options.network
@options.overwrite
def reproduce(
    run: str,
    results_dir: Path | None,
    params: str,
    python: Path | None,
    code: str | None,
    network: bool,
    overwrite: bool,
) -> None:
    """Run a recorded run again, with today's code or with its own, and compare.

    RUN is a run's name, id or folder.
    """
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
        sys.exit(1)

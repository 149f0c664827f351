"""`scalelab recover`"""

import os
import tempfile
from pathlib import Path

import click

from scalelab.cli.console import out
from scalelab.errors import ScalelabError
from scalelab.guard.layers import clear_abandoned
from scalelab.reports.paths import printable


@click.command
def recover() -> None:
    """Free the room that a killed profile's private files take."""
    for folder in clear_abandoned():
        out.print(printable(f"Removed {folder}"), soft_wrap=True)
    state = Path(os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    for home in (state / "scalelab", Path(tempfile.gettempdir(), f"scalelab-{os.geteuid()}")):
        for journal in home.glob("journals/run-*"):
            raise ScalelabError(
                f"A profile by an earlier scalelab was killed, and {journal} may hold the "
                "originals of files that it changed. That release's `make recover` puts them back."
            )
    out.print("No profile has left a file changed.")

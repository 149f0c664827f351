"""Terminal output and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

# Markup and emoji codes are off, so that users' names, paths and source stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

ResultsDir = Annotated[
    Path | None, typer.Option(help="Where runs are kept.", show_default="results")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only the run record.")]

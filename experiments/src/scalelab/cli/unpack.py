"""`scalelab unpack`"""

from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.errors import BadInputError
from scalelab.reports.packs import show_unpacked
from scalelab.runs.packs.unpack import unpack_run
from scalelab.workspace import default_results_dir


@click.command
@click.argument("file", type=options.PATH, required=False)
@options.results_dir
def unpack(file: Path | None, results_dir: Path | None) -> None:
    """Add a packed run to your own. No file of yours is changed.

    FILE is a zip file from `scalelab pack`.
    """
    if file is None:
        raise BadInputError("Say which pack, with INPUT=.")
    show_unpacked(out, unpack_run(file, results_dir or default_results_dir()))

"""`scalelab pack`"""

from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.reports.packs import pack_index, show_pack
from scalelab.runs.packs.pack import pack_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


@click.command
@options.which_run
@click.option("--with-data", is_flag=True, help="Add its data, and the tables made from that.")
@click.option("--output", metavar="PATH", help="The zip file, or its folder. [default: results]")
@options.results_dir
def pack(run: str, with_data: bool, output: str | None, results_dir: Path | None) -> None:
    """Put a run in one zip file, which another checkout can view and reproduce.

    RUN is a run's name, id or folder.
    """
    found = find_run(results_dir or default_results_dir(), run)
    file = options.expanded(output) if output else found.folder.parent
    if file.is_dir() or str(output).endswith("/"):
        file /= f"{found.folder.name}{'-with-data' if with_data else ''}.zip"
    show_pack(out, file, pack_run(found, file, with_data, pack_index(found)))

"""`scalelab pack`"""

from pathlib import Path
from typing import Annotated

import typer

from scalelab.cli.console import ResultsDir, WhichRun, out
from scalelab.reports.packs import pack_index, show_pack
from scalelab.runs.packs.pack import pack_run
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


def pack(
    run: WhichRun = "",
    with_data: Annotated[
        bool, typer.Option("--with-data", help="Add its data, and the tables made from that.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option(help="The zip file, or its folder.", show_default="results")
    ] = None,
    results_dir: ResultsDir = None,
) -> None:
    """Put a run in one zip file, which another checkout can view and reproduce."""
    found = find_run(results_dir or default_results_dir(), run)
    file = output or found.folder.parent
    if file.is_dir():
        file /= f"{found.folder.name}{'-with-data' if with_data else ''}.zip"
    show_pack(out, file, pack_run(found, file, with_data, pack_index(found)))

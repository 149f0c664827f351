"""`scalelab space`"""

from pathlib import Path

import click
from rich.filesize import decimal
from rich.table import Table

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.errors import BadInputError
from scalelab.reports.paths import short_path
from scalelab.runs import space as usage_of
from scalelab.workspace import default_results_dir

DEFAULT_KEEP = 5


@click.command
@click.option("--prune", is_flag=True, help="Free what is not spared.")
@click.option(
    "--keep", type=click.IntRange(min=0), default=DEFAULT_KEEP, help="Unnamed runs to spare."
)
@options.results_dir
def space(prune: bool, keep: int, results_dir: Path | None) -> None:
    """Show the room that runs take. With --prune, drop the kept outputs of old, unnamed runs."""
    folder = (results_dir or default_results_dir()).absolute()
    if not folder.is_dir():
        raise BadInputError(f"There are no runs yet in {short_path(folder)}.")
    usage = usage_of.prune(folder, keep) if prune else usage_of.measure(folder, keep)
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column()
    table.add_column(justify="right")
    for share in usage.shares:
        fate = "spared" if share.is_spared else "freed" if prune else "can be freed"
        table.add_row(share.label, decimal(share.size), fate)
    out.print(table)
    total, free = sum(share.size for share in usage.shares), usage.freeable
    if prune:
        out.print(f"Freed {decimal(free)}; {decimal(total - free)} is left.", style="bold")
    else:
        command = "make space PRUNE=1" + (f" KEEP={keep}" if keep != DEFAULT_KEEP else "")
        summary = f"{decimal(total)} in {short_path(folder)}. `{command}` frees {decimal(free)}."
        out.print(summary, style="bold", soft_wrap=True)

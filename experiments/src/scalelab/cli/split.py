"""`scalelab split`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.table import Table

from scalelab.cli import options
from scalelab.cli.console import out, require_extra
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.names import raw_folder
from scalelab.datasets.project import find_project
from scalelab.datasets.worker import tasks
from scalelab.errors import ScalelabError
from scalelab.tables.wording import count, listing

if TYPE_CHECKING:
    from scalelab.datasets.split.cut import Cut

_OUTCOMES = {
    "empty": "no rows, so not written",
    "edited": "NOT written: edited since the last cut",
    "foreign": "NOT written: a dataset that this cut did not make has the name",
}


@click.command
@click.argument("source")
@click.option("--by", help="The column to cut by. [default: dataset.yml's groups]")
@click.option("--edges", help="a,b,c: from a to below b, and from b to below c.")
@click.option("--every", help="year, quarter, month, week or day.")
@options.data_dir
@options.project
def split(
    source: str,
    by: str | None,
    edges: str | None,
    every: str | None,
    data_dir: Path | None,
    project: Path | None,
) -> None:
    """Cut a dataset into one dataset a range, period or value."""
    require_extra("pipeline")
    from scalelab.datasets.split.cut import split_dataset

    edge_list = [edge.strip() for edge in edges.split(",")] if edges else None
    try:
        cut = split_dataset(_find_data_dir(source, project, data_dir), source, by, edge_list, every)
    except OSError as error:
        raise ScalelabError(f"The cut stopped, and each group is whole: {error}.") from error
    _show(source, cut)
    if blocked := [group.dataset for group in cut.groups if group.is_blocked]:
        raise ScalelabError(f"Left {listing(blocked)} untouched. Rename or delete, and cut again.")


def _find_data_dir(source: str, root: Path | None, data_dir: Path | None) -> Path:
    if data_dir and raw_folder(data_dir, source).exists():
        return data_dir
    project = find_project(root, data_dir)
    if source == project.default_dataset and not raw_folder(project.data_dir, source).exists():
        with LocalPool() as pool:
            pool.call(tasks.load_context, project, source)
    return project.data_dir


def _show(source: str, cut: "Cut") -> None:
    for note in cut.notes:
        out.print(note, soft_wrap=True)
    table = Table(box=None, pad_edge=False)
    table.add_column("dataset", overflow="fold")
    table.add_column("rows", justify="right")
    table.add_column()
    for group in cut.groups:
        table.add_row(group.dataset, f"{group.rows:,}", _OUTCOMES.get(group.outcome, group.outcome))
    out.print(table)

    in_none = sum(map(len, cut.left_out.values()))
    report = [
        f"{source} has {count(cut.source_rows, 'row')}: "
        f"{cut.source_rows - in_none:,} in a group, {in_none:,} in none."
    ]
    for reason, lines in cut.left_out.items():
        first = ", ".join(map(str, lines[:3])) + (", ..." if len(lines) > 3 else "")
        report.append(f"  {count(len(lines), 'row')} where {reason} (line {first})")
    if cut.removed:
        report.append(f"Removed, from an earlier cut: {listing(cut.removed)}.")
    if cut.kept:
        report.append(f"Kept, from an earlier cut but edited since: {listing(cut.kept)}.")
    out.print("\n".join(report), soft_wrap=True)

"""`scalelab report`"""

from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import err, out
from scalelab.errors import BadInputError
from scalelab.reports.abandoned import finish_abandoned_watches
from scalelab.reports.index import index_page, index_rows
from scalelab.runs.store import list_runs
from scalelab.workspace import default_results_dir


@click.command
@options.results_dir
def report(results_dir: Path | None) -> None:
    """List every run in index.html, with the way to its page."""
    index = (results_dir or default_results_dir()) / "index.html"
    finish_abandoned_watches(index.parent)
    runs, unreadable = list_runs(index.parent)
    rows, damaged = index_rows(runs)
    problems = unreadable + damaged
    try:
        index.parent.mkdir(parents=True, exist_ok=True)
        index.write_text(index_page(rows, problems), "utf-8", "backslashreplace")
    except OSError as error:
        raise BadInputError(f"Cannot write {index}: {error.strerror}.") from error
    for problem in problems:
        err.print(problem, style="yellow", soft_wrap=True)
    out.print(f"{len(rows)} {'run' if len(rows) == 1 else 'runs'}: {index}", soft_wrap=True)

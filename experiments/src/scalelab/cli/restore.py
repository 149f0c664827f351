"""`scalelab restore`"""

from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import err, out
from scalelab.datasets import restore as restoring
from scalelab.errors import ScalelabError
from scalelab.reports.pipelines import show_rescued
from scalelab.reports.restoration import show_restored, show_settings
from scalelab.runs.store import find_run, reading
from scalelab.workspace import default_results_dir


@click.command
@options.which_run
@click.option("--dataset", help="Only this one of the run's.")
@click.option("--trial", type=int, help="Which of a sweep's trials.")
@options.data_dir
@options.results_dir
def restore(
    run: str,
    dataset: str | None,
    trial: int | None,
    data_dir: Path | None,
    results_dir: Path | None,
) -> None:
    """Bring back a run's outputs, and print the settings that made them.

    RUN is a run's name, id or folder.
    """
    found = find_run(results_dir or default_results_dir(), run)
    with reading(found):
        entries = restoring.chosen_entries(found, dataset, trial)
        folder = data_dir.resolve() if data_dir else restoring.recorded_destination(found)
        try:
            done = restoring.restore(found, entries, folder)
        except OSError as error:
            raise ScalelabError(f"The restore stopped, and each file is whole: {error}") from error
        for each in done:
            show_restored(out, each.dataset, each.entry, each.changed, each.removed, folder)
            show_rescued(err, found.folder.parent, each.rescued)
        show_settings(out, found.record, entries)

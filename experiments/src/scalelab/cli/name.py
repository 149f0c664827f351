"""`scalelab name`"""

from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.errors import BadInputError
from scalelab.runs.names import give_name
from scalelab.runs.store import find_run
from scalelab.workspace import default_results_dir


@click.command
@options.which_run
@options.run_name
@click.option("--remove", is_flag=True, help="Take its name away.")
@options.results_dir
def name(run: str, name: str | None, remove: bool, results_dir: Path | None) -> None:
    """Name a run. RUN= then takes the name, and pruning spares the run."""
    found = find_run(results_dir or default_results_dir(), run)
    if remove == (name is not None):
        raise BadInputError("Give either a name (NAME=, --name) or --remove.")
    give_name(found, name)
    out.print(
        f"{found.folder.name} {f'is named {name}' if name else 'has no name'}.", soft_wrap=True
    )

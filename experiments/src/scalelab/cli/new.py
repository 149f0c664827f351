"""`scalelab new`"""

import shlex
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import out
from scalelab.scaffold.origin import running_source
from scalelab.scaffold.writing import write_workspace
from scalelab_env import without_credentials
from scalelab_env.source import require_source


@click.command
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--source",
    help="The wheel, checkout or git URL that `make env` installs scalelab from. "
    "[default: where this copy came from]",
)
def new(folder: Path, source: str | None) -> None:
    """Write a workspace: Makefile, Kedro project, locks and the example experiments.

    DIR is a new or an empty folder.
    """
    location = require_source(source) if source else running_source()
    write_workspace(folder, location)
    lines = [f"Wrote a workspace in {folder}.", "", f"  cd {shlex.quote(str(folder))}"]
    if location:
        lines.insert(1, f"`make env` will install scalelab from {without_credentials(location)}")
    else:
        lines.append("  make env SCALELAB_SOURCE=<scalelab's wheel, checkout or git URL>")
    out.print("\n".join([*lines, "  make profile", "  make pipeline"]), soft_wrap=True)

"""Terminal output and the options that several commands share."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from scalelab.errors import BadInputError

# Markup and emoji codes are off, so that users' names, paths and source stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_EXTRAS = {
    "pipeline": ["chardet", "kedro", "pandas", "pyarrow"],
    "train": ["torch"],
    "dask": ["distributed"],
}

ResultsDir = Annotated[
    Path | None, typer.Option(help="Where runs are kept.", show_default="results")
]
RunName = Annotated[
    str | None, typer.Option("--name", help="A name for the run, which RUN= then takes.")
]
WhichRun = Annotated[str, typer.Argument(help="A run's name, id or folder.", show_default=False)]
Network = Annotated[bool, typer.Option("--network", help="Let the script reach real servers.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Let the script change your files.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only the run record.")]
ProjectDir = Annotated[
    Path | None, typer.Option("--project", help="A Kedro project.", show_default="kedro_project")
]
DataDir = Annotated[
    Path | None, typer.Option(help="The folder of the data layers.", show_default="the project's")
]


def require_extra(extra: str, only: str | None = None) -> None:
    """With `only`, that is the one module of it that is needed."""
    if not all(map(find_spec, [only] if only else _EXTRAS[extra])):
        raise BadInputError(f"This needs the extra `{extra}`: pip install 'scalelab[{extra}]'")

"""The options and arguments that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path

from click import argument, option, types


def expanded(text: str) -> Path:
    """No shell expands the ~ in `RESULTS_DIR='~/runs'` or `--results-dir=~/runs`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111, since `Path`'s raises for an unknown user


def params(about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return option("--params", multiple=True, callback=lambda *each: " ".join(each[2]), help=about)


PATH = types.FuncParamType(expanded)
PATH.name = "path"

which_run = argument("run", default="")
run_name = option("--name", help="A name for the run, which RUN= then takes.")
results_dir = option("--results-dir", type=PATH, help="Where runs are kept. [default: results]")
as_json = option("--json", "as_json", is_flag=True, help="Print only the run record.")

network = option("--network", is_flag=True, help="Let the script reach real servers.")
overwrite = option("--overwrite", is_flag=True, help="Let the script change your files.")
more_arguments = option("--args", help="More arguments, quoted as in a shell.")
allow = option("--allow", multiple=True, metavar="FILE:LINE", help="A line that may grow.")
script_python = option("--python", metavar="PATH", help="The script's own interpreter.")

project = option("--project", type=PATH, help="A Kedro project. [default: kedro_project]")
data_dir = option("--data-dir", type=PATH, help="The folder of the data layers.")
project_python = option("--python", type=PATH, help="The Python of the project's own environment.")
match = option("--match", metavar="GLOB", help="Run the datasets whose names match this.")
target = option("--target", metavar="COLUMN", help="The column to predict.")
force = option("--force", is_flag=True, help="Also redo what is up to date.")
jobs = option("--jobs", type=types.IntRange(min=1), help="Runs at a time. [default: one a core]")
scheduler = option("--scheduler", metavar="ADDRESS", help="That of a Dask scheduler.")

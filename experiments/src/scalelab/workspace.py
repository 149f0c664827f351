"""Where things are in a workspace: this repository, or a folder written by `scalelab new`."""

from pathlib import Path

from scalelab.errors import BadInputError

EXPERIMENT_FILE = "experiment.toml"
MIRROR_FOLDER = "scalelab-as-recorded"


def find_workspace(start: Path | None = None) -> Path | None:
    """The nearest workspace at or above `start`, which defaults to the working folder."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if (folder / "requirements" / "src" / "scalelab_env").is_dir():
            return folder
    return None


def outside_mirror(path: Path) -> Path:
    """The user's own folder, where `make reproduce` has laid a run's files out in its place."""
    return Path(str(path).rpartition(f"/{MIRROR_FOLDER}")[2])


def find_experiment(name: str, if_none: str = "") -> Path:
    """The folder of an experiment, given its name in the workspace or its path."""
    home = (find_workspace() or Path.cwd()) / "experiments"
    for folder in (home / name, Path(name.removesuffix(EXPERIMENT_FILE))) if name else ():
        if (folder / EXPERIMENT_FILE).is_file():
            return folder.absolute()
    known = sorted(file.parent.name for file in home.glob(f"*/{EXPERIMENT_FILE}"))
    problem = f"No experiment {name!r} in {home}." if name else "Say which, with EXPERIMENT=."
    advice = f"There are: {', '.join(known)}." if known else if_none
    raise BadInputError(f"{problem} {advice or f'One is a folder with an {EXPERIMENT_FILE}.'}")


def default_results_dir() -> Path:
    return (find_workspace() or Path.cwd()) / "results"

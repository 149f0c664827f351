"""Where things are in a workspace: this repository, or a folder written by `scalelab new`."""

import os
from pathlib import Path


def find_workspace(start: Path | None = None) -> Path | None:
    """The nearest workspace at or above `start`, which defaults to the working folder."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if (folder / "requirements" / "src" / "scalelab_env").is_dir():
            return folder
    return None


def default_results_dir() -> Path:
    return (find_workspace() or Path.cwd()) / "results"


def state_folders() -> list[Path]:
    """Where scalelab keeps what must outlive a crash, best first."""
    home = Path(os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return [home / "scalelab", Path(os.getenv("TMPDIR") or "/tmp", f"scalelab-{os.geteuid()}")]

"""Which files make a workspace. The wheel's build reads this too, so it imports nothing of ours."""

import shutil
from pathlib import Path

PATTERNS = (
    ".gitignore",
    "Makefile",
    "experiments/dataset_size/**/*",
    "experiments/pip_resolver/*.*",
    "experiments/pip_resolver/pins/*",
    "experiments/spirals/**/*",
    "experiments/step_drift/**/*",
    "kedro_project/.gitignore",
    "kedro_project/.telemetry",
    "kedro_project/conf/*.yml",
    "kedro_project/conf/base/**/*",
    "kedro_project/conf/local/.gitkeep",
    "kedro_project/data/*/.gitkeep",
    "kedro_project/pyproject.toml",
    "kedro_project/src/**/*",
    "requirements/dev.*",
    "requirements/runtime.*",
    "requirements/src/**/*",
    "requirements/tools.*",
    "requirements/torch.*",
    "results/README.md",
)


def workspace_files(root: Path) -> list[Path]:
    """The files of a new workspace, relative to the checkout or packaged copy at `root`."""
    found = (path for pattern in PATTERNS for path in root.glob(pattern) if path.is_file())
    relative = (path.relative_to(root) for path in found)
    return sorted(path for path in relative if not any(map(_stays_behind, path.parts)))


def copy_workspace_files(root: Path, destination: Path) -> None:
    for file in workspace_files(root):
        (destination / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, destination / file)


def _stays_behind(name: str) -> bool:
    return name.startswith("credentials") or name.endswith(("__pycache__", "_cache", ".egg-info"))

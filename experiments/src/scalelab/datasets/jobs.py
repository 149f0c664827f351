"""One dataset's run: what is asked of a worker, and what comes back."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scalelab.datasets.files import state_folder
from scalelab.datasets.project import Project, Recipe
from scalelab.errors import ScalelabError
from scalelab.runs.kept import TRIALS_FOLDER, Kept
from scalelab.workspace import default_results_dir

Status = Literal["ran", "up_to_date", "failed", "would_run"]
CHANGED_MEANWHILE = "changed while it was in use, so this result is not kept. Run it again."


class InputChangedError(ScalelabError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} {CHANGED_MEANWHILE}")


@dataclass(frozen=True)
class Job:
    project: Project
    recipe: Recipe
    dataset: str
    target: str | None
    force: bool
    params: dict[str, Any] = field(default_factory=dict)
    """Overrides, by dotted key."""
    kept: Kept = field(default_factory=lambda: Kept(default_results_dir()))
    templated: bool = True
    """False if the catalog knows nothing of datasets, and so describes just one."""
    dry_run: bool = False
    trial: bool = False
    """A sweep's trial leaves its outputs with the kept ones only, never in the data folder."""

    @property
    def state_folder(self) -> Path:
        if not self.trial:
            return state_folder(self.project.data_dir, self.dataset)
        which = (self.project, self.dataset, self.target, sorted(self.params.items()))
        name = hashlib.sha256(ascii(which).encode()).hexdigest()[:24]
        return self.kept.folder / TRIALS_FOLDER / name

    @property
    def log_file(self) -> Path:
        return self.state_folder / "log.txt"


@dataclass(frozen=True)
class Outcome:
    """A dataset's entry in the run record. Paths are relative to the data folder."""

    status: Status
    reasons: list[str] = field(default_factory=list)
    error: str | None = None
    bad_input: bool = False
    seconds: float | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    """Outputs of the run before, which this one deleted or, in a dry run, may delete."""
    rescued: list[str] = field(default_factory=list)
    """Copies, from the results folder, of files that it replaced and that no run had made."""
    nodes: dict[str, str] = field(default_factory=dict)
    """Those that ran, or would, each with the reason."""
    reused: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    """All of them, by dotted key, as the nodes got them."""
    side_files: dict[str, str] = field(default_factory=dict)
    """Those that the project read without the catalog."""

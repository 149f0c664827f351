"""One dataset's run: what is asked of a worker, and what comes back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scalelab.datasets.files import state_folder
from scalelab.datasets.project import Project, Recipe

Status = Literal["ran", "up_to_date", "failed", "would_run"]


@dataclass(frozen=True)
class Job:
    project: Project
    recipe: Recipe
    dataset: str
    target: str | None
    force: bool

    @property
    def state_folder(self) -> Path:
        return state_folder(self.project.data_dir, self.dataset)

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
    """Outputs of the run before, which this one deleted."""

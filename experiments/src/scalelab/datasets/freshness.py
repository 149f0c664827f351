"""Whether a dataset must be redone, and why. Only contents count, never times."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from scalelab.datasets.files import files_at, write_atomically
from scalelab.datasets.jobs import Job, Outcome, Status
from scalelab.datasets.names import SETTINGS_FILE
from scalelab.datasets.project import Project, Recipe
from scalelab.runs.provenance import digest

_STAMP_FILE = "stamp.json"
_MOST_NAMED = 2


@dataclass(frozen=True)
class Stamp:
    """What a dataset's last finished run read and wrote."""

    recipe: Recipe
    target: str | None
    env: str | None
    outside_code: dict[str, str]
    """Code that the project loaded from outside its package."""
    sources: list[str]
    """The files and folders behind `inputs`, with those that did not exist."""
    unchecked: list[str]
    """Input entries that are not local files."""
    inputs: dict[str, str]
    outputs: dict[str, str]
    metrics: dict[str, Any]

    def save(self, job: Job) -> None:
        write_atomically(job.state_folder / _STAMP_FILE, json.dumps(asdict(self), indent=1))

    def outcome(self, status: Status) -> Outcome:
        return Outcome(status, metrics=self.metrics, inputs=self.inputs, outputs=self.outputs)


def read_stamp(job: Job) -> Stamp | None:
    try:
        return Stamp(**json.loads((job.state_folder / _STAMP_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def assess(job: Job) -> Outcome:
    """`up_to_date` with the last run's results, or `would_run` with the reasons."""
    stamp = read_stamp(job)
    if job.force or stamp is None:
        return Outcome("would_run", ["forced" if job.force else "no finished run yet"])
    if reasons := _changes(job, stamp):
        return Outcome("would_run", reasons)
    return stamp.outcome("up_to_date")


def digest_all(project: Project, paths: Iterable[str]) -> dict[str, str]:
    files = (file for path in paths for file in files_at(project.data_dir / path))
    return {project.in_data_dir(file): digest(file) for file in files}


def _changes(job: Job, stamp: Stamp) -> list[str]:
    inputs = _differing(stamp.inputs, digest_all(job.project, stamp.sources))
    outputs = digest_all(job.project, stamp.outputs)
    files = {
        "data changed": [path for path in inputs if Path(path).name != SETTINGS_FILE],
        "settings changed": [path for path in inputs if Path(path).name == SETTINGS_FILE],
        **{
            f"{kind} changed": _differing(stamp.recipe.get(kind, {}), digests)
            for kind, digests in job.recipe.items()
        },
        "output missing": [path for path in stamp.outputs if path not in outputs],
        "output damaged": [path for path in outputs if outputs[path] != stamp.outputs.get(path)],
        "input cannot be checked": stamp.unchecked,
    }
    # A module that is gone was generated for that run, or else its importer changed too.
    files["code changed"] += [
        path
        for path, known in stamp.outside_code.items()
        if (file := job.project.root / path).is_file() and _code_digest(file) != known
    ]
    reasons = [f"{what}: {_some(paths)}" for what, paths in files.items() if paths]
    for what, old, new in (
        ("TARGET", stamp.target, job.target),
        ("KEDRO_ENV", stamp.env, job.project.env),
    ):
        if old != new:
            reasons.append(f"{what} changed: from {old or 'none given'} to {new or 'none given'}")
    return reasons


def _code_digest(file: Path) -> str:
    """Every dataset's stamp names the same modules, so each is read once while it is untouched."""
    status = file.stat()
    return _digest_of_version(file, status.st_ctime_ns, status.st_size)


@cache
def _digest_of_version(file: Path, *_version: int) -> str:
    return digest(file)


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))


def _some(paths: list[str]) -> str:
    rest = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")

"""Whether a dataset must be looked at again, and why. Only contents count, never times."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from scalelab.atomic import write_atomically
from scalelab.datasets.files import files_at
from scalelab.datasets.jobs import Job, Outcome, Status
from scalelab.datasets.names import SETTINGS_FILE
from scalelab.datasets.project import Project, Recipe
from scalelab.inputs.digests import digest_or_blank
from scalelab.inputs.seen import Seen, shown
from scalelab.runs.kept import RECEIPTS_FOLDER
from scalelab.runs.masking import masked
from scalelab.runs.params import format_params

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
    params: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    seen: Seen = field(default_factory=lambda: Seen(doubt="an earlier scalelab made it"))
    """All that its nodes, hooks and imports looked at, apart from the catalog."""
    nodes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The parts of each node's key, from which the next run tells what changed."""
    restored: str | None = None
    """The run whose outputs have been put in place of these since."""

    def save(self, folder: Path) -> None:
        write_atomically(folder / _STAMP_FILE, json.dumps(asdict(self)))

    def outcome(self, status: Status, project: Project) -> Outcome:
        files: dict[str, Any] = {"inputs": self.inputs, "outputs": self.outputs}
        read = {project.world().path(name): sha256 for name, sha256 in self.seen.files.items()}
        files["side_files"] = {project.in_data_dir(file): read[file] for file in sorted(read)}
        return Outcome(status, metrics=self.metrics, parameters=self.parameters, **files)


def read_stamp(folder: Path) -> Stamp | None:
    try:
        stored = json.loads((folder / _STAMP_FILE).read_bytes())
        stored |= {"seen": Seen(**stored["seen"])} if "seen" in stored else {}
        return Stamp(
            **{each.name: stored[each.name] for each in fields(Stamp) if each.name in stored}
        )
    except (OSError, ValueError, TypeError):
        return None


def assess(job: Job, variables: Mapping[str, str] = os.environ) -> Outcome:
    """`up_to_date` with the last run's results, or `would_run` with the reasons."""
    stamp = read_stamp(job.state_folder)
    if job.force or stamp is None:
        return Outcome("would_run", ["forced" if job.force else "no finished run yet"])
    if reasons := _changes(job, stamp, variables):
        return Outcome("would_run", reasons)
    return stamp.outcome("up_to_date", job.project)


def digest_all(project: Project, paths: Iterable[str]) -> dict[str, str]:
    places = [project.data_dir / path for path in paths]
    files = (file for place in places for file in files_at(place) or [place])
    return {project.in_data_dir(file): sha256 for file in files if (sha256 := project.digest(file))}


def changed_inputs(
    job: Job, stamp: Stamp, variables: Mapping[str, str] = os.environ, own: Collection[str] = ()
) -> list[str]:
    """`own` are paths that other trials of its sweep have written."""
    inputs = _differing(stamp.inputs, digest_all(job.project, stamp.sources))
    return [*inputs, *map(shown, stamp.seen.changed(job.project.world(variables), own))]


def keep_sources(job: Job, code: Mapping[str, str]) -> None:
    """So that a later run can tell whether an edit changed more than comments."""
    for path, sha256 in code.items():
        if path.endswith(".py") and not (copy := _source_copy(job, sha256)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # Its digest is checked when it is read.
                shutil.copy(job.project.frozen.source(_file(job, path)), copy)


def _file(job: Job, path: str) -> Path:
    return Path(os.path.normpath(job.project.root / path))


def _source_copy(job: Job, sha256: str) -> Path:
    return job.kept.folder / RECEIPTS_FOLDER / f"{sha256}.source"


@cache
def _syntax_digest_of(file: Path, sha256: str) -> str | None:
    from scalelab.datasets.reuse.syntax import syntax_digest  # An idle run parses nothing.

    is_unchanged = sha256 and digest_or_blank(file) == sha256
    return syntax_digest(file.read_bytes()) if is_unchanged else None


def _changes(job: Job, stamp: Stamp, variables: Mapping[str, str]) -> list[str]:
    data_dir, changed = job.project.data_dir, changed_inputs(job, stamp, variables)
    inputs = [name for name in changed if not name.startswith("$")]
    if job.trial:
        outputs = {path: sha for path, sha in stamp.outputs.items() if job.kept.is_intact(sha)}
    else:
        outputs = {path: digest_or_blank(data_dir / path) for path in stamp.outputs}
    files = {
        "data changed": [path for path in inputs if Path(path).name != SETTINGS_FILE],
        "settings changed": [path for path in inputs if Path(path).name == SETTINGS_FILE],
        "environment changed": [name for name in changed if name not in inputs],
        **{
            f"{kind} changed": _differing(stamp.recipe.get(kind, {}), job.recipe.get(kind, {}))
            for kind in job.recipe | stamp.recipe
        },
        "code changed": _changed_code(job, stamp),
        "outputs restored from": [stamp.restored] if stamp.restored else [],
        "output missing": [path for path in stamp.outputs if not outputs.get(path)],
        "output damaged": [
            p for p, sha256 in outputs.items() if sha256 not in ("", stamp.outputs[p])
        ],
        "input cannot be checked": stamp.unchecked,
        "cannot be checked": [stamp.seen.doubt] if stamp.seen.doubt else [],
    }
    reasons = [f"{what}: {_some(paths)}" for what, paths in files.items() if paths]
    for what, old, new in (
        ("TARGET", stamp.target, job.target),
        ("PARAMS", stamp.params, params_text(job)),
        ("KEDRO_ENV", stamp.env, job.project.env),
    ):
        if old != new:
            reasons.append(f"{what} changed: from {old or 'none given'} to {new or 'none given'}")
    return reasons


def params_text(job: Job) -> str:
    """It is stored and shown, so a secret in it is told from another only by a digest."""
    params = dict(sorted(job.params.items()))
    text, public = format_params(params), format_params(masked(params))
    sha256 = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    return text if public == text else f"{public} ({sha256[:16]})"


def _changed_code(job: Job, stamp: Stamp) -> list[str]:
    then = stamp.recipe.get("code", {}) | stamp.outside_code
    # A module that is gone was generated for that run, or else its importer changed too.
    outside = stamp.outside_code.items()
    now = job.recipe["code"] | {p: job.project.digest(_file(job, p)) or old for p, old in outside}

    def means_the_same(path: str) -> bool:
        known = path in then and _syntax_digest_of(_source_copy(job, then[path]), then[path])
        source = Path(job.project.frozen.source(_file(job, path)))
        return bool(known) and _syntax_digest_of(source, now.get(path, "")) == known

    return [path for path in _differing(then, now) if not means_the_same(path)]


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    if old == new:
        return []
    return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))


def _some(paths: list[str]) -> str:
    rest = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")

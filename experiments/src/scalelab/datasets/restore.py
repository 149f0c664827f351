"""Putting a run's kept outputs back in the data folder."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from scalelab.atomic import atomic_path
from scalelab.datasets.batch.record import ANY_VERSION, VERSION
from scalelab.datasets.files import STATE_FOLDER, dataset_lock, state_folder
from scalelab.datasets.freshness import Stamp, read_stamp
from scalelab.datasets.names import RAW_LAYER
from scalelab.datasets.project import CONF_FOLDER
from scalelab.datasets.safekeeping import Safekeeper
from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest_or_blank
from scalelab.runs.kept import Kept
from scalelab.runs.store import Record, Run, UnreadableRunError, list_runs, reading
from scalelab.tables.wording import suggest
from scalelab.workspace import find_workspace


@dataclass(frozen=True)
class Restored:
    dataset: str
    entry: Record
    changed: list[str]
    removed: list[str]
    """Outputs of a later run, which this one did not make."""
    rescued: list[str]


def chosen_entries(run: Run, dataset: str | None, trial: int | None) -> dict[str, Record]:
    """By dataset: all of a pipeline run's that finished, or one trial of a sweep."""
    record = run.record
    if record["kind"] == "pipeline" and trial is None:
        entries = dict(record["datasets"])
    elif record["kind"] == "pipeline":
        raise BadInputError("TRIAL is for a sweep, and this is a pipeline run.")
    elif record["kind"] == "sweep" and "project" in record["settings"]:
        if trial is None or not 1 <= trial <= len(record["trials"]):
            most = len(record["trials"])
            raise BadInputError(f"Say which trial, with TRIAL= from 1 to {most}: see trials.csv.")
        entries = {record["trials"][trial - 1]["dataset"]: record["trials"][trial - 1]}
    else:
        raise BadInputError(f"This run wrote no data layers. Its files are in {run.folder}.")
    if dataset is not None and dataset not in entries:
        raise BadInputError(f"The run has no dataset {dataset!r}. {suggest(dataset, entries)}")
    finished = {
        name: entry
        for name, entry in entries.items()
        if entry["status"] != "failed" and dataset in (None, name)
    }
    if not finished:
        raise BadInputError("That failed, so there are no outputs to bring back.")
    return finished


def data_dir_of(run: Run) -> Path:
    """A run from another checkout goes to the same place in this one."""
    data_dir, there = Path(run.record["settings"]["data_dir"]), run.record["workspace"]
    here = find_workspace(run.folder)
    if there and here and data_dir.is_relative_to(there):
        return here / data_dir.relative_to(there)
    return data_dir


def recorded_destination(run: Run) -> Path:
    """A record from elsewhere may name any folder, so it must look like a data folder here."""
    folder = data_dir_of(run)
    is_new = folder.parent.is_dir() and not folder.exists()
    signs = (folder / STATE_FOLDER, folder / RAW_LAYER)
    is_a_projects = folder.name == "data" and (folder.parent / CONF_FOLDER).is_dir()
    if not (is_new or is_a_projects or any(map(Path.is_dir, signs))):
        raise BadInputError(f"The run's data folder was {folder}. Name yours with DATA_DIR=.")
    return folder


def restore(run: Run, entries: dict[str, Record], data_dir: Path) -> list[Restored]:
    """Nothing is touched unless every file can be had."""
    kept = Kept(run.folder.parent)
    with kept.in_use():
        for entry in entries.values():
            for path, sha256 in entry["outputs"].items():
                _require_allowed(path, run, data_dir)
                if digest_or_blank(_latest(data_dir, path)) != sha256:
                    kept.checked(sha256, path)
        return [_restore(run, name, entry, data_dir) for name, entry in entries.items()]


def last_run_with(results_dir: Path, data_dir: Path, dataset: str, path: str) -> Run | None:
    for run in list_runs(results_dir)[0]:
        with suppress(UnreadableRunError), reading(run):
            is_here = run.record["kind"] == "pipeline" and data_dir_of(run) == data_dir
            if is_here and path in run.record["datasets"].get(dataset, {}).get("outputs", ()):
                return run
    return None


def _require_allowed(path: str, run: Run, data_dir: Path) -> None:
    """A record may come from someone else, so it must not choose where files are written."""
    if ".." in Path(path).parts or not (data_dir / path).is_relative_to(data_dir):
        stamps = map(read_stamp, state_folder(data_dir, "any").parent.glob("*/"))
        if not any(stamp and path in stamp.outputs for stamp in stamps):
            raise BadInputError(
                f"{run.folder.name} has an output outside {data_dir}, where today's pipeline "
                f"writes none: {path}"
            )


def _restore(run: Run, dataset: str, entry: Record, data_dir: Path) -> Restored:
    kept, folder = Kept(run.folder.parent), state_folder(data_dir, dataset)
    version = f"{datetime.now(UTC):%Y-%m-%dT%H.%M.%S.%f}"[:-3] + "Z"
    with dataset_lock(data_dir, dataset):
        stamp = read_stamp(folder) or Stamp({}, None, None, {}, [], [], {}, {}, {})
        outputs, changed = {}, []
        for path, sha256 in entry["outputs"].items():
            if digest_or_blank(file := _latest(data_dir, path)) != sha256:
                changed.append(path.replace(ANY_VERSION, version))
                file = data_dir / changed[-1]
            outputs[path if ANY_VERSION not in path else str(file.relative_to(data_dir))] = sha256
        removed = _left_over(stamp, outputs, data_dir)
        keeper = Safekeeper(kept, data_dir, stamp.outputs)
        keeper.protect(data_dir / path for path in (*changed, *removed))
        for path in changed:
            with atomic_path(data_dir / path) as partial:
                shutil.copyfile(kept.path(outputs[path]), partial)
        for path in removed:
            (data_dir / path).unlink()
        if outputs != stamp.outputs:
            replace(stamp, outputs=outputs, restored=run.name or run.folder.name).save(folder)
        return Restored(dataset, entry, changed, removed, keeper.rescued())


def _latest(data_dir: Path, path: str) -> Path:
    """The file itself or, for a versioned output, its latest version."""
    folder, is_versioned, inner = path.partition(f"/{ANY_VERSION}/")
    if not is_versioned:
        return data_dir / path
    return max((data_dir / folder).glob("*/"), default=data_dir / folder) / inner


def _left_over(stamp: Stamp, outputs: dict[str, str], data_dir: Path) -> list[str]:
    """A later run's model would pass for this one's. Kedro's versions all stay."""
    others = (path for path in stamp.outputs if path not in outputs and not VERSION.search(path))
    return [path for path in others if (data_dir / path).is_file()]

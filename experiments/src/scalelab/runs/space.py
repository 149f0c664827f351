"""The room that a results folder takes, and which of it may be freed."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.runs.kept import CACHE_FOLDERS, RESCUED_FOLDER, Kept, kept_digests
from scalelab.runs.store import Run, list_runs, reading
from scalelab.runs.unfinished import abandoned_folders


@dataclass(frozen=True)
class Share:
    """Bytes, with each file counted in the first share that needs it."""

    label: str
    size: int
    is_spared: bool


@dataclass(frozen=True)
class Usage:
    shares: list[Share]
    unneeded: list[Path]

    @property
    def freeable(self) -> int:
        return sum(share.size for share in self.shares if not share.is_spared)


def measure(results_dir: Path, keep: int) -> Usage:
    """Spared are the named runs, the `keep` newest with outputs, and each dataset's latest."""
    kept = Kept(results_dir)
    runs, problems = list_runs(results_dir, with_unrecorded=False)
    if problems:
        raise BadInputError("\n".join([*problems, "Mend or delete it: it may need kept outputs."]))
    needs = {}
    for run in runs:
        with reading(run):
            needs[run.folder] = kept_digests(run.record)
    runs = [run for run in runs if needs[run.folder]]
    named, unnamed = [run for run in runs if run.name], [run for run in runs if not run.name]
    left, counted = {file.name: file for file in kept.files()}, set[int]()

    def share(label: str, digests: Iterable[str], *, is_spared: bool) -> Share:
        files = [left.pop(sha256) for sha256 in set(digests) & left.keys()]
        unneeded.extend([] if is_spared else files)
        return Share(label, _size(files, counted), is_spared)

    def of_runs(label: str, some: list[Run], *, is_spared: bool) -> Share:
        digests = (sha256 for run in some for sha256 in needs[run.folder])
        return share(f"{label} ({len(some):,})", digests, is_spared=is_spared)

    unneeded: list[Path] = []
    shares = [
        of_runs("Outputs of named runs", named, is_spared=True),
        of_runs("Outputs of the newest other runs", unnamed[:keep], is_spared=True),
        share("Each dataset's latest outputs", _latest_outputs(runs), is_spared=True),
        of_runs("Outputs of older runs", unnamed[keep:], is_spared=False),
    ]
    notes = [file for name in CACHE_FOLDERS for file in _files_in(kept.folder / name)]
    cache = share("", left, is_spared=False).size + _size(notes, counted)
    rescued = _size(_files_in(kept.folder / RESCUED_FOLDER), counted)
    killed = _size((f for left in abandoned_folders(results_dir) for f in _files_in(left)), counted)
    shares += [
        Share("What killed runs left", killed, is_spared=False),
        Share("Nodes' results for reuse, and unfinished runs'", cache, is_spared=False),
        Share("Replaced files that no run had made", rescued, is_spared=True),
        Share("Records, logs and pages", _size(_files_in(results_dir), counted), is_spared=True),
    ]
    return Usage(shares, unneeded)


def prune(results_dir: Path, keep: int) -> Usage:
    """Returns the usage as it was. Records stay, so every run can still be compared."""
    kept = Kept(results_dir)
    with kept.alone():
        usage = measure(results_dir, keep)
        caches = [kept.folder / name for name in CACHE_FOLDERS]
        for folder in (*caches, *abandoned_folders(results_dir)):
            shutil.rmtree(folder, ignore_errors=True)
        for file in usage.unneeded:
            file.unlink()
    return usage


def _latest_outputs(runs: list[Run]) -> set[str]:
    latest: dict[tuple[str, str], Iterable[str]] = {}
    for run in runs:
        with reading(run):
            for name, entry in run.record.get("datasets", {}).items():
                if entry["outputs"]:
                    which = (run.record["settings"]["data_dir"], name)
                    latest.setdefault(which, entry["outputs"].values())
    return {sha256 for digests in latest.values() for sha256 in digests}


def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file()]


def _size(files: Iterable[Path], counted: set[int]) -> int:
    """Hard links to one file count once."""
    sizes = {status.st_ino: status.st_size for status in map(Path.lstat, files)}
    total = sum(size for inode, size in sizes.items() if inode not in counted)
    counted.update(sizes)
    return total

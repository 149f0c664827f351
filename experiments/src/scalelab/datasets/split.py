"""Cut one raw dataset into several, and replace only what an earlier cut of it made."""

import hashlib
import json
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scalelab.datasets import groups
from scalelab.datasets.files import dataset_lock
from scalelab.datasets.names import MAX_NAME_BYTES, check_name, find_dataset
from scalelab.datasets.rewriting import Source
from scalelab.errors import BadInputError
from scalelab.runs.provenance import digest

# In each group's folder: its source, and the digests of its files as they were written.
RECEIPT_FILE = ".split.json"
_UNFIT_FOR_A_NAME = re.compile(r'[/\\:*?"<>|,=\x00-\x1f\x7f-\x9f]|\$(?=\{)')


@dataclass(frozen=True)
class Group:
    dataset: str
    rows: int
    outcome: str  # written, unchanged, empty, or in the way: edited, foreign

    @property
    def is_blocked(self) -> bool:
        return self.outcome in ("edited", "foreign")


@dataclass(frozen=True)
class Cut:
    source_rows: int
    groups: list[Group]
    left_out: dict[str, list[int]]  # reason -> lines of the source
    removed: list[str]  # groups of an earlier cut
    kept: list[str]  # groups of an earlier cut that a person has edited since
    notes: list[str]


def split_dataset(
    data_dir: Path,
    name: str,
    by: str | None = None,
    edges: Sequence[str] | None = None,
    every: str | None = None,
) -> Cut:
    folder = find_dataset(data_dir, name)
    if edges and every:
        raise BadInputError("Give EDGES or EVERY, not both.")
    if not by and (edges or every):
        raise BadInputError("Name the column to cut by, with BY.")
    source = Source(folder)
    grouping = _group(source, by, edges, every)
    left_out = {reason: rows for reason, rows in grouping.left_out.items() if len(rows)}
    if not any(len(rows) for rows in grouping.groups.values()):
        reasons = "; ".join(left_out)
        raise BadInputError(f"No row falls in any group, so nothing was changed: {reasons}.")

    datasets = _name_datasets(name, grouping.groups)
    with dataset_lock(data_dir, name), _Shelf(data_dir, folder) as shelf:
        made = []
        for dataset, rows in zip(datasets, grouping.groups.values(), strict=True):
            outcome = "empty"
            if len(rows):
                source.write_part(source.rows.iloc[rows], shelf.draft)
                outcome = shelf.put_draft(dataset)
            made.append(Group(dataset, len(rows), outcome))
        earlier = sorted(shelf.own_groups() - {group.dataset for group in made if group.rows})
        removed = [dataset for dataset in earlier if shelf.remove(dataset)]
    lines = source.rows.index
    return Cut(
        source_rows=len(source.rows),
        groups=made,
        left_out={reason: lines[rows].tolist() for reason, rows in left_out.items()},
        removed=removed,
        kept=[dataset for dataset in earlier if dataset not in removed],
        notes=source.notes,
    )


def _group(
    source: Source, by: str | None, edges: Sequence[str] | None, every: str | None
) -> groups.Grouping:
    if by and edges:
        return groups.by_edges(source.reader, by, edges)
    if by and every:
        return groups.by_period(source.reader, by, every)
    if by:
        return groups.by_value(source.reader, by)
    if not source.settings.get("groups"):
        raise BadInputError("Name the column to cut by with BY, or put `groups:` in dataset.yml.")
    return groups.by_definitions(source.reader, source.settings["groups"])


def _name_datasets(source: str, labels: Iterable[str]) -> list[str]:
    """`<source>_<label>`, distinct also where the file system ignores letter case."""
    names = {}
    for label in labels:
        name = unicodedata.normalize("NFC", f"{source}_{_UNFIT_FOR_A_NAME.sub('-', label)}")
        names[label] = name.encode()[: MAX_NAME_BYTES - 10].decode(errors="ignore")
    uses = Counter(name.casefold() for name in [source, *names.values()])
    for label, name in names.items():
        if uses[name.casefold()] > 1:
            names[label] += "-" + hashlib.sha256(label.encode()).hexdigest()[:6]
    return [check_name(name) for name in names.values()]


class _Shelf:
    """The raw layer, as one source's cut may change it. Folders come and go whole, by renaming."""

    def __init__(self, data_dir: Path, source_folder: Path) -> None:
        self._data_dir = data_dir
        self._source = source_folder.name
        self._raw = source_folder.parent
        self._staging = self._raw / f".split-{self._source}"
        self.draft = self._staging / "new"

    def __enter__(self) -> "_Shelf":
        shutil.rmtree(self._staging, ignore_errors=True)  # left if an earlier cut was killed
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)

    def own_groups(self) -> set[str]:
        folders = (path.parent for path in self._raw.glob(f"*/{RECEIPT_FILE}"))
        return {folder.name for folder in folders if self._as_written(folder) is not None}

    def put_draft(self, dataset: str) -> str:
        folder, files = self._raw / dataset, _digests(self.draft)
        with dataset_lock(self._data_dir, dataset):
            if folder.exists() or folder.is_symlink():
                written = self._as_written(folder)
                if written is None:
                    return "foreign"
                if written != _digests(folder):
                    return "edited"
                if written == files:
                    return "unchanged"
                self._discard(folder)
            receipt = {"source": self._source, "dataset": dataset, "files": files}
            (self.draft / RECEIPT_FILE).write_text(json.dumps(receipt, indent=2) + "\n")
            self.draft.rename(folder)
        return "written"

    def remove(self, dataset: str) -> bool:
        """Remove a group of this source, unless it was edited."""
        folder = self._raw / dataset
        with dataset_lock(self._data_dir, dataset):
            if untouched := self._as_written(folder) == _digests(folder):
                self._discard(folder)
        return untouched

    def _discard(self, folder: Path) -> None:
        self._staging.mkdir(exist_ok=True)
        shutil.rmtree(folder.rename(self._staging / "old"))

    def _as_written(self, folder: Path) -> object:
        """The digests on the receipt. A copied, renamed or linked folder is a person's own."""
        try:
            receipt = json.loads((folder / RECEIPT_FILE).read_bytes())
            ours = (receipt["source"], receipt["dataset"]) == (self._source, folder.name)
            return receipt["files"] if ours and not folder.is_symlink() else None
        except (OSError, ValueError, LookupError, TypeError):
            return None


def _digests(folder: Path) -> dict[str, str]:
    """Any file that a person adds counts as an edit."""
    paths = (path for path in folder.iterdir() if path.name not in (RECEIPT_FILE, ".DS_Store"))
    return {path.name: digest(path) if path.is_file() else "" for path in sorted(paths)}

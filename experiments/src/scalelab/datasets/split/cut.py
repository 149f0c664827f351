"""Cut one raw dataset into several, and replace only what an earlier cut of it made."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scalelab.datasets.files import dataset_lock
from scalelab.datasets.names import MAX_NAME_BYTES, check_name, find_dataset
from scalelab.datasets.split import groups
from scalelab.datasets.split.shelf import Placement, Shelf
from scalelab.datasets.split.source import Source
from scalelab.errors import BadInputError

_UNFIT_FOR_A_NAME = re.compile(r'[/\\:*?"<>|,=\x00-\x1f\x7f-\x9f]|\$(?=\{)')


@dataclass(frozen=True)
class Group:
    dataset: str
    rows: int
    outcome: Placement | Literal["empty"]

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
    with dataset_lock(data_dir, name), Shelf(data_dir, folder) as shelf:
        made = []
        for dataset, rows in zip(datasets, grouping.groups.values(), strict=True):
            if len(rows):
                source.write_part(source.rows.iloc[rows], shelf.draft)
            made.append(
                Group(dataset, len(rows), shelf.put_draft(dataset) if len(rows) else "empty")
            )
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

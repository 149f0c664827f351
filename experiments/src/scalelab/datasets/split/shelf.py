"""The groups of one source in the raw layer, told from a person's own datasets by a receipt."""

import json
import shutil
from pathlib import Path
from typing import Literal, Self

from scalelab.datasets.files import dataset_lock
from scalelab.inputs.digests import digest

# In each group's folder: its source, and the digests of its files as they were written.
RECEIPT_FILE = ".split.json"

# `edited` and `foreign` mean that another dataset is in the way, and stays.
Placement = Literal["written", "unchanged", "edited", "foreign"]


class Shelf:
    """The raw layer, as one source's cut may change it. Folders come and go whole, by renaming."""

    def __init__(self, data_dir: Path, source_folder: Path) -> None:
        self._data_dir = data_dir
        self._source = source_folder.name
        self._raw = source_folder.parent
        self._staging = self._raw / f".split-{self._source}"
        self.draft = self._staging / "new"

    def __enter__(self) -> Self:
        shutil.rmtree(self._staging, ignore_errors=True)  # left if an earlier cut was killed
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)

    def own_groups(self) -> set[str]:
        folders = (path.parent for path in self._raw.glob(f"*/{RECEIPT_FILE}"))
        return {folder.name for folder in folders if self._as_written(folder) is not None}

    def put_draft(self, dataset: str) -> Placement:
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

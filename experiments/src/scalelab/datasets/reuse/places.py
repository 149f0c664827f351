"""Where an output's files lie, and how kept ones are put back there."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from scalelab.atomic import atomic_path
from scalelab.datasets.entries import Config, is_versioned
from scalelab.datasets.files import files_at
from scalelab.inputs.digests import current_digest
from scalelab.runs.kept import Kept

# SHA-256 by path from the folder that holds an entry.
Contents = dict[str, str]

# Kedro's own types that write one file from nothing, and read back no code.
_PLAIN = re.compile(
    r"(kedro_datasets\.)?(pandas|polars|json|yaml|text|plotly|matplotlib|pillow)\.(\w+\.)?"
    r"(CSV|Parquet|Feather|Excel|XML|JSON|YAML|Text|Plotly|HTML|Matplotlib|Image)Dataset"
)
_PICKLE = re.compile(r"(kedro_datasets\.)?pickle\.(\w+\.)?PickleDataset")
_APPENDS = re.compile(r"'mode': '(a|r)[bt]?\+|'mode': 'a|'append'")


def is_plain(config: Config) -> bool:
    inner = config.get("dataset")
    if _is_partitioned(config) and inner:
        return is_plain(inner if isinstance(inner, dict) else {"type": inner})
    return bool(_PLAIN.fullmatch(str(config.get("type"))))


def _is_partitioned(config: Config) -> bool:
    return str(config.get("type")).endswith(("PartitionedDataset", "IncrementalDataset"))


@dataclass(frozen=True)
class Place:
    path: Path
    config: Config
    version: str
    """The one that this run saves, if the entry is versioned."""

    @property
    def starts_afresh(self) -> bool:
        """Whether a save is known to owe nothing to what was there before."""
        declared = (self.config.get("metadata") or {}).get("scalelab", {})
        if is_versioned(self.config) or declared.get("overwrites"):
            return True
        if _is_partitioned(self.config):
            return bool(self.config.get("overwrite"))
        is_known = is_plain(self.config) or _PICKLE.fullmatch(str(self.config["type"]))
        return bool(is_known) and not _APPENDS.search(str(self.config))

    @property
    def folder(self) -> Path:
        """That which holds the entry, or its latest version."""
        if not is_versioned(self.config):
            return self.path.parent
        versions = (file.parent for file in self.path.glob("*/*") if file.name == self.path.name)
        return max(versions, default=self.path / self.version)

    def contents(self, beside: Contents | None = None) -> Contents:
        """Some types write more files beside their own: `beside` names those to look for."""
        folder = self.folder
        files = [*files_at(folder / self.path.name), *(folder / name for name in beside or ())]
        found = (file for file in sorted(files) if file.is_file())
        return {str(file.relative_to(folder)): current_digest(file) for file in found}

    def keep(self, saved: list[Path], kept: Kept) -> Contents:
        folder = self.folder
        files = {*files_at(folder / self.path.name), *filter(Path.is_file, saved)}
        inside = (file for file in sorted(files) if file.is_relative_to(folder))
        return {str(file.relative_to(folder)): kept.add(file) for file in inside}

    def put_back(self, contents: Contents, kept: Kept, *, as_links: bool) -> None:
        present = {} if is_versioned(self.config) else self.contents(contents)
        folder = self.path / self.version if is_versioned(self.config) else self.path.parent
        for name, sha256 in contents.items():
            if as_links:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).unlink(missing_ok=True)
                (folder / name).symlink_to(kept.path(sha256))
            elif present.get(name) != sha256:
                with atomic_path(folder / name) as partial:
                    shutil.copyfile(kept.path(sha256), partial)
        for name in present.keys() - contents.keys():
            (folder / name).unlink()

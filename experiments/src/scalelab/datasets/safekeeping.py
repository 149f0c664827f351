"""Nothing that a run replaces or removes is lost."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from scalelab.inputs.digests import current_digest, digest_or_blank
from scalelab.runs.kept import RESCUED_FOLDER, Kept


class Safekeeper:
    """What a run made goes to the store. Any other file, such as an edited one, keeps its name."""

    def __init__(self, kept: Kept, data_dir: Path, last_outputs: Mapping[str, str]) -> None:
        self._kept, self._data_dir = kept, data_dir
        self._made_by_a_run = set(last_outputs.values())
        moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        self._folder = kept.folder / RESCUED_FOLDER / f"{moment}-{secrets.token_hex(3)}"
        self._copies: dict[Path, Path] = {}

    def protect(self, files: Iterable[Path]) -> None:
        """Call it before the files can change. They must be replaced, never written in place."""
        for file in files:
            if file in self._copies or not file.is_file():
                continue
            if self._kept.has(sha256 := current_digest(file)) or sha256 in self._made_by_a_run:
                self._kept.add(file)  # It checks the kept copy, and mends one that is damaged.
                continue
            base = self._data_dir if file.is_relative_to(self._data_dir) else file.anchor
            copy = self._copies[file] = self._folder / file.relative_to(base)
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                copy.hardlink_to(file.resolve())
            except OSError:
                shutil.copy2(file, copy)

    def rescued(self) -> list[str]:
        """Call it afterwards: the copies that turned out to be needed, from the results folder."""
        needed = []
        for file, copy in self._copies.items():
            if digest_or_blank(file) != current_digest(copy):
                needed.append(str(copy.relative_to(self._kept.folder.parent)))
                continue
            copy.unlink()
            with suppress(OSError):
                os.removedirs(copy.parent)
        self._copies = {}
        return needed

"""Every run of one profile gets the same code, whatever is edited meanwhile."""

import time
from collections.abc import Iterable
from pathlib import Path

from scalelab.inputs.digests import digest_or_blank
from scalelab.inputs.frozen import Frozen
from scalelab.reports.paths import short_path


class FrozenCode:
    def __init__(self, frozen: Frozen) -> None:
        self.frozen, self._started_ns = frozen, time.time_ns()
        self._files: set[Path] = set()
        self.notes: list[str] = []

    def add_around(self, script: Path) -> None:
        """Until it has run, there is no knowing what else it imports."""
        packages = (file.parent for file in script.parent.glob("*/__init__.py"))
        self._add(
            [script, *script.parent.glob("*.py"), *(f for p in packages for f in p.rglob("*.py"))]
        )

    def add_imported(self, files: Iterable[Path]) -> None:
        new = [file for file in files if file not in self._files and file.is_file()]
        self.notes += [
            f"{short_path(file)} was edited as the script ran, and is recorded as it is now."
            for file in new
            if file.stat().st_ctime_ns > self._started_ns
        ]
        self._add(new)

    def stand_ins(self) -> dict[str, str]:
        copies = {file: Path(self.frozen.source(file)) for file in self._files if file.is_file()}
        return {
            str(file.resolve()): str(copies[file])
            for file in copies
            if digest_or_blank(file) != digest_or_blank(copies[file])
        }

    def _add(self, files: list[Path]) -> None:
        for file in files:
            self.frozen.add(file)
        self._files.update(files)

"""All that was measured of one script. It is saved with the run, and judged without a clock."""

import gzip
import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from scalelab.profiling.model.source import Statement
from scalelab.profiling.recorder.protocol import Change, Mode
from scalelab.profiling.recorder.recording import Operand, Process, Site
from scalelab.validation import validated
from scalelab_env import redact

T = TypeVar("T")
Ending = Literal["finished", "stopped", "timed_out", "failed"]
Purpose = Mode | Literal["whole_heap", "inspection"]
"""The last two follow the steps again, to look closer at what grew."""


class Both(NamedTuple, Generic[T]):
    """At the smallest size and at the largest."""

    small: T
    large: T


@dataclass
class Measurement:
    """One run of the script. Its first process is the main one."""

    size: int | None
    mode: Purpose
    processes: list[Process]
    ending: Ending = "finished"
    peak_bytes: int = 0
    change: Change | None = None
    """The fix that was tried in it."""
    series: int = 0
    """Runs of a later series were made in a better way, and replace the earlier ones."""

    @property
    def main(self) -> Process:
        return self.processes[0]

    @cached_property
    def counts(self) -> Counter[Site]:
        counts: Counter[Site] = Counter()
        for process in self.processes:
            counts.update(dict(zip(process.sites, process.counts, strict=True)))
        return counts

    @cached_property
    def _counts_by_start(self) -> dict[tuple[str, str, int], int]:
        return {site[:3]: count for site, count in self.counts.items()}

    def trips(self, statement: Statement) -> int | None:
        """Those of a loop, or of a statement's comprehension or lambda."""
        kind = "loop" if statement.is_loop else "each"
        return self._counts_by_start.get((kind, statement.file, statement.line))

    def executions(self, statement: Statement) -> int | None:
        """None in a file that was not counted."""
        if statement.counted_by is None:
            return 1 if ("branch", statement.file, 1) in self._counts_by_start else None
        kind, line = statement.counted_by
        return self._counts_by_start.get((kind, statement.file, line))

    def operands(self, scope: str) -> dict[str, Operand]:
        merged: dict[str, Operand] = {}
        for process in reversed(self.processes):
            merged |= process.operands.get(scope, {})
        return merged


@dataclass
class Recording:
    measurements: list[Measurement] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)

    def at(
        self, size: int | None, mode: Purpose, change: Change | None = None
    ) -> list[Measurement]:
        runs = [m for m in self.measurements if (m.size, m.mode, m.change) == (size, mode, change)]
        return [run for run in runs if run.series == runs[-1].series]

    def save(self, file: Path, without: set[str]) -> None:
        """`without` are the source files whose text is left out."""
        sources = {name: redact(text) for name, text in self.sources.items() if name not in without}
        content = json.dumps(Recording(self.measurements, sources), default=_fields_of)
        file.write_bytes(gzip.compress(content.encode(), compresslevel=3))

    @staticmethod
    def load(file: Path) -> "Recording":
        return validated(json.loads(gzip.decompress(file.read_bytes())), Recording)


def _fields_of(value: Any) -> dict[str, Any]:
    """Unlike `asdict` it copies nothing, and unlike `vars` it leaves cached properties out."""
    return {name: getattr(value, name) for name in value.__dataclass_fields__}

"""What the line probe recorded at one size: a tree of lines, over all threads and processes."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scalelab.profiling.recorder.protocol import LINES_FILES

LineKey = tuple[str, int, str, int]


@dataclass(frozen=True)
class Costs:
    """Many costs, as (how many, their sum) for each order of magnitude, smallest first."""

    buckets: tuple[tuple[int, int], ...] = ()

    @property
    def count(self) -> int:
        return sum(count for count, _ in self.buckets)

    @property
    def total(self) -> int:
        return sum(total for _, total in self.buckets)

    def without_largest(self, dropped: int) -> float:
        kept = 0.0
        for count, total in reversed(self.buckets):
            kept += total * max(0, count - dropped) / count
            dropped = max(0, dropped - count)
        return kept

    def __add__(self, other: "Costs") -> "Costs":
        merged: dict[int, tuple[int, int]] = {}
        for count, total in self.buckets + other.buckets:
            magnitude = (total // count).bit_length()
            counted, summed = merged.get(magnitude, (0, 0))
            merged[magnitude] = (counted + count, summed + total)
        return Costs(tuple(merged[magnitude] for magnitude in sorted(merged)))


@dataclass
class Line:
    """A line as reached by one chain of calls. With no file, it is a span named by `function`."""

    file: str = ""
    function: str = ""
    function_line: int = 0
    line: int = 0
    runs: int = 0
    calls: int = 0
    sampled: bool = False
    cut: bool = False
    loop_end: int | None = None
    operations: list[str] = field(default_factory=list)
    time: Costs = Costs()
    work: Costs = Costs()
    details: dict[str, Any] = field(default_factory=dict)
    children: dict[LineKey, "Line"] = field(default_factory=dict)

    @property
    def key(self) -> LineKey:
        return self.file, self.function_line, self.function, self.line


def load_recording(folder: Path) -> Line:
    """The root, whose children are `main`, `thread` and `worker`."""
    root = Line(runs=1)
    for file in sorted(folder.glob(LINES_FILES.format("*"))):
        for place, lines in json.loads(file.read_bytes()).items():
            top = Line(function=place, runs=1)
            _add(root.children.setdefault(top.key, top), lines)
    return root


def _add(parent: Line, lines: list[dict[str, Any]]) -> None:
    for fields in lines:
        costs = {name: Costs(tuple(map(tuple, fields[name]))) for name in ("time", "work")}
        added = Line(**{**fields, **costs, "children": {}})
        line = parent.children.setdefault(added.key, added)
        if line is not added:
            line.runs, line.calls = line.runs + added.runs, line.calls + added.calls
            line.time, line.work = line.time + added.time, line.work + added.work
            line.sampled, line.cut = line.sampled or added.sampled, line.cut or added.cut
        _add(line, fields["children"])


def fastest(first: Line, second: Line) -> Line:
    """Two recordings of the same size as one, each line with its better time. Noise only adds."""
    better = min(first, second, key=lambda line: line.time.total / max(1, line.time.count))
    children = {
        key: fastest(child, second.children[key]) if key in second.children else child
        for key, child in first.children.items()
    }
    return replace(better, children=children)

"""The first rows of the user's data files and folders, byte for byte where they are text."""

import codecs
import csv
import gzip
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from scalelab.errors import BadInputError
from scalelab.profiling.measure.folders import cut_folder, samples_in
from scalelab.profiling.measure.launcher import recorder_command
from scalelab.profiling.recorder.cutting import SUFFIXES, format_of

_TABLES = {".csv", ".tsv"}
_LINES = {".jsonl", ".ndjson", ".txt"}
_LEAST_SAMPLES = 16


class Excerpts:
    """Those of one script, each written once."""

    def __init__(self, paths: list[Path], folder: Path, python: str, cwd: str) -> None:
        self._folder, self._python, self._cwd = folder, python, cwd
        # A folder of a few files holds tables, and not samples. The short ones stay as they are.
        self._optional = {
            file for path in paths if _holds_tables(path) for file in _tables_in(path)
        }
        self._paths = [
            *(path for path in paths if not _holds_tables(path)),
            *sorted(self._optional),
        ]
        if paths and not self._paths:
            raise BadInputError(f"--data: {paths[0]} has no file that can be cut, and few others.")

    def at(self, size: int | None) -> dict[str, str]:
        """Each real path, with the excerpt that stands in for it."""
        excerpts = {}
        for number, source in enumerate(self._paths if size else []):
            excerpt = self._folder / f"first-{size}-{number}" / source.name
            if size and not excerpt.exists():
                excerpt.parent.mkdir(exist_ok=True)
                if source in self._optional:
                    _cut(source, excerpt, size, self._python, self._cwd)
                else:
                    write_excerpt(source, excerpt, size, self._python, self._cwd)
            excerpts[str(source.resolve())] = str(excerpt)
        return excerpts

    def rows_of(self, source: Path) -> int:
        if source.is_dir():
            return sum(map(len, samples_in(source).values()))
        if format_of(source.name) in _TABLES | _LINES:
            return _cut_text(source, Path("/dev/null"), sys.maxsize)
        return _cut(source, self._folder / f"count-{source.name}", 1, self._python, self._cwd)

    def rows(self) -> int:
        """The largest size that can be cut."""
        required = [self.rows_of(path) for path in self._paths if path not in self._optional]
        return min(required) if required else max(map(self.rows_of, self._optional))


def can_cut(name: str) -> bool:
    return format_of(name) in _TABLES | _LINES | SUFFIXES


def write_excerpt(source: Path, excerpt: Path, count: int, python: str, cwd: str = ".") -> None:
    if not (source.is_dir() or can_cut(source.name)):
        known = ", ".join(sorted(_TABLES | _LINES | SUFFIXES))
        raise BadInputError(f"--data cannot cut {source.name}. It knows folders, {known} and .gz.")
    if (found := _cut(source, excerpt, count, python, cwd)) < count:
        raise BadInputError(f"{source.name} has {found:,} records, fewer than the size {count:,}.")


def _holds_tables(path: Path) -> bool:
    return path.is_dir() and sum(map(len, samples_in(path).values())) < _LEAST_SAMPLES


def _tables_in(folder: Path) -> list[Path]:
    """Without a vocabulary or a list of classes, which is small beside them."""
    files = [file for file in folder.rglob("*") if file.is_file() and can_cut(file.name)]
    return [
        file
        for file in files
        if not any(w in file.name.lower() for w in ("vocab", "class", "readme"))
    ]


def _cut(source: Path, excerpt: Path, count: int, python: str, cwd: str) -> int:
    if source.is_dir():
        return cut_folder(source, excerpt, count)
    if format_of(source.name) in _TABLES | _LINES:
        return _cut_text(source, excerpt, count)
    command = recorder_command([python], "cutting:cut", str(source), str(excerpt), str(count))
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise BadInputError(f"--data could not cut {source.name}: {reason}")
    return int(done.stdout.split()[-1])


def _cut_text(source: Path, excerpt: Path, count: int) -> int:
    is_table = format_of(source.name) in _TABLES
    opener: Callable[..., Any] = gzip.open if source.suffix.lower() == ".gz" else open
    # Latin-1 keeps every byte as it is, and only UTF-16 spells a line end in other bytes.
    with opener(source, "rb") as start:
        marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        encoding = marks.get(start.read(2), "latin-1")
    with (
        opener(source, "rt", encoding=encoding, newline="") as reading,
        opener(excerpt, "wt", encoding=encoding, newline="") as writing,
    ):
        found = -1 if is_table else 0  # the header is no record
        for record in _table_records(reading) if is_table else reading:
            writing.write(record)
            found += bool(record.strip("\r\n"))
            if found == count:
                break
    return max(found, 0)


def _table_records(file: TextIO) -> Iterator[str]:
    """Each row as it is written. A quoted cell may hold line ends."""
    opening = list(islice(file, 20))
    header = next(filter(str.strip, opening), "")
    delimiter = max(",;\t|", key=header.count)
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for line in chain(opening, file):
            consumed.append(line)
            yield line.removeprefix("\xef\xbb\xbf").removeprefix("\ufeff")  # a BOM hides a quote

    csv.field_size_limit(2**31 - 1)
    for _ in csv.reader(lines(), delimiter=delimiter):
        yield "".join(consumed)
        consumed.clear()

"""Writes the first records of a data file to another file, byte for byte where it is text."""

import codecs
import csv
import subprocess
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from scalelab.errors import BadInputError

_TABLES = {".csv", ".tsv"}
_LINES = {".jsonl", ".ndjson", ".txt"}
_PARQUET = {".parquet", ".pq"}

# Run by the script's own interpreter, which has pyarrow if the script reads Parquet.
_CUT_PARQUET = """
import sys, pyarrow.dataset, pyarrow.parquet
table = pyarrow.dataset.dataset(sys.argv[1], format="parquet").head(int(sys.argv[3]))
pyarrow.parquet.write_table(table, sys.argv[2])
print(table.num_rows)
"""


def write_excerpt(source: Path, excerpt: Path, count: int, python: str) -> None:
    suffix = source.suffix.lower()
    if suffix in _PARQUET:
        found = _cut_parquet(source, excerpt, count, python)
    elif suffix in _TABLES | _LINES:
        found = _cut_text(source, excerpt, count, is_table=suffix in _TABLES)
    else:
        known = ", ".join(sorted(_TABLES | _LINES | _PARQUET))
        raise BadInputError(f"--data cannot cut {source.name}. It knows {known}.")
    if found < count:
        raise BadInputError(f"{source.name} has {found:,} records, fewer than the size {count:,}.")


def _cut_parquet(source: Path, excerpt: Path, count: int, python: str) -> int:
    command = [python, "-c", _CUT_PARQUET, str(source), str(excerpt), str(count)]
    done = subprocess.run(command, cwd=excerpt.parent, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise BadInputError(f"--data could not cut {source.name} with pyarrow: {reason}")
    return int(done.stdout)


def _cut_text(source: Path, excerpt: Path, count: int, is_table: bool) -> int:
    # Latin-1 keeps every byte as it is, and only UTF-16 spells a line end in other bytes.
    with source.open("rb") as start:
        marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        encoding = marks.get(start.read(2), "latin-1")
    with (
        source.open(encoding=encoding, newline="") as reading,
        excerpt.open("w", encoding=encoding, newline="") as writing,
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

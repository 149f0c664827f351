"""A file as named columns of text, each cell as it was written."""

import gzip
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from scalelab.errors import BadInputError
from scalelab.tables.decoding import MAX_BYTES, check_bytes, decode, read_bytes, unreadable
from scalelab.tables.header import check_header, find_header
from scalelab.tables.options import ReadOptions
from scalelab.tables.plain_text import aligned_as_tabs, comment_lines
from scalelab.tables.records import (
    SAMPLE_RECORDS,
    Record,
    check_width,
    find_separator,
    iter_records,
)
from scalelab.tables.typed_files import StoredNumber, read_parquet, read_workbook
from scalelab.tables.wording import count, listing, quote

_CELLS_PER_BATCH = 50_000
_NOT_TEXT = {
    b"PK\3\4": ("an Excel workbook or a zip archive", ".xlsx"),
    b"\xd0\xcf\x11\xe0": ("an old Excel workbook", ""),
    b"\x1f\x8b": ("a gzip archive", ".csv.gz"),
    b"7z\xbc\xaf": ("a 7-Zip archive", ""),
    b"\xfd7zXZ": ("an xz archive", ""),
    b"PAR1\x15": ("a Parquet file", ".parquet"),
    b"%PDF-": ("a PDF", ""),
}
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合計|総計|計):?", re.IGNORECASE)


@dataclass(frozen=True)
class Cells:
    frame: pd.DataFrame  # indexed by line number, for messages
    separator: str
    options: ReadOptions
    notes: list[str]
    stored_numbers: frozenset[str] = frozenset()  # columns that the file holds as numbers

    def with_decimal(self, mark: str | None) -> pd.DataFrame:
        """The cells, with the stored numbers spelt as the written ones are."""
        frame = self.frame.copy(deep=False)
        for name in self.stored_numbers if mark == "," else ():
            frame[name] = frame[name].str.replace(r"^(-?\d+)\.(\d+)$", r"\1,\2", regex=True)
        return frame


def read_cells(path: Path, options: ReadOptions) -> Cells:
    """The end of the name tells a Parquet file, a workbook and a gzipped CSV from a CSV."""
    notes: list[str] = []
    separator, stored = ",", set[int]()
    if path.suffix.lower() == ".parquet":
        names, frame, stored = read_parquet(path)
    elif path.suffix.lower() == ".xlsx":
        rows, notes = read_workbook(path, options.sheet)
        stored = {at for _, row in rows for at, c in enumerate(row) if isinstance(c, StoredNumber)}
        records = (row for row in rows if row.line >= (options.header_line or 1))
        names, frame = _find_table(records, path, separator, options, notes)
    else:
        utf8, notes = _read_as_utf8(path, options)
        first_line = options.header_line or 1 + comment_lines(utf8, options.separator)
        if first_line > 1 and not options.header_line:
            notes.append(f"Skipped {count(first_line - 1, 'line')} of comments at the top.")
        separator = options.separator or find_separator(utf8, first_line)
        if not options.separator and (tabbed := aligned_as_tabs(utf8, separator, first_line)):
            utf8, separator = tabbed, "\t"
        lines = iter_records(utf8, separator, first_line)
        names, frame = _find_table(lines, path, separator, options, notes)
        if len(names) == 1 and not options.separator:
            notes.append("Found only one column. If there are more, set read.separator.")
    if frame.empty:
        raise BadInputError(f"{path} has a header but no rows of data.")
    named = _name_columns(frame, names, options, notes)
    numbers = frozenset(name for at, name in named.items() if int(at) in stored)
    return Cells(frame[list(named)].rename(columns=named), separator, options, notes, numbers)


def _find_table(
    records: Iterator[Record], path: Path, separator: str, options: ReadOptions, notes: list[str]
) -> tuple[list[str], pd.DataFrame]:
    """The header's cells, and the rows between it and any footer."""
    sample = list(islice(records, SAMPLE_RECORDS))
    if not sample:
        where = f" from line {options.header_line} on" if options.header_line else ""
        raise BadInputError(f"{path} is empty{where}.")
    check_width(path, width := max(len(record.cells) for record in sample))

    if options.header_line == 0:
        header = Record(0, [""] * width)
    else:
        header = sample[0] if options.header_line else find_header(sample)
    if header.line > sample[0].line:
        notes.append(f"Took line {header.line} for the header and skipped what is above it.")

    first_line = max(header.line + 1, options.data_line or 0)
    body = (record for record in chain(sample, records) if record.line >= first_line)
    sample = list(islice(body, SAMPLE_RECORDS))
    if sample:
        check_header(header, sample, options)
    rows = _without_footer(chain(sample, body), options.footer_rows)
    return header.cells, _collect(rows, len(header.cells), separator, options)


def _unpack(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Measured first, so that a small file cannot fill the memory.
            check_bytes(path, file.seek(MAX_BYTES + 1))
            file.rewind()
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error


def _read_as_utf8(path: Path, options: ReadOptions) -> tuple[bytes, list[str]]:
    content = _unpack(path) if path.suffix.lower() == ".gz" else read_bytes(path)
    for signature, (what, suffix) in _NOT_TEXT.items():
        if content.startswith(signature):
            rename = f", or end its name in {suffix}" if suffix else ""
            raise BadInputError(f"{path} is not a text file, but {what}. Save it as CSV{rename}.")
    text, encoding = decode(content, path, options.encoding)
    del content
    if text.count("\0", 0, 1000) > len(text[:1000]) / 10:
        raise BadInputError(
            f"{path} is not a text file in {encoding}. Save it as CSV in UTF-8, or set "
            "read.encoding in dataset.yml."
        )
    notes = []
    if not options.encoding and not encoding.lower().startswith(("ascii", "utf-8")):
        first = re.search(r"[^\0-\x7f]", text)
        word = first and re.search(r"\w*[^\0-\x7f]\w*", text[max(first.start() - 9, 0) :][:20])
        example = f"; if {quote(word[0])} looks wrong, set read.encoding" if word else ""
        notes.append(f"Read the file as {encoding}{example}.")
    return text.encode(), notes


def _without_footer(records: Iterator[Record], footer_rows: int | None) -> Iterator[Record]:
    held = list(islice(records, footer_rows or 1))
    label_above = ""
    for record in records:
        held.append(record)
        label_above = held[0].cells[0]
        yield held.pop(0)
    if footer_rows or not held:
        return
    last = held[0]
    label = last.cells[last.filled[0]].strip()
    if footer_rows is None and _TOTAL.fullmatch(label) and label != label_above.strip():
        raise BadInputError(
            f"Line {last.line} starts with {quote(label)} and looks like a row of totals. In "
            "dataset.yml, set read.footer_rows to 1 to leave it out, or to 0 to keep it."
        )
    yield last


def _collect(
    records: Iterator[Record], width: int, separator: str, options: ReadOptions
) -> pd.DataFrame:
    """Only one batch at a time is held as Python strings, which take ten times the memory."""
    batches = []
    lines = []
    while batch := list(islice(records, max(_CELLS_PER_BATCH // width, 200))):
        rows = [
            record.cells if len(record.cells) == width else _fit(record, width, separator, options)
            for record in batch
        ]
        columns = [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)]
        batches.append(pa.record_batch(columns, names=[str(at) for at in range(width)]))
        lines.append(pa.array([record.line for record in batch]))
    if not batches:
        return pd.DataFrame()
    frame: pd.DataFrame = pa.Table.from_batches(batches).to_pandas()
    return frame.set_axis(pa.concat_arrays(lines).to_numpy())


def _fit(record: Record, width: int, separator: str, options: ReadOptions) -> list[str]:
    if len(record.cells) > width:
        if record.filled[-1] < width:
            return record.cells[:width]
        advice = (
            f"Put quotes round cells that hold {quote(separator)}, or set read.separator or "
            "read.header_line in dataset.yml."
        )
    elif options.short_rows == "pad":
        return record.cells + [""] * (width - len(record.cells))
    else:
        advice = (
            "In dataset.yml, set read.footer_rows to skip notes under the table, or "
            "read.short_rows to pad if empty cells at the end of a row are left out."
        )
    raise BadInputError(
        f"Line {record.line} has {count(len(record.cells), 'cell')} "
        f"({listing(record.cells, most=3)}) and the header has {width}. {advice}"
    )


def _name_columns(
    frame: pd.DataFrame, header: list[str], options: ReadOptions, notes: list[str]
) -> dict[str, str]:
    """The name of each column to keep, by its position."""
    written = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in header]
    taken = set(written)
    seen: Counter[str] = Counter()
    names = {}
    for at, name in enumerate(written):
        seen[name] += 1
        if not name and frame[str(at)].str.strip().eq("").all():
            continue  # what a separator at the end of each line leaves
        if name and seen[name] > 1 and options.repeated_names == "drop":
            continue
        if not name or seen[name] > 1:
            name = f"{name}_{seen[name]}" if name else f"column_{at + 1}"
            while name in taken:
                name += "_"
            taken.add(name)
        names[str(at)] = name

    if repeated := [name for name, times in seen.items() if name and times > 1]:
        notes.append(
            f"Kept the first column of each repeated name: {listing(repeated)}."
            if options.repeated_names == "drop"
            else f"Added _2, _3... to the repeated names {listing(repeated)}; "
            "`repeated_names: drop` under read keeps only the first of each."
        )
    return names

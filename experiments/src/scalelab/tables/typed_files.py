"""Parquet files and workbooks as cells of text, so that one set of rules reads every table."""

import datetime
import warnings
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalelab.errors import BadInputError
from scalelab.tables.decoding import check_bytes, check_size, unreadable
from scalelab.tables.records import Record, check_width
from scalelab.tables.wording import listing, quote, suggest


class StoredNumber(str):
    """The text of a cell that holds a number: its point is certainly a decimal point."""


def read_parquet(path: Path) -> tuple[list[str], pd.DataFrame, set[int]]:
    """The names, the cells by position, and the positions of the columns that hold fractions."""
    from pyarrow import parquet

    import_module("pandas.core.arrays.arrow.extension_types")  # It tells pyarrow of periods.
    check_size(path)
    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            check_width(path, len(file.schema_arrow))
            groups = (about.row_group(at) for at in range(about.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            # Repeated values take no room in the file, and as CSV two bytes each at the least.
            check_bytes(path, max(unpacked, 2 * about.num_rows * about.num_columns))
            table = file.read()
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from error
    # pandas stores an index that has no name under this one.
    kept = [at for at, name in enumerate(table.column_names) if "__index_level_" not in name]
    table = table.select(kept)
    table = pa.table([*map(_without_encoding, table.schema, table.columns)], table.column_names)
    text = pa.table({str(at): _as_text(column) for at, column in enumerate(table.columns)})
    fractions = {
        at
        for at, kind in enumerate(table.schema.types)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    }
    return table.column_names, text.to_pandas().set_axis(range(1, len(text) + 1)), fractions


def _without_encoding(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A period and a duration are stored as counts. They become its start, and seconds."""
    if pa.types.is_duration(field.type):
        return pa.chunked_array([column.to_pandas().dt.total_seconds()])
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return pa.chunked_array([column.to_pandas().dt.to_timestamp()])
    return column


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type):
        text = pc.local_timestamp(column).cast(pa.large_string())
        text = pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?$", "")
    else:
        try:
            text = column.cast(pa.large_string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structures, bytes
            cells = [None if value is None else str(value) for value in column.to_pylist()]
            text = pa.chunked_array([cells], pa.large_string())
    return text.fill_null("")


def read_workbook(path: Path, sheet: str | None) -> tuple[list[Record], list[str]]:
    """A sheet's rows that are not blank, all of one width, and notes. A formula is its value."""
    import openpyxl

    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))
        # It warns of styles and drop-down lists, which hold no data.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            chosen, notes = _choose_sheet(book.worksheets, sheet)
            chosen.reset_dimensions()  # Some programs misstate them, which would cut the table.
            rows = (
                Record(line, list(map(_cell, row))) for line, row in enumerate(chosen.values, 1)
            )
            records = [record for record in rows if record.filled]
    except (OSError, zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise BadInputError(
            f"{path} cannot be read as an Excel workbook ({error}). Save it as .xlsx without a "
            "password, or as CSV."
        ) from error
    width = 1 + max((record.filled[-1] for record in records), default=0)
    check_width(path, width)
    return [Record(line, (cells + [""] * width)[:width]) for line, cells in records], notes


def _choose_sheet(sheets: list[Any], name: str | None) -> tuple[Any, list[str]]:
    if name is not None:
        by_name = {sheet.title: sheet for sheet in sheets}
        if name not in by_name:
            hint = suggest(name, by_name)
            raise BadInputError(f"read.sheet: there is no sheet {quote(name)}. {hint}")
        return by_name[name], []
    first, *others = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    passed_over = listing(sheet.title for sheet in others)
    note = f"Read the sheet {quote(first.title)}, not {passed_over}; read.sheet chooses."
    return first, [note] if others else []


def _cell(value: object) -> str:
    if isinstance(value, float):
        return StoredNumber(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)

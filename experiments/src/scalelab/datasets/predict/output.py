"""Writing the input's columns and the answers, without losing a file that was there."""

import filecmp
import gzip
import itertools
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from scalelab.atomic import atomic_path
from scalelab.datasets.names import RAW_LAYER
from scalelab.datasets.predict.scoring import Scored
from scalelab.errors import BadInputError
from scalelab.tables.reader import TableReader
from scalelab.tables.spreadsheet import formulas_as_text
from scalelab.tables.wording import quote

_ENDINGS = (".csv", ".csv.gz", ".parquet", ".xlsx")
_MOST_SHEET_ROWS = 2**20 - 1


def check_destination(output: Path, source: Path, data_dir: Path) -> None:
    if output.is_dir():
        raise BadInputError(f"{output} is a folder. Name the file to write.")
    if not output.name.lower().endswith(_ENDINGS):
        raise BadInputError(f"The output's name must end in one of {', '.join(_ENDINGS)}.")
    if output.exists() and source.exists() and output.samefile(source):
        raise BadInputError("The output would replace the input. Name another file.")
    if output.exists() and output.resolve().is_relative_to((data_dir / RAW_LAYER).resolve()):
        raise BadInputError(f"{output} is raw data, which is never changed. Name another file.")


def write(scored: Scored, source: Path, output: Path) -> list[str]:
    """Returns notes on what was renamed."""
    output = output.resolve()
    own = _input_columns(scored, source, output)
    notes = []
    for name in scored.answers.columns.intersection(own.columns):
        free = (f"{name}_{number}" for number in itertools.count(1))
        renamed = next(candidate for candidate in free if candidate not in own)
        own = own.rename(columns={name: renamed})
        notes.append(f"The input's own {quote(name)} is now {quote(renamed)}.")
    try:
        with atomic_path(output) as partial:
            _save(pd.concat([own, scored.answers], axis=1), partial)
            if output.exists() and not filecmp.cmp(partial, output, shallow=False):
                notes.append(f"Kept the earlier {output.name} as {_set_aside(output).name}.")
    except OSError as error:
        raise BadInputError(f"Cannot write {output}: {error.strerror}.") from error
    return notes


def _input_columns(scored: Scored, source: Path, output: Path) -> pd.DataFrame:
    """In a CSV each cell is as it was written. The other formats have types."""
    if source.suffix.lower() == output.suffix.lower() == ".parquet":
        from pyarrow import parquet

        stored = parquet.read_table(source)
        return pd.DataFrame(stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True))
    frame = scored.cells.frame.copy(deep=False)
    if output.suffix.lower() in (".parquet", ".xlsx"):
        reader = TableReader(scored.cells)
        for name, column in reader.columns.items():
            with suppress(BadInputError):  # What could be read two ways stays text.
                if reader.kind(name) != "text" and not column.unit:
                    frame[name] = reader.read_column(name)
    return frame.reset_index(drop=True)


def _save(table: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path, index=False)
    elif path.suffix.lower() == ".xlsx":
        from openpyxl.utils.exceptions import IllegalCharacterError

        if len(table) > _MOST_SHEET_ROWS:
            raise BadInputError(f"A workbook holds {_MOST_SHEET_ROWS:,} rows. Write a CSV.")
        try:
            formulas_as_text(table).to_excel(path, index=False, engine="openpyxl")
        except IllegalCharacterError:
            raise BadInputError("A workbook cannot hold control characters. Write a CSV.") from None
    else:
        content = formulas_as_text(table).to_csv(index=False, lineterminator="\n").encode()
        is_packed = path.suffix.lower() == ".gz"
        path.write_bytes(gzip.compress(content, mtime=0) if is_packed else content)


def _set_aside(file: Path) -> Path:
    stem, _, ending = file.name.partition(".")
    names = (file.with_name(f"{stem}.earlier-{number}.{ending}") for number in itertools.count(1))
    return file.rename(next(name for name in names if not os.path.lexists(name)))

"""Text to records: the separator, quoting and line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scalelab.errors import BadInputError

# In a tie the earlier wins: commas also stand inside names and numbers.
SEPARATORS = ("\t", ";", "|", ",")
SAMPLE_RECORDS = 200
MAX_CELL_CHARACTERS = 2**20
MAX_COLUMNS = 5000


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        """The positions of the cells that hold something."""
        return [position for position, cell in enumerate(self.cells) if cell.strip()]


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise BadInputError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


def iter_records(utf8: bytes, separator: str, first_line: int = 1) -> Iterator[Record]:
    """The records that are not blank, from `first_line` on."""
    record_lines: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(io.TextIOWrapper(io.BytesIO(utf8), "utf-8"), first_line - 1, None):
            record_lines.append(line)
            yield line

    csv.field_size_limit(MAX_CELL_CHARACTERS)
    number = first_line
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(record_lines) > 1:
                _check_quotes(record_lines, separator)
            if any(map(str.strip, cells)):
                yield Record(number, cells)
            number += len(record_lines)
            record_lines.clear()
    except csv.Error as error:
        raise BadInputError(
            f"Line {number} opens a quote that is not closed where the cell ends, or has a cell "
            f'of more than {MAX_CELL_CHARACTERS:,} characters. Write a quote in a cell as "".'
        ) from error


def _check_quotes(lines: list[str], separator: str) -> None:
    # A stray quote would swallow the rows after it. Strict parsing sees that, but it also
    # refuses spaces after a closing quote, so it is kept for records that span lines.
    tight = [re.sub(f'" +(?={re.escape(separator)}|$)', '"', line) for line in lines]
    list(csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=True))


def find_separator(utf8: bytes, first_line: int = 1) -> str:
    """The separator that gives the most records one and the same width."""

    def agreement(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        try:
            for record in islice(iter_records(utf8, separator, first_line), SAMPLE_RECORDS):
                widths[len(record.cells)] += 1
        except BadInputError:
            pass  # Quotes are misplaced under a wrong separator. A real fault is raised later.
        unsplit = widths.pop(1, 0)
        if widths.total() < unsplit / 4:
            return 0, separator == ","
        return max(widths.values(), default=0), separator == "," and not widths

    return max(SEPARATORS, key=agreement)

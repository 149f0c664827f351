"""Which record names the columns, and whether anything else stands between it and the data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from scalelab.errors import BadInputError
from scalelab.tables.missing import BLANK_VALUES
from scalelab.tables.options import ReadOptions
from scalelab.tables.records import Record
from scalelab.tables.wording import listing

_VALUE = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[\d.,:/ '+TZeE-]*[%)]?")
_DATE = re.compile(r"\d+([-/])\d+\1\d+.*")
_WHICH_LINES = (
    "In dataset.yml, set read.header_line to the line with the column names (0 if there is "
    "none) and read.data_line to the first line of data."
)


def find_header(sample: Sequence[Record]) -> Record:
    """The first record that spans the table and names most of it. Titles do neither."""
    widths = Counter(len(record.cells) for record in sample)
    width = max(widths, key=lambda width: (widths[width], width))
    used = {at for record in sample if len(record.cells) == width for at in record.filled}

    def names_most(record: Record) -> bool:
        # An index column has no name, and may be one of only two.
        return len(set(record.filled) | {0}) > len(used) / 2

    header = next((r for r in sample if len(r.cells) > max(used) and names_most(r)), sample[0])
    for above in sample:
        # `Exported:,2024-05-01` is a title. Cells further right may belong to the names.
        if above.line == header.line - 1 and (names_most(above) or above.filled[-1] > 1):
            raise BadInputError(
                f"Lines {above.line} and {header.line} could both be the header, with "
                f"{len(above.cells)} and {len(header.cells)} cells. {_WHICH_LINES}"
            )
    return header


def check_header(header: Record, below: Sequence[Record], options: ReadOptions) -> None:
    """Refuse a header that looks like data, and a first row that looks like a header."""
    blanks = {*BLANK_VALUES, *(word.lower() for word in options.missing)}

    def shapes(record: Record) -> dict[int, str]:
        cells = (unicodedata.normalize("NFKC", cell).strip() for cell in record.cells)
        return {at: shape_of(cell) for at, cell in enumerate(cells) if cell.lower() not in blanks}

    # The later rows show what data looks like, however many header rows there are.
    rows = [shapes(record) for record in below[len(below) // 2 :][:15]]
    value_shapes = {}
    for at in range(len(header.cells)):
        seen = Counter(row[at] for row in rows if at in row)
        if seen and seen["word"] < seen.total() / 2:
            value_shapes[at] = seen.most_common(1)[0][0]
    if not value_shapes:
        # Where all is text, only its coming again below tells a value from a name.
        again = [
            any(r.cells[at : at + 1] == [cell] for r in below)
            for at, cell in enumerate(header.cells)
            if cell
        ]
        if options.header_line is None and sum(again) > len(again) / 2:
            raise _looks_like_data(header)
        return

    names = {at: shape for at, shape in shapes(header).items() if at in value_shapes}
    like_data = names and names.items() <= value_shapes.items()
    written = [header.cells[at].strip() for at in names]
    if options.header_line is None and like_data and not _is_numbering(written):
        raise _looks_like_data(header)

    first = {at: shape for at, shape in shapes(below[0]).items() if at in value_shapes}
    if options.data_line is None and set(first.values()) == {"word"}:
        words = listing((below[0].cells[at] for at in first), most=4)
        raise BadInputError(
            f"There seem to be several header rows: line {below[0].line}, under line "
            f"{header.line}, has words ({words}) where later lines have numbers or dates. "
            f"{_WHICH_LINES}"
        )


def _looks_like_data(header: Record) -> BadInputError:
    return BadInputError(
        f"Line {header.line} looks like data, not column names "
        f"({listing(header.cells, most=4)}). {_WHICH_LINES}"
    )


def shape_of(cell: str) -> str:
    if not _VALUE.fullmatch(cell):
        return "word"
    return "date" if _DATE.fullmatch(cell) else "number"


def _is_numbering(names: list[str]) -> bool:
    """Columns may well be named 0, 1, 2 or after years."""
    if not all(name.isdecimal() and len(name) <= 4 for name in names):
        return False
    numbers = [int(name) for name in names]
    if len(numbers) > 1 and all(1800 <= number <= 2200 for number in numbers):
        return len(set(numbers)) == len(numbers)
    return len(numbers) > 1 and numbers in (
        list(range(len(numbers))),
        list(range(1, len(numbers) + 1)),
    )

"""Tables as instruments and programs print them: under comments, or aligned with spaces."""

import io
import re
from collections import Counter
from itertools import islice

from scalelab.errors import BadInputError
from scalelab.tables.header import shape_of
from scalelab.tables.records import SAMPLE_RECORDS, find_separator, iter_records

# Single spaces may stand inside a cell, so wider gaps are tried first.
_GAPS = (r" {2,}", r" +")
_MOSTLY = 0.8


def comment_lines(utf8: bytes, separator: str | None) -> int:
    """How many lines at the top are comments. The header may start with `#` too, as in `#,name`."""
    count, last = 0, ""
    for number, line in enumerate(_lines(utf8), start=1):
        if line.startswith("#"):
            count, last = number, line
        elif line.strip():
            break
    else:
        return 0
    if not count:
        return 0
    separator = separator or find_separator(utf8, count + 1)
    try:
        below = [record.cells for record in islice(iter_records(utf8, separator, count + 1), 2)]
    except BadInputError:
        return 0
    if len(below[0]) == 1:  # It may be aligned.
        below, separator = [cells[0].split() for cells in below], None
    is_named = not _has_values(below[0]) and _has_values(below[-1])
    widths = {len(last.split(separator)), len(last.lstrip("# ").split(separator))}
    return count - (len(below[0]) in widths and not is_named)


def aligned_as_tabs(utf8: bytes, separator: str, first_line: int) -> bytes | None:
    """None unless spaces, and not the separator, part the header's names and the rows' cells."""
    lines = (line.strip() for line in islice(_lines(utf8), first_line - 1, None))
    sample = [*islice(filter(None, lines), SAMPLE_RECORDS)]
    if len(sample) < 2 or separator in sample[0] or b"\t" in utf8[:10_000]:
        return None
    for gap in _GAPS:
        header, *rows = (re.split(gap, line) for line in sample)
        is_even = Counter(map(len, rows))[len(header)] >= _MOSTLY * len(rows)
        is_words = gap != _GAPS[0] and not all(sum(map(_is_value, row)) > 1 for row in rows)
        if len(header) > 1 and is_even and not is_words:
            trimmed = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", utf8)
            return re.sub(gap.encode(), b"\t", trimmed)
    return None


def _lines(utf8: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")


def _is_value(cell: str) -> bool:
    return shape_of(cell.strip()) != "word" and ":" not in cell


def _has_values(cells: list[str]) -> bool:
    return any(map(_is_value, cells))

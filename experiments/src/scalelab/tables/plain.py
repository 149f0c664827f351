"""The commonest column, numbers as a program writes them, at a tenth of the general cost."""

from collections import Counter
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalelab.tables.column import NAMES_A_DATE
from scalelab.tables.numbers import are_versions, narrowest
from scalelab.tables.options import ReadOptions

_PLAIN_OR_EMPTY = r"^(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?)?$"
_NO_THOUSANDS_POINT = r"\.(?:\d\d?|\d{4,})$|^-?(?:0|\d{4,})\."


class PlainColumn:
    """Gives what `Column` would give, for cells that leave nothing to ask or to note."""

    likely_kind = "number"
    unit = ""

    def __init__(self, cells: "pd.Series[str]", decimal: str | None) -> None:
        self._cells = cells
        self.name = str(cells.name)
        self.decimal = decimal
        self.notes: list[str] = []
        self.blank_words: Counter[str] = Counter()

    @classmethod
    def recognise(cls, cells: "pd.Series[str]", options: ReadOptions) -> Self | None:
        text = pa.array(cells)

        def some_match(pattern: str) -> bool:
            return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())

        if options.missing or not pc.all(pc.match_substring_regex(text, _PLAIN_OR_EMPTY)).as_py():
            return None
        if NAMES_A_DATE.search(str(cells.name)) or not some_match(".") or are_versions(cells):
            return None
        if some_match(_NO_THOUSANDS_POINT):
            return cls(cells, ".")
        return None if some_match(r"\.") else cls(cells, None)

    def read(self, options: ReadOptions, kind: str | None = None) -> "pd.Series[Any]":
        text = pa.array(self._cells)
        numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
        values = numbers.to_numpy(zero_copy_only=False)
        return narrowest(pd.Series(values, self._cells.index, name=self._cells.name))

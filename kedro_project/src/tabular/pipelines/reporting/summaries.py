"""What the page says of each column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scalelab.kit import kind_of

_BINS = 20
_CATEGORIES = 5
_ROWS = 10
_CHARACTERS = 60


class Bar(NamedTuple):
    label: str
    rows: int


class Summary(NamedTuple):
    name: str
    kind: str
    missing: int
    distinct: int
    extent: tuple[str, ...]  # least, median and greatest; empty for text
    bars: list[Bar]


def summarise(values: "pd.Series[Any]") -> Summary:
    known, kind = values.dropna(), kind_of(values)
    if kind == "text":
        counts = known.value_counts()
        bars = [Bar(show(label), rows) for label, rows in counts.head(_CATEGORIES).items()]
        return Summary(str(values.name), kind, len(values) - len(known), len(counts), (), bars)

    ordered = np.sort(known.to_numpy())
    extent = tuple(show(ordered[at]) for at in (0, len(ordered) // 2, -1))
    distinct = 1 + int((ordered[1:] != ordered[:-1]).sum())
    bars = _histogram(ordered, min(_BINS, distinct))
    return Summary(str(values.name), kind, len(values) - len(known), distinct, extent, bars)


def _histogram(ordered: np.ndarray, bins: int) -> list[Bar]:
    positions = ordered.astype("float64")
    starts = np.searchsorted(positions, np.linspace(positions[0], positions[-1], bins + 1)[:-1])
    return [
        Bar(
            f"{show(ordered[start])} to {show(ordered[end - 1])}" if end > start else "",
            end - start,
        )
        for start, end in zip(starts.tolist(), [*starts[1:].tolist(), len(ordered)], strict=True)
    ]


def first_rows(table: pd.DataFrame) -> list[list[str]]:
    return [[show(cell) for cell in row] for row in table.head(_ROWS).itertuples(index=False)]


def show(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    text = f"{value:.8g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"

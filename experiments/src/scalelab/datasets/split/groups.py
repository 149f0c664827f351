"""Which rows of a table belong to which group. Ranges hold their lower edge, not their upper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from scalelab.errors import BadInputError
from scalelab.tables.column import Column
from scalelab.tables.options import ReadOptions
from scalelab.tables.reader import TableReader, kind_of
from scalelab.tables.wording import find_column, quote, suggest

MAX_GROUPS = 1000
# Each period's pandas frequency, and how its first day spells the group's label.
PERIODS = {
    "year": ("Y", "%Y"),
    "quarter": ("Q", "%Y-Q{quarter}"),
    "month": ("M", "%Y-%m"),
    "week": ("W", "%G-W%V"),
    "day": ("D", "%Y-%m-%d"),
}
_OPEN_START, _OPEN_END = "-inf", "inf"


@dataclass(frozen=True)
class Grouping:
    groups: dict[str, np.ndarray]  # label -> positions of its rows
    left_out: dict[str, np.ndarray]  # reason -> positions of rows that are in no group


def by_value(reader: TableReader, by: str) -> Grouping:
    name = find_column(by, reader.columns, "BY")
    try:
        values = reader.read_column(name)
    except BadInputError:
        values = reader.read_column(name, "text")  # to tell values apart takes no type
    # `001` and `1.50` label their groups as they were written.
    labels = values.astype("str") if kind_of(values) == "date" else reader.cells.frame[name]
    groups = {labels.iloc[rows[0]].strip(): rows for rows in _rows_by_key(values)}
    return Grouping(groups, _without_value(values))


def by_period(reader: TableReader, by: str, every: str) -> Grouping:
    if every.lower() not in PERIODS:
        raise BadInputError(f"EVERY: there is no period {quote(every)}. {suggest(every, PERIODS)}")
    dates = reader.read_column(find_column(by, reader.columns, "BY"))
    if kind_of(dates) != "date":
        raise BadInputError(
            f"EVERY needs dates, and {quote(dates.name)} has the type {kind_of(dates)}. Leave "
            "EVERY out for one group a value, or give the column the type date in read.types."
        )
    frequency, spelling = PERIODS[every.lower()]
    starts = dates.dt.to_period(frequency).dt.start_time
    groups = {}
    for rows in _rows_by_key(starts):
        start = starts.iloc[rows[0]]
        groups[start.strftime(spelling.format(quarter=start.quarter))] = rows
    return Grouping(groups, _without_value(dates))


def by_edges(reader: TableReader, by: str, edges: Sequence[str]) -> Grouping:
    values = _ordered_column(reader, by, "BY")
    if not 2 <= len(edges) <= MAX_GROUPS + 1:
        raise BadInputError(
            f"EDGES takes from 2 to {MAX_GROUPS + 1:,} edges. For all that is below 5 and all "
            "from 5 up, write EDGES=-inf,5,inf."
        )
    bounds = [_bound(edge, values, "EDGES") for edge in edges]
    if any(low >= high for low, high in pairwise(bounds)):
        raise BadInputError(f"EDGES must rise from left to right: {quote(','.join(edges))}.")
    groups = {
        _range_label(*names): _where(values.between(low, high, inclusive="left"))
        for names, (low, high) in zip(pairwise(edges), pairwise(bounds), strict=True)
    }
    outside = {
        f"{quote(values.name)} is below {edges[0]}": _where(values < bounds[0]),
        f"{quote(values.name)} is {edges[-1]} or above": _where(values >= bounds[-1]),
    }
    return Grouping(groups, outside | _without_value(values))


def by_definitions(reader: TableReader, definitions: object) -> Grouping:
    """The `groups:` of `dataset.yml`. A row is in each group whose conditions it all meets."""
    example = "such as `wet: {weather: [rain, snow]}` or `young: {age: {from: 18, below: 30}}`"
    if not isinstance(definitions, Mapping):
        raise BadInputError(f"groups must hold named groups, {example}.")
    groups = {}
    for label, conditions in definitions.items():
        setting = f"groups.{label}"
        if not isinstance(conditions, Mapping) or not conditions:
            raise BadInputError(f"{setting} must hold conditions on columns, {example}.")
        met = [_meets(reader, column, wanted, setting) for column, wanted in conditions.items()]
        groups[str(label)] = _where(pd.concat(met, axis=1).all(axis=1))
    in_none = np.ones(len(reader.cells.frame), bool)
    for rows in groups.values():
        in_none[rows] = False
    return Grouping(groups, {"no group's conditions are met": np.flatnonzero(in_none)})


def _meets(reader: TableReader, column: str, wanted: Any, setting: str) -> "pd.Series[bool]":
    if isinstance(wanted, Mapping):
        if unknown := set(wanted) - {"from", "below"}:
            raise BadInputError(
                f"{setting}: a range has `from` and `below`, not {quote(min(unknown))}."
            )
        values = _ordered_column(reader, column, setting)
        low = _bound(wanted.get("from") or _OPEN_START, values, setting)
        high = _bound(wanted.get("below") or _OPEN_END, values, setting)
        return values.between(low, high, inclusive="left").fillna(False)
    values = reader.read_column(find_column(str(column), reader.columns, setting))
    listed = [str(value) for value in (wanted if isinstance(wanted, list) else [wanted])]
    if kind_of(values) != "text":
        return values.isin([_bound(value, values, setting) for value in listed])
    written = reader.cells.frame[values.name].str.strip()  # `TRUE` is read as `true`
    present = {*values.dropna().unique(), *written.unique()}
    if absent := [value for value in listed if value not in present]:
        raise BadInputError(
            f"{setting}: {quote(values.name)} never is {quote(absent[0])}. "
            f"{suggest(absent[0], sorted(present)[:MAX_GROUPS])}"
        )
    return values.isin(listed) | written.isin(listed)


def _ordered_column(reader: TableReader, column: str, setting: str) -> "pd.Series[Any]":
    values = reader.read_column(find_column(str(column), reader.columns, setting))
    if kind_of(values) == "text":
        raise BadInputError(
            f"{setting}: a range needs numbers or dates, and {quote(values.name)} holds text. "
            "Cut it by value, or give the column a type in read.types."
        )
    return values


def _bound(edge: object, values: "pd.Series[Any]", setting: str) -> Any:
    """An edge as a value of the column's own type."""
    kind = kind_of(values)
    text = {_OPEN_START: "0001-01-01", _OPEN_END: "9999-12-31"}.get(str(edge), str(edge))
    try:
        if kind == "date":
            bound = Column(pd.Series([text]), ReadOptions()).read(ReadOptions(), kind).iloc[0]
        else:
            bound = float(str(edge))
    except (BadInputError, ValueError):
        bound = None
    if pd.isna(bound):
        example = "2024-01-31" if kind == "date" else "2.5"
        raise BadInputError(
            f"{setting}: {quote(values.name)} holds {kind}s, so write {quote(edge)} as one, "
            f"such as {example}."
        )
    return bound


def _range_label(low: str, high: str) -> str:
    if low == _OPEN_START:
        return f"below_{high}"
    return f"from_{low}" if high == _OPEN_END else f"{low}_to_{high}"


def _rows_by_key(keys: "pd.Series[Any]") -> list[np.ndarray]:
    if (distinct := keys.nunique()) > MAX_GROUPS:
        raise BadInputError(
            f"{quote(keys.name)} would give {distinct:,} groups; the limit is {MAX_GROUPS:,}. "
            "Cut it into ranges with EDGES, or into longer periods with EVERY."
        )
    codes, _ = pd.factorize(keys, sort=True)
    order = codes.argsort(kind="stable")
    # Rows without a value have the code -1, and come first.
    return np.split(order, np.searchsorted(codes[order], np.arange(distinct)))[1:]


def _without_value(values: "pd.Series[Any]") -> dict[str, np.ndarray]:
    return {f"{quote(values.name)} has no value": _where(values.isna())}


def _where(condition: "pd.Series[bool]") -> np.ndarray:
    return np.flatnonzero(condition.to_numpy(bool, na_value=False))

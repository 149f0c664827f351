"""One column of text to numbers, dates or text, or a question where it could be either."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scalelab.errors import BadInputError
from scalelab.tables.dates import DateSpellings, dates_from_numbers
from scalelab.tables.missing import BLANK_VALUES, MISSING_TEXT
from scalelab.tables.numbers import NumberSpellings, are_versions, narrowest
from scalelab.tables.options import ReadOptions
from scalelab.tables.wording import count, listing, quote

NAMES_A_DATE = re.compile(r"date|day|when|datum|fecha|日", re.IGNORECASE)
# Cheap tests that spare most columns the costly ones.
_COULD_BE_NUMBER = r"^[^\dA-Za-z]{0,3}\d[\d.,'’ ]*(?:[^\d/:-].*|-)?$"
_COULD_BE_DATE = r"\d.*\d.*\d"
_DURATION = r"\d{1,6}:[0-5]\d:[0-5]\d(?:\.\d+)?"
_SHORT_MONTH = r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[- ']{1,2}\d\d"


class Column:
    """All work is done on the distinct spellings, which are usually far fewer than the rows."""

    def __init__(
        self, cells: "pd.Series[str]", options: ReadOptions, expected: str | None = None
    ) -> None:
        self.name = str(cells.name)
        self._expected = expected
        self.notes: list[str] = []
        self.blank_words: Counter[str] = Counter()  # what `read` took for missing values
        self._lines = cells.index
        self._codes, distinct = pd.factorize(cells)
        self._rows = pd.Series(np.bincount(self._codes))
        self._written = pd.Series(distinct).str.strip()
        self._is_ascii = bool(self._written.str.isascii().all())

        declared = _is_declared(self._written, options.missing)
        kept = self._written.isin(options.not_missing)
        self._is_missing_text = declared | (self._written.isin(MISSING_TEXT) & ~kept)
        narrow = self._written if self._is_ascii else _half_width(self._written)
        self._spellings = narrow[~declared & (kept | ~narrow.str.lower().isin(BLANK_VALUES))]
        self._are_durations = _all_match(self._spellings, _DURATION)
        if self._are_durations:
            self._spellings = _in_seconds(self._spellings)

    @cached_property
    def numbers(self) -> NumberSpellings:
        return NumberSpellings(self._spellings)

    @cached_property
    def dates(self) -> DateSpellings:
        if not self._are_short_months:
            return DateSpellings(self._spellings)
        centuries = np.where(self._spellings.str[-2:] < "69", " 20", " 19")
        return DateSpellings(self._spellings.str[:3] + centuries + self._spellings.str[-2:])

    @cached_property
    def _are_short_months(self) -> bool:
        return _all_match(self._spellings, _SHORT_MONTH)

    @cached_property
    def likely_kind(self) -> str:
        """What most of the cells are. Reading it as that may still raise a question."""
        if self._expected:
            return self._expected
        if self._some_match(_COULD_BE_NUMBER) and self._mostly(self._are_numbers()):
            is_text = self.numbers.are_codes or are_versions(self._spellings.rename(self.name))
            return "text" if is_text and not self._are_durations else "number"
        if self._are_short_months:
            return "date"
        if self._some_match(_COULD_BE_DATE) and self._mostly(self._are_dates()):
            return "date"
        return "text"

    @property
    def decimal(self) -> str | None:
        return None if self._are_durations else self.numbers.decimal

    @property
    def unit(self) -> str:
        return self.numbers.unit

    @property
    def has_values(self) -> bool:
        """Whether any cell, taken alone, would be read as a number or a date."""
        return bool(self._are_numbers().any() or self._are_dates().any())

    def _some_match(self, pattern: str) -> bool:
        return bool(self._spellings.str.contains(pattern).any())

    def _are_numbers(self) -> "pd.Series[bool]":
        return self.numbers.fits[self.decimal or "."]

    def _are_dates(self) -> "pd.Series[bool]":
        return self.dates.values(next(iter(self.dates.orders), None)).notna()

    def _mostly(self, fits: "pd.Series[bool]") -> bool:
        rows = self._rows[fits.index]
        share = rows[fits].sum() / rows.sum()
        # A few words, however often each stands, do not make text of a range of values.
        few_words = (~fits).sum() <= 3 and (share >= 0.5 or fits.sum() >= 10)
        return bool(share >= 0.8 or few_words)

    def read(self, options: ReadOptions, kind: str | None = None) -> "pd.Series[Any]":
        """The typed values by line. Once a person gave the `kind`, misfits become missing."""
        reading = kind or self.likely_kind
        if reading == "text":
            return self._by_line(self._read_text(chosen=bool(kind or self._expected)))
        if reading == "number":
            values: pd.Series[Any] = self._read_numbers(options.decimal, chosen=kind is not None)
        else:
            values = self._read_dates(options.date_order, kind)
        self._account_for_misfits(values, "number" if reading == "number" else "date", kind)
        by_line = self._by_line(values.reindex(self._written.index))
        return narrowest(by_line) if reading == "number" else by_line

    def _read_text(self, chosen: bool) -> "pd.Series[str]":
        text = self._written if self._is_ascii else self._written.str.normalize("NFC")
        text = text.mask(self._is_missing_text)
        self._note_blanks(self._written[self._is_missing_text])
        if text.dropna().str.lower().isin(["true", "false"]).all():
            return text.str.lower()
        if not chosen and self._spellings.str.contains(r"^[-+]?\d[\d.,/ -]*\D{0,3}$").mean() > 0.3:
            self.notes.append(
                f"Read {quote(self.name)} as text: it has codes or words, not only values "
                f"({listing(self._spellings.head(3))}). read.types can say otherwise."
            )
        return text

    def _read_numbers(self, decimal: str | None, chosen: bool) -> "pd.Series[float]":
        mark = "." if self._are_durations else self.decimal
        if mark is None and not (two_way := self.numbers.two_way).empty:
            if decimal is None:
                raise BadInputError(
                    f"{self._cite(two_way)} could have a decimal mark or a thousands mark. "
                    'In dataset.yml, set read.decimal to "." or ",".'
                )
            mark = decimal
            if decimal not in two_way.iloc[0]:
                self.notes.append(
                    f"Took the mark in {quote(two_way.iloc[0])} in {quote(self.name)} for a "
                    "thousands mark; read.decimal decides this."
                )
        if not chosen and decimal != "," and self.numbers.could_be_lists:
            self.notes.append(
                f"Read the commas in {quote(self.name)} as decimal marks. If they part lists, "
                "give the column the type text in read.types."
            )
        if self._are_durations:
            self.notes.append(f"Read the times in {quote(self.name)} as numbers of seconds.")
        if self.numbers.unit:
            self.notes.append(f"Read {quote(self.name)} as numbers of {quote(self.numbers.unit)}.")
        if not chosen and NAMES_A_DATE.search(self.name) and self._could_be_day_numbers():
            self.notes.append(
                f"Read {quote(self.name)} as numbers. If {quote(self._spellings.iloc[0])} is a "
                "date, give the column the type date in read.types."
            )
        return self.numbers.values(mark or ".")

    def _could_be_day_numbers(self) -> bool:
        return bool(self._spellings.str.fullmatch(r"[2-5]\d{4}(?:\.\d+)?|(?:19|20)\d{6}").all())

    def _read_dates(self, order: str | None, kind: str | None) -> "pd.Series[pd.Timestamp]":
        if kind not in (None, "date"):
            try:
                dates = pd.to_datetime(self._spellings, format=kind, errors="coerce", utc=True)
            except (ValueError, re.error) as error:
                raise BadInputError(f"read.types: {quote(self.name)}: {error}.") from error
            return dates.dt.tz_localize(None).dt.as_unit("us")
        if self._are_short_months and not (kind or self._expected or _show_years(self._spellings)):
            raise BadInputError(
                f"{self._cite(self._spellings)} could be a month of a year, or a day. In "
                "dataset.yml, give the column a type in read.types: date for months, or text."
            )
        if order is None and self.dates.are_ambiguous:
            raise BadInputError(
                f"{self._cite(self._spellings)} could be day first or month first"
                f"{' or year first' if 'ymd' in self.dates.orders else ''}. "
                f"In dataset.yml, set read.date_order to {' or '.join(self.dates.orders)}."
            )
        dates = self.dates.values(order or next(iter(self.dates.orders), None))
        if self.dates.mixed_zones:
            self.notes.append(f"Converted {quote(self.name)} to UTC: its time zones differ.")
        if not self._spellings[dates.notna()].str.contains(r"\d{4}").all():
            self.notes.append(f"Read the two-digit years in {quote(self.name)} as 1969 to 2068.")
        return dates.fillna(dates_from_numbers(self._spellings)) if kind else dates

    def _account_for_misfits(self, values: "pd.Series[Any]", noun: str, kind: str | None) -> None:
        misfits = self._spellings[values.isna()]
        if not misfits.empty and len(misfits) == len(values):
            raise BadInputError(f"{self._cite(misfits)} is not a {noun}, nor is any other cell.")
        if kind is None and not misfits.empty:
            footer = self._footer_rows(values)
            notes = f"set read.footer_rows to {footer} if notes end the table. Or " * bool(footer)
            raise BadInputError(
                f"{self._cite(misfits)} is not a {noun}, unlike most of the column "
                f"({count(self._rows[misfits.index].sum(), 'such cell')}). In dataset.yml, "
                f"{notes}list "
                "words that mean no value in read.missing, or give the column a type in "
                f"read.types: {noun} (other cells become missing) or text."
            )
        self._note_blanks(self._written.drop(values.dropna().index))

    def _footer_rows(self, values: "pd.Series[Any]") -> int:
        """The rows after the last value, if every misfit stands among them."""
        last_value = np.flatnonzero(np.isin(self._codes, values.dropna().index))[-1]
        first_misfit = np.flatnonzero(np.isin(self._codes, values.index[values.isna()]))[0]
        return int(len(self._codes) - 1 - last_value) if first_misfit > last_value else 0

    def _note_blanks(self, blanks: "pd.Series[str]") -> None:
        for code, word in blanks[blanks != ""].items():
            self.blank_words[word] += int(self._rows.at[code])

    def _cite(self, spellings: "pd.Series[str]") -> str:
        code = spellings.index[0]
        line = self._lines[self._codes == code][0]
        return f"Column {quote(self.name)}, line {line}: {quote(self._written[code])}"

    def _by_line(self, values: "pd.Series[Any]") -> "pd.Series[Any]":
        return values.take(self._codes).set_axis(self._lines).rename(self.name)


def _all_match(spellings: "pd.Series[str]", pattern: str) -> bool:
    return not spellings.empty and all(
        part.str.fullmatch(pattern).all() for part in (spellings.head(1), spellings)
    )


def _in_seconds(durations: "pd.Series[str]") -> "pd.Series[str]":
    parts = durations.str.split(":", expand=True).astype("float64")
    return (3600 * parts[0] + 60 * parts[1] + parts[2]).round(6).astype("str")


def _show_years(months: "pd.Series[str]") -> bool:
    """`Jan-15` is no day if some number cannot be one, or if the months follow each other."""
    numbers = months.str[-2:].astype(int)
    years = numbers.max() - numbers.min() + 1
    are_in_a_row = len(months) > max(2, 6 * (years - 1), 2 * years) and years < 28
    return bool(are_in_a_row or not numbers.between(1, 31).all())


def _is_declared(written: "pd.Series[str]", missing: tuple[str, ...]) -> "pd.Series[bool]":
    """-999 also stands for -999.0, but 1 not for 1.000, which may be a thousand."""
    if not missing:
        return written.isin(())
    zeros = r"^(-?\d+)[.,](?:00?|0{4,})$"
    words = {re.sub(zeros, r"\1", word) for word in missing}
    return written.str.replace(zeros, r"\1", regex=True).isin(words)


def _half_width(text: "pd.Series[str]") -> "pd.Series[str]":
    """Full-width digits and no-break spaces as plain ones, but 10² not as 102."""
    return text.where(text.str.contains(r"\d[¹²³⁰-⁹¼-¾]"), text.str.normalize("NFKC"))

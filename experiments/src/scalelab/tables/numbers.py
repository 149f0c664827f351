"""Numbers as they are written: decimal commas, thousands marks, currency, accountants' minus."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_UNIT = r"^[$€£¥] ?| ?(?:[%$€£¥円]|°[CF]?)$| [^\d\s.,()-]{1,8}[23]?$"
_VERSION = r"^(\d+(\.(0|[1-9]\d*))?)?$"
_NAMES_A_VERSION = re.compile(r"(?i)version|release|firmware|\bver\b")
_LARGEST_EXACT = 2**53


def _pattern(decimal: str, thousands: str) -> str:
    mark = re.escape(decimal)
    grouped = [rf"[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+" for gap in (thousands, " ", "'’")]
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = "|".join([r"\d+", *grouped, *([lakhs] if thousands == "," else [])])
    return rf"[-+]?(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class NumberSpellings:
    """The distinct cells of a column, and which of them are numbers under each decimal mark."""

    def __init__(self, spellings: "pd.Series[str]") -> None:
        self.unit = ""
        self._text = spellings
        plain = spellings.str.fullmatch(_PLAIN)
        self._plain = bool(plain.all())
        if not self._plain:
            self._text = self._without_unit(_with_leading_minus(spellings))
        self.fits = {mark: self._text.str.fullmatch(form) for mark, form in _PATTERNS.items()}

    def _without_unit(self, text: "pd.Series[str]") -> "pd.Series[str]":
        bare = text.str.replace(_UNIT, "", regex=True)
        marked = text[(bare != text) & bare.str.fullmatch(r"[-+]?[\d.,' ]*\d")]
        units = marked.str.replace(r"^[-+]?[\d.,' ]+|[-+]?[\d.,' ]+$", "", regex=True).unique()
        # 3 kg and 500 g cannot be compared as they stand, nor can `2 million` and 500.
        if len(units) != 1 or len(marked) < 0.9 * text.str.contains(r"\d").sum():
            return text
        self.unit = units[0]
        return bare

    @property
    def decimal(self) -> str | None:
        """The decimal mark that more of the cells can be read with."""
        points, commas = (int(self.fits[mark].sum()) for mark in ".,")
        return None if points == commas else "." if points > commas else ","

    @property
    def two_way(self) -> "pd.Series[str]":
        """Cells such as 1,234, whose value depends on the decimal mark."""
        return self._text[self.fits["."] & self.fits[","] & self._text.str.contains("[.,]")]

    @property
    def have_only_points(self) -> bool:
        """Whether pandas would take them for fractions, as it does 1.234."""
        return not self.two_way.empty and not self._text.str.contains(",").any()

    @property
    def could_be_lists(self) -> bool:
        """Whether its commas could part small rising numbers, such as the options ticked."""
        pairs = self._text[self._text.str.contains(",")].str.extract(r"^([1-9]\d?),([1-9]\d?)$")
        is_rising = pairs[0].astype("float64") < pairs[1].astype("float64")
        return not pairs.empty and bool(is_rising.all())

    @property
    def are_codes(self) -> bool:
        """As numbers, 007 would lose its zeros and a 20-digit key its last digits."""
        # Two digits, as in 01, are months or hours.
        if self._text.str.fullmatch(r"0\d\d+").any():
            # Marked cells make numbers of them, unless each is a list of codes of the same width.
            marked = self._text[self._text.str.contains(r"\d[.,]\d")]
            width = len(self._text[self._text.str.fullmatch(r"0\d\d+")].iloc[0])
            return bool(marked.str.fullmatch(rf"\d{{{width}}}(?:, ?\d{{{width}}})+").all())
        digits = self._text[self._text.str.fullmatch(r"[-+]?\d{16,}")]
        return bool((digits.astype("float64").abs() >= _LARGEST_EXACT).any())

    def values(self, decimal: str) -> "pd.Series[float]":
        """The numbers; NaN where a cell is none."""
        text = self._text.where(self.fits[decimal])
        if not (self._plain and decimal == "."):
            thousands = "," if decimal == "." else "."
            text = text.str.replace(f"[{thousands} '’]", "", regex=True).str.replace(",", ".")
        numbers = text.astype("float64[pyarrow]").astype("float64")
        return numbers.where(np.isfinite(numbers))


def are_versions(spellings: "pd.Series[str]") -> bool:
    """As numbers, 3.10 and 3.1 would be one. They are named so, or count on from 3.9 to 3.10."""
    text = pa.array(spellings)
    round_ones = pc.unique(text.filter(pc.match_substring_regex(text, r"^\d+\.[1-9]\d?0$")))
    if not len(round_ones) or not pc.all(pc.match_substring_regex(text, _VERSION)).as_py():
        return False
    parts = (version.split(".") for version in round_ones.to_pylist())
    before = pa.array([f"{major}.9" for major, minor in parts if minor == "10"], text.type)
    return bool(
        _NAMES_A_VERSION.search(str(spellings.name)) or pc.any(pc.is_in(before, text)).as_py()
    )


def _with_leading_minus(text: "pd.Series[str]") -> "pd.Series[str]":
    text = text.str.replace(r"^[−–▲△]", "-", regex=True)
    text = text.str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^(.*\d)-$", r"-\1", regex=True)
    return text.str.replace(r"^-([$€£¥])", r"\1-", regex=True)


def narrowest(numbers: "pd.Series[float]") -> "pd.Series[float] | pd.Series[int]":
    """Whole numbers as integers, so that 12 is not written again as 12.0."""
    known = numbers.dropna().to_numpy()
    if (known % 1 == 0).all() and (np.abs(known) < _LARGEST_EXACT).all():
        return numbers.astype("int64" if len(known) == len(numbers) else "Int64")
    return numbers

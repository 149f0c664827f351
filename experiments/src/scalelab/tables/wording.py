"""Pieces of messages, and finding a column by the name that a person typed."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from scalelab.errors import BadInputError

_NARROW = 0.02


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: object) -> str:
    """Quoted, short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[object], most: int = 8) -> str:
    quoted = [quote(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggest(typed: str, names: Iterable[str]) -> str:
    """A sentence with the near matches or, without any, the choices."""
    folded = {fold(name): name for name in names}
    if near := difflib.get_close_matches(fold(typed), folded):
        return f"Did you mean {' or '.join(quote(folded[name]) for name in near)}?"
    return f"Choose from {listing(folded.values(), most=12)}." if folded else ""


def find_column(typed: str, columns: Iterable[str], setting: str) -> str:
    """The column meant by `typed`, whatever its letter case and character width."""
    names = list(columns)
    if typed in names:
        return typed
    alike = [name for name in names if fold(name) == fold(typed)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise BadInputError(f"{setting}: {quote(typed)} could be any of {listing(alike)}.")
    raise BadInputError(f"{setting}: there is no column {quote(typed)}. {suggest(typed, names)}")


def fold(name: str) -> str:
    """Equal for spellings that a person would take for the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def score_text(metrics: Mapping[str, Any], key: str) -> str:
    """With no more decimals than the score's interval bears out, and the score with that too."""
    low, high = metrics.get("score_low"), metrics.get("score_high")
    if not (isinstance(low, int | float) and isinstance(high, int | float)) or "error" in key:
        return f"{metrics[key]:z,.3f}"
    form = "z,.2f" if high - low > _NARROW else "z,.3f"
    return f"{metrics[key]:{form}}" + f" ({low:{form}} to {high:{form}})" * (key == "score")

"""Rows that are copies of each other, and columns that only count the rows."""

import re
from typing import Any

import numpy as np
import pandas as pd

from scalelab.kit import kind_of

_NAMES_AN_INDEX = re.compile(r"(?i)column_1|unnamed: 0|(row ?)?(id|index|names?|n[or]\.?|#)")
_DENSE = 0.9


def originals(features: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the first row that it is a copy of, or its own.

    In a table of a few coarse columns, rows are equal by chance, as new rows will be. So a copy is
    one that the frequencies of its values would not be expected to give even once.
    """
    rows, own = len(features), np.arange(len(features))
    if features.columns.empty:
        return own
    keys = pd.util.hash_pandas_object(features, index=False).to_numpy()
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) == rows:
        return own
    expected = np.full(rows, np.log(rows))
    for _, values in features.items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        expected += np.log(np.bincount(codes)[codes] / rows)
    return np.where(expected < 0, first[kinds], own)


def counts_the_rows(values: "pd.Series[Any]", target: "pd.Series[Any]") -> bool:
    """Whole numbers, each once, that fill their range, are named so, or follow a sorted target."""
    if kind_of(values) != "number" or values.hasnans or not values.is_unique or (values % 1).any():
        return False
    is_dense = len(values) >= _DENSE * (float(values.max()) - float(values.min()) + 1)
    is_named = _NAMES_AN_INDEX.fullmatch(str(values.name))
    has_few_classes = target.nunique() ** 2 <= len(target)
    follows = values.is_monotonic_increasing and has_few_classes and is_in_blocks(target)
    return bool(is_dense or is_named or follows)


def is_in_blocks(values: "pd.Series[Any]") -> bool:
    """Whether the rows of each value stand together, or those of a few in two places."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return bool(np.count_nonzero(np.diff(codes)) < 1.5 * codes.max() + 0.5)

"""The ways to hold rows out. Copies of a row always stay on one side."""

from typing import Any

import numpy as np
import pandas as pd

from scalelab.kit import BadInputError, quote
from tabular.model.features import as_numbers
from tabular.model.problem import MIN_ROWS, Problem, Split
from tabular.model.repeats import is_in_blocks, originals

RANDOM = Split(kind="random", column=None)
_BLOCKS = 10


def describe(split: Split) -> str:
    column = split["column"] and quote(split["column"])
    if split["kind"] == "time":
        return f"the latest by {column}" if column else "the last of the file"
    return f"whole groups of {column}" if column else "chosen at random"


def held_out(
    features: pd.DataFrame, problem: Problem, split: Split, fraction: float, seed: int
) -> np.ndarray:
    if not 0 < fraction < 1:
        raise BadInputError(f"holdout_fraction must lie between 0 and 1, not {fraction}.")
    first = originals(features[list(problem["kinds"])])
    if split["kind"] == "time":
        # Rows of one date stay together, so no training row is as late as a held-out one.
        ranks = pd.Series(times(features, problem, split)).rank(method="min")
        held = (ranks > ranks.count() * (1 - fraction)).to_numpy()
        held = held if split["column"] in problem["kinds"] else held[first]
    elif split["kind"] == "group":
        held = _whole_groups(groups(features, problem, split), fraction, seed)
    else:
        unique, places = np.unique(first, return_inverse=True)
        held = _in_proportion(features.iloc[unique], problem, fraction, seed)[places]
    if held.sum() < 2 or (~held).sum() < MIN_ROWS / 2:
        setting = {"time": " or holdout_by", "group": " or holdout_groups"}.get(split["kind"], "")
        raise BadInputError(
            f"Too few rows: {held.sum():,} would be held out and {(~held).sum():,} left to train "
            f"on. Change holdout_fraction{setting}."
        )
    return held


def times(features: pd.DataFrame, problem: Problem, split: Split) -> np.ndarray:
    """Without a column it is the file's order. If that is sorted by a class or a category, each of
    those has an order of its own."""
    if split["column"]:
        return as_numbers(features[split["column"]])
    columns = (features[name] for name in (problem["target"], *problem["kinds"]))
    sorted_by = [c for c in columns if is_in_blocks(c) and c.nunique() ** 2 <= len(features)]
    blocks = max(sorted_by, key=lambda column: column.nunique(), default=None)
    places = pd.Series(np.arange(len(features)))
    codes = places * 0 if blocks is None else pd.factorize(blocks, use_na_sentinel=False)[0]
    return places.groupby(codes).rank(pct=True).to_numpy()


def groups(features: pd.DataFrame, problem: Problem, split: Split) -> np.ndarray:
    """A number for each set of rows that must stay together."""
    first = originals(features[list(problem["kinds"])])
    if split["kind"] != "group":
        return first
    codes = pd.factorize(features[str(split["column"])])[0]
    return np.where(codes < 0, -1 - first, codes)


def units(features: pd.DataFrame, problem: Problem, rows: "pd.Index[Any]") -> np.ndarray:
    """For these rows, the sets that err together: groups, stretches of time, or copies."""
    split, places = problem["split"], features.index.get_indexer(rows)
    if split["kind"] != "time":
        return groups(features, problem, split)[places]
    ranks = pd.Series(times(features, problem, split)[places]).rank(method="min").to_numpy()
    return np.nan_to_num((ranks - 1) * _BLOCKS // len(rows)).astype(int)


def _whole_groups(numbers: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    from sklearn.model_selection import GroupShuffleSplit

    held = np.zeros(len(numbers), bool)
    if (count := len(np.unique(numbers))) > 1:
        size = min(max(1, round(fraction * count)), count - 1)
        splitter = GroupShuffleSplit(1, test_size=size, random_state=seed % 2**32)
        held[next(splitter.split(numbers, groups=numbers))[1]] = True
    return held


def _in_proportion(rows: pd.DataFrame, problem: Problem, fraction: float, seed: int) -> np.ndarray:
    """Unlike scikit-learn's, it takes classes of one row, and keeps one of each to train on."""
    order = pd.Series(np.random.default_rng(seed).permutation(len(rows)), rows.index)
    by_class = problem["task"] == "classification"
    classes = order.groupby(rows[problem["target"]] if by_class else order * 0)
    sizes = classes.transform("size")
    return (classes.rank() <= np.minimum((sizes * fraction).round(), sizes - 1)).to_numpy()

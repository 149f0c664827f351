"""Columns that give the target away, so that the model will score lower in use."""

from typing import Any

import numpy as np
import pandas as pd

from scalelab.kit import listing, quote
from tabular.model.features import as_numbers
from tabular.model.problem import Problem

_MOST_ROWS = 5000
_MOST_TERMS = 500
_NEXT_TO_NO_ERROR = 0.02  # of the error of always giving the same answer


def giveaways(rows: pd.DataFrame, problem: Problem) -> list[str]:
    """Warnings of columns that tell the target alone, or as a weighted sum.

    Half of the rows learn from a column, and the other half are predicted.
    """
    rows = rows.sample(min(len(rows), _MOST_ROWS), random_state=0)
    target = rows[problem["target"]]
    is_regression = problem["task"] == "regression"
    answers = as_numbers(target) if is_regression else pd.factorize(target)[0]
    half = len(rows) // 2
    taught, asked = answers[:half], answers[half:]

    def error(guesses: Any) -> float:
        return float(np.mean(np.abs(guesses - asked) if is_regression else guesses != asked))

    allowed = _NEXT_TO_NO_ERROR * error(_typical(taught, is_regression))
    alone, numbers = [], {}
    for name, kind in problem["kinds"].items():
        values = rows[name]
        if kind == "date" or name == problem["holdout_by"]:
            values = values.isna()  # A trend is no leak, but a date that only some rows have is.
        keys = pd.factorize(values)[0].astype(float) if kind == "text" else as_numbers(values)
        if error(_look_up(keys[:half], taught, keys[half:], kind, is_regression)) < allowed:
            alone.append(name)
        elif kind == "number" and np.nanstd(np.nan_to_num(keys)):
            numbers[name] = np.nan_to_num(keys)

    found = [f"{listing(alone)} {'each ' * (len(alone) > 1)}alone"] if alone else []
    if is_regression and 0 < len(numbers) <= min(_MOST_TERMS, half / 2):
        terms = np.column_stack(list(numbers.values()))
        terms = np.column_stack([(terms - terms.mean(0)) / terms.std(0), np.ones(len(terms))])
        weights = np.linalg.lstsq(terms[:half], taught)[0]
        if error(terms[half:] @ weights) < allowed:
            matter = np.abs(weights[:-1]) > _NEXT_TO_NO_ERROR * answers.std()
            found.append(f"a weighted sum of {listing(np.array(list(numbers))[matter])}")
    return [
        f"Warning: {quote(target.name)} follows almost exactly from {source}. A column that is "
        "not yet known when you predict gives the answer away: list it under drop."
        for source in found
    ]


def _typical(answers: np.ndarray, is_regression: bool) -> float:
    return float(np.median(answers) if is_regression else np.bincount(answers).argmax())


def _look_up(
    keys: np.ndarray, answers: np.ndarray, new_keys: np.ndarray, kind: str, is_regression: bool
) -> np.ndarray:
    """For each new key, the answer of the rows with that key or, for a number, the nearest."""
    guesses = np.full(len(new_keys), _typical(answers, is_regression))
    gaps, new_gaps = np.isnan(keys), np.isnan(new_keys)
    if gaps.any():
        guesses[new_gaps] = _typical(answers[gaps], is_regression)
    if gaps.all():
        return guesses
    pairs = pd.DataFrame({"key": keys[~gaps], "answer": answers[~gaps]})
    if is_regression:
        table = pairs.groupby("key")["answer"].median()
    else:
        commonest = pairs.value_counts().reset_index().drop_duplicates("key")
        table = commonest.set_index("key")["answer"].sort_index()
    places = np.interp(new_keys[~new_gaps], table.index, np.arange(len(table)))
    found = np.interp(places if is_regression else places.round(), np.arange(len(table)), table)
    is_usable = np.isin(new_keys[~new_gaps], table.index) | (kind != "text")
    guesses[~new_gaps] = np.where(is_usable, found, guesses[~new_gaps])
    return guesses

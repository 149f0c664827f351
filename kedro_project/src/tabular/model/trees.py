"""Boosted trees with scikit-learn's defaults: the score that a model of a table has to match."""

from typing import Any

import numpy as np
import pandas as pd

from tabular.model.features import as_numbers
from tabular.model.preprocessing import Preprocessing
from tabular.model.problem import Problem
from tabular.model.text import fit_texts, with_scored_texts

MOST_ROWS = 100_000
MOST_CLASSES = 50  # each class takes a hundred trees


def predict_with_trees(
    train_rows: pd.DataFrame, new_rows: pd.DataFrame, problem: Problem
) -> "pd.Series[Any]":
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    if len(train_rows) > MOST_ROWS:
        train_rows = train_rows.sample(MOST_ROWS, random_state=0)
    known, new, are_categories = _as_matrices(train_rows, new_rows, problem)
    answers = train_rows[problem["target"]]
    is_regression = problem["task"] == "regression"
    estimator = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    trees = estimator(
        categorical_features=are_categories,
        early_stopping=False,
        random_state=0,
    )
    with threadpool_limits(1):  # as for the networks: the last bits of a sum follow the threads
        if is_regression:
            unit = as_numbers(answers).std() or 1.0  # Their gradients have single precision.
            trees.fit(known, as_numbers(answers) / unit)
            guesses = trees.predict(new) * unit
        else:
            guesses = trees.fit(known, answers.to_numpy(str)).predict(new)
    return pd.Series(guesses, new_rows.index)


def _as_matrices(
    train_rows: pd.DataFrame, new_rows: pd.DataFrame, problem: Problem
) -> tuple[np.ndarray, np.ndarray, list[bool]]:
    """Both as numbers, and which of their columns are categories."""
    known, new = (with_calendar(rows, problem) for rows in (train_rows, new_rows))
    texts, known = fit_texts(known, train_rows[problem["target"]])
    new = with_scored_texts(new, texts)
    columns = Preprocessing.fit(known, [])

    def matrix(rows: pd.DataFrame) -> np.ndarray:
        numbers = [as_numbers(rows[name]) for name in columns.scales]
        codes = [pd.Index(c).get_indexer(pd.Index(rows[n])) for n, c in columns.categories.items()]
        return np.column_stack([*numbers, *(np.where(c < 0, np.nan, c) for c in codes)])

    return (
        matrix(known),
        matrix(new),
        [False] * len(columns.scales) + [True] * len(columns.categories),
    )


def with_calendar(rows: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """The table's own columns, and the parts of each date that trees can cut."""
    columns: dict[str, Any] = {}
    for name, kind in problem["kinds"].items():
        columns[name] = rows[name]
        if kind == "date":
            for part in ("year", "month", "day_of_week", "hour"):
                columns[f"{name} ({part})"] = getattr(rows[name].dt, part)
    return pd.DataFrame(columns, rows.index)

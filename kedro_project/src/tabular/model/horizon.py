"""What of a date can be carried on past the last training row.

Until a year has come round twice, a trend and a season explain the same rise. Fitted together they
cancel within the training rows and fly apart after them. So the earlier training rows predict the
later ones with each, and only what clearly helps is kept.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from scalelab.kit import BadInputError, listing
from tabular.model.features import as_numbers, season_parts
from tabular.model.preprocessing import Preprocessing
from tabular.model.problem import MIN_ROWS, Problem

_YEAR = 365.25
_ORIGINS = (0.6, 0.7, 0.8)  # the shares of the rows from which the next fifth is predicted
_CLEAR_GAIN = 0.1  # a part that hardly helps a line can still lead the networks far astray
_MOST_ROWS = 5000


class Choice(NamedTuple):
    what: str
    columns: tuple[str, ...]


_KEEP_ALL = Choice("", ())


def unsafe_date_parts(rows: pd.DataFrame, problem: Problem) -> tuple[list[str], list[str]]:
    """The columns to leave out of a model that will predict later rows, and a note."""
    spans = {
        name: (rows[name].max() - rows[name].min()) / pd.Timedelta(days=_YEAR)
        for name, kind in problem["kinds"].items()
        if kind == "date"
    }
    dates = [name for name, years in spans.items() if 0 < years < 2]
    if problem["holdout_by"] not in problem["kinds"] or not dates or len(rows) < MIN_ROWS:
        return [], []
    seasons = [part for name in dates for part in season_parts(name)]
    choices = [  # the safest first
        Choice("the trend and the season", (*dates, *seasons)),
        Choice("the season", tuple(seasons)),
        Choice("the trend", tuple(dates)),
    ]
    if min(spans[name] for name in dates) * _ORIGINS[-1] > 1:
        choices.append(_KEEP_ALL)
    ordered = rows.sort_values(str(problem["holdout_by"]), kind="stable")
    ordered = ordered.iloc[:: -(-len(rows) // _MOST_ROWS)]
    errors = {}
    for choice in choices:
        with suppress(BadInputError):  # no column would be left
            errors[choice] = _forward_error(ordered, problem, list(choice.columns))
    enough = min(errors.values(), default=0) * (1 + _CLEAR_GAIN)
    best = next((choice for choice in errors if errors[choice] <= enough), _KEEP_ALL)
    note = (
        f"Left {best.what} of {listing(dates)} out of the model: under two years of rows hardly "
        "tell a trend from a season, and the later training rows were predicted as well without."
    )
    return list(best.columns), [note] if best.columns else []


def _forward_error(ordered: pd.DataFrame, problem: Problem, left_out: list[str]) -> float:
    """Of a ridge regression, which extrapolates as the networks do and costs next to nothing."""
    target = ordered[problem["target"]]
    is_regression = problem["task"] == "regression"
    answers = as_numbers(target) if is_regression else pd.get_dummies(target).to_numpy(float)
    features = ordered.drop(columns=[problem["target"], *left_out])
    error = 0.0
    for origin in _ORIGINS:
        start, end = (int(share * len(ordered)) for share in (origin, origin + 0.2))
        inputs = _linear_inputs(features.iloc[:end], start)
        known, mean = inputs[:start], answers[:start].mean(axis=0)
        weights = _ridge(known, answers[:start] - mean)
        error += np.square(inputs[start:] @ weights + mean - answers[start:end]).mean()
    return error


def _ridge(inputs: np.ndarray, answers: np.ndarray) -> np.ndarray:
    rows, width = inputs.shape
    if width > rows:  # the same weights, from the smaller system
        return np.asarray(inputs.T @ np.linalg.solve(inputs @ inputs.T + np.eye(rows), answers))
    return np.linalg.solve(inputs.T @ inputs + np.eye(width), inputs.T @ answers)


def _linear_inputs(features: pd.DataFrame, known_rows: int) -> np.ndarray:
    columns = Preprocessing.fit(features.iloc[:known_rows], [])
    values, _, codes = columns.encode(features)
    one_hot = np.zeros((len(features), columns.code_count))
    np.put_along_axis(one_hot, codes, 1, axis=1)
    return np.column_stack([values, one_hot])

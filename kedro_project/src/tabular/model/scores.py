"""Held-out scores, each beside that of always giving the same answer.

Each function returns the figures for `metrics.json`, and details for the page.
"""

from typing import Any

import numpy as np
import pandas as pd

from scalelab.kit import kind_of
from tabular.model.features import as_numbers
from tabular.model.target import Target

Scores = tuple[dict[str, Any], dict[str, Any]]
_MOST_CLASSES_SHOWN = 30
_CALIBRATION_GROUPS = 10
_IMBALANCE = 2  # the commonest class to the rarest


def score_numbers(
    actual: "pd.Series[Any]", predicted: "pd.Series[Any]", trained_on: "pd.Series[Any]"
) -> Scores:
    truth, guesses, mean = as_numbers(actual), as_numbers(predicted), as_numbers(trained_on).mean()

    def r2(errors: np.ndarray) -> float:
        # R² is undefined when the held-out values are all alike; scikit-learn also gives 0.
        return float(1 - np.square(errors).mean() / truth.var()) if truth.var() else 0.0

    figures = {
        "metric": "r2",
        "score": r2(truth - guesses),
        "baseline": r2(truth - mean),
        "mean_absolute_error": float(np.abs(truth - guesses).mean()),
        "mean_absolute_error_baseline": float(np.abs(truth - mean).mean()),
    }
    groups = np.array_split(guesses.argsort(kind="stable"), min(_CALIBRATION_GROUPS, len(truth)))
    calibration = [(float(guesses[rows].mean()), float(truth[rows].mean())) for rows in groups]
    return figures, {"calibration": calibration}


def score_classes(
    actual: "pd.Series[Any]", predicted: "pd.Series[Any]", trained_on: "pd.Series[Any]"
) -> Scores:
    right = actual == predicted
    commonest_is_right = actual == trained_on.mode().iloc[0]
    classes = right.groupby(actual)
    by_class = pd.DataFrame({"rows": classes.size(), "recall": classes.mean()})
    figures = {
        "metric": "accuracy",
        "score": float(right.mean()),
        "baseline": float(commonest_is_right.mean()),
        "balanced_accuracy": float(by_class["recall"].mean()),
        "balanced_baseline": float(commonest_is_right.groupby(actual).mean().mean()),
    }
    shown = by_class.nlargest(_MOST_CLASSES_SHOWN, "rows")
    return figures, {"classes": list(shown.itertuples(name=None))}


def balancing(target: Target, probabilities: pd.DataFrame, actual: "pd.Series[str]") -> list[str]:
    """Where classes are uneven, a note on what the other `training.balance_classes` would score."""
    if not target.shares or max(target.shares) < _IMBALANCE * min(target.shares):
        return []
    now, other = (
        score_classes(actual, target.choose(probabilities, balanced), actual)[0]
        for balanced in (target.is_balanced, not target.is_balanced)
    )
    changes = (
        f"{name} from {now[key]:.2f} to {other[key]:.2f}"
        for name, key in (("balanced accuracy", "balanced_accuracy"), ("accuracy", "score"))
    )
    setting = f"`training: {{balance_classes: {str(not target.is_balanced).lower()}}}`"
    return [
        f"The classes are uneven, from {min(target.shares):.1%} to {max(target.shares):.1%} of the "
        f"rows. {setting} in dataset.yml would take {' and '.join(changes)}."
    ]


def plain_score(actual: "pd.Series[Any]", predicted: "pd.Series[Any]") -> float:
    if kind_of(actual) == "text":
        return float((actual.to_numpy() == predicted.to_numpy()).mean())
    return float(score_numbers(actual, predicted, actual)[0]["score"])

"""What a score must be read beside. None of it needs the model, so a sweep shares it."""

from typing import Any

import pandas as pd

from tabular.model import trees
from tabular.model.pitfalls import giveaways
from tabular.model.problem import Problem
from tabular.model.scores import score_classes, score_numbers


def find_pitfalls(features: pd.DataFrame, problem: Problem) -> list[str]:
    return giveaways(features, problem)


def score_trees(
    train_rows: pd.DataFrame, holdout_rows: pd.DataFrame, problem: Problem, is_wanted: bool
) -> dict[str, Any]:
    """Figures and notes for `evaluate` to add to the model's."""
    if not is_wanted:
        return {"figures": {}, "notes": []}
    answers, has_classes = train_rows[problem["target"]], problem["task"] == "classification"
    if has_classes and answers.nunique() > trees.MOST_CLASSES:
        note = f"Scored no boosted trees: they are slow past {trees.MOST_CLASSES} classes."
        return {"figures": {}, "notes": [note]}
    predicted = trees.predict_with_trees(train_rows, holdout_rows, problem)
    score = score_classes if has_classes else score_numbers
    figures, _ = score(holdout_rows[problem["target"]], predicted, answers)
    names = {
        "score": "trees",
        "balanced_accuracy": "balanced_trees",
        "mean_absolute_error": "mean_absolute_error_trees",
    }
    note = f"The boosted trees learnt from {trees.MOST_ROWS:,} of the training rows."
    return {
        "figures": {name: figures[key] for key, name in names.items() if key in figures},
        "notes": [note] if len(train_rows) > trees.MOST_ROWS else [],
    }

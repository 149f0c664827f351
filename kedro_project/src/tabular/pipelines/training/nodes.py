import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scalelab.kit import (
    BadInputError,
    Conventions,
    Table,
    count,
    find_column,
    fold,
    formulas_as_text,
    kind_of,
    listing,
    quote,
)
from tabular.model.categories import NewCategoryWarning
from tabular.model.features import as_labels, with_date_parts
from tabular.model.horizon import unsafe_date_parts
from tabular.model.options import TrainingOptions, whole_number
from tabular.model.problem import MIN_ROWS, Problem, choose_task
from tabular.model.scores import balancing, score_classes, score_numbers

# Torch takes longer to import than a run without a target takes in all, and Kedro evaluates
# the annotations of every node.
if TYPE_CHECKING:
    from tabular.model.predictor import Model
else:
    Model = Any


def explain_no_target(table: pd.DataFrame) -> dict[str, Any]:
    note = (
        "No model was trained, as no target is named. Add TARGET=<column> to the command or "
        f"`target: <column>` to dataset.yml. The columns are {listing(table.columns)}."
    )
    return {"figures": {}, "notes": [note]}


def define_problem(
    table: pd.DataFrame, target: str, task: str | None, drop: list[str], holdout_by: str | None
) -> Problem:
    for setting, name in (("target", target), ("holdout_by", holdout_by)):
        if name and fold(str(name)) in (fold(str(dropped)) for dropped in drop):
            raise BadInputError(f"{setting}: {quote(name)} is also listed under drop.")
    target = find_column(str(target), table.columns, "target")
    if holdout_by:
        holdout_by = find_column(str(holdout_by), table.columns, "holdout_by")
        if kind_of(table[holdout_by]) == "text":
            raise BadInputError(f"holdout_by: {quote(holdout_by)} holds text, not dates.")

    notes = []
    required = [target, holdout_by] if holdout_by else [target]
    usable = table[target][table[required].notna().all(axis=1)]
    if lacking := len(table) - len(usable):
        names = " or ".join(map(quote, required))
        notes.append(f"Left {count(lacking, 'row')} out of the model: no value in {names}.")
    if len(usable) < MIN_ROWS:
        raise BadInputError(
            f"Too few rows to train and score a model: {len(usable)} have a value in "
            f"{quote(target)}, and it takes {MIN_ROWS}."
        )
    task, reason = choose_task(usable, task)
    return Problem(
        target=target,
        task=task,
        holdout_by=holdout_by,
        kinds={str(name): kind_of(values) for name, values in table.items() if name != target},
        notes=[*notes, f"Task: {task}, {reason}."],
    )


def build_features(table: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """Nothing here is learnt from the rows. The index is each row's place in the primary table."""
    target = problem["target"]
    rows = table.dropna(subset=[name for name in (target, problem["holdout_by"]) if name])
    if problem["task"] == "classification":
        rows[target] = as_labels(rows[target])
    return with_date_parts(rows)


def hold_out(
    features: pd.DataFrame, problem: Problem, fraction: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The latest rows by a column, or else random ones with each class in proportion."""
    if not 0 < fraction < 1:
        raise BadInputError(f"holdout_fraction must lie between 0 and 1, not {fraction}.")
    if column := problem["holdout_by"]:
        # Rows of one date stay together, so no training row is as late as a held-out one.
        held = features[column].rank(method="min") > len(features) * (1 - fraction)
    else:
        random = np.random.default_rng(whole_number("seed", seed, least=0))
        order = pd.Series(random.permutation(len(features)), features.index)
        by_class = problem["task"] == "classification"
        groups = order.groupby(features[problem["target"]] if by_class else order * 0)
        sizes = groups.transform("size")
        held = groups.rank() <= np.minimum((sizes * fraction).round(), sizes - 1)
    if held.sum() < 2 or (~held).sum() < MIN_ROWS / 2:
        raise BadInputError(
            f"Too few rows: {held.sum():,} would be held out and {(~held).sum():,} left to train "
            f"on. Change holdout_fraction{' or holdout_by' if column else ''}."
        )
    return features[~held], features[held]


def train(
    rows: pd.DataFrame,
    problem: Problem,
    training: dict[str, Any],
    seed: int,
    conventions: dict[str, Any] | None = None,
) -> Model:
    settings = {key: value for key, value in training.items() if key != "edition"}
    balanced = settings.pop("balance_classes", False)
    if not isinstance(balanced, bool):
        raise BadInputError(f"training.balance_classes must be true or false, not {balanced}.")
    options = TrainingOptions(**settings)
    from tabular.model.predictor import Model

    left_out, notes = unsafe_date_parts(rows, problem)
    model = Model.fit(rows, problem, options, whole_number("seed", seed, least=0), left_out)
    model.preprocessing.notes.extend([*notes, *_on_retired_settings(training)])
    if conventions:
        model.conventions = Conventions.from_json(conventions)
    if model.target.classes:
        shares = rows[problem["target"]].value_counts(normalize=True)[model.target.classes]
        model.target = replace(model.target, shares=shares.tolist(), is_balanced=balanced)
    return model


def _on_retired_settings(training: dict[str, Any]) -> list[str]:
    # Settings from before `edition` existed also lack `balance_classes`, which came with it.
    if training.get("edition", 2 if "balance_classes" in training else 1) != 1:
        return []
    return [
        "Retired: the model of training.edition 1, which these settings were written for. Today's "
        "model was trained in its place, and may score differently."
    ]


def evaluate(
    model: Model,
    train_rows: pd.DataFrame,
    holdout_rows: pd.DataFrame,
    problem: Problem,
    reference: dict[str, Any] | None = None,
    pitfalls: list[str] | None = None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    target, by = problem["target"], problem["holdout_by"]
    actual, rows = holdout_rows[target], Table(holdout_rows[list(problem["kinds"])], [])
    with warnings.catch_warnings(action="ignore", category=NewCategoryWarning):
        if model.target.classes:
            probabilities = model.probabilities(rows)
            predicted = model.target.choose(probabilities)
            figures, details = score_classes(actual, predicted, train_rows[target])
            advice = balancing(model.target, probabilities, actual)
        else:
            predicted = model.predict(rows)
            figures, details = score_numbers(actual, predicted, train_rows[target])
            advice = []

    which = f"the latest by {quote(by)}" if by else "chosen at random"
    held_out = f"Trained on {count(len(train_rows), 'row')}; held out {len(actual):,}, {which}."
    predictions = pd.DataFrame({"row": actual.index + 1, "actual": actual, "predicted": predicted})
    reference = reference or {"figures": {}, "notes": []}
    return formulas_as_text(predictions), {
        "figures": {
            "target": target,
            "task": problem["task"],
            "train_rows": len(train_rows),
            "holdout_rows": len(holdout_rows),
            **figures,
            **reference["figures"],
        },
        "notes": [
            *(*problem["notes"], *model.preprocessing.notes, held_out),
            *(*reference["notes"], *advice, *(pitfalls or [])),
        ],
        "history": model.history,
        **details,
    }

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from scalelab.kit import (
    BadInputError,
    Conventions,
    count,
    find_column,
    fold,
    kind_of,
    listing,
    quote,
)
from tabular.model.features import as_labels, with_date_parts
from tabular.model.horizon import unsafe_date_parts
from tabular.model.options import TrainingOptions, whole_number
from tabular.model.problem import MIN_ROWS, Problem, Split, choose_task
from tabular.model.repeats import counts_the_rows
from tabular.model.splits import RANDOM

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
    table: pd.DataFrame,
    target: str,
    task: str | None,
    drop: list[str],
    holdout_by: str | None,
    holdout_groups: str | None = None,
    holdout: str = "auto",
) -> Problem:
    named = {"target": target, "holdout_by": holdout_by, "holdout_groups": holdout_groups}
    for setting, name in named.items():
        if name and fold(str(name)) in (fold(str(dropped)) for dropped in drop):
            raise BadInputError(f"{setting}: {quote(name)} is also listed under drop.")
    target = find_column(str(target), table.columns, "target")
    split = _stated_split(table, holdout_by, holdout_groups, holdout)
    holdout_by = split["column"] if split["kind"] == "time" else None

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
    kinds = {str(name): kind_of(values) for name, values in table.items() if name != target}
    why = "as set" if split["column"] or holdout == "random" else ""
    others = (name for name in kinds if name != split["column"])
    counters = [name for name in others if counts_the_rows(table[name], table[target])]
    if len(counters) == len(kinds) == 1 and not why:
        holdout_by, why = counters.pop(), "it counts the rows, and there is no other column"
        split = Split(kind="time", column=holdout_by)
    if counters:
        notes.append(f"Left {listing(counters)} out of the model: it only counts the rows.")
    unused = {*counters, split["column"] if split["kind"] == "group" else None}
    return Problem(
        target=target,
        task=task,
        holdout_by=holdout_by,
        kinds={name: kind for name, kind in kinds.items() if name not in unused},
        counters=counters,
        split=split,
        why=why,
        is_split_found=False,
        notes=[*notes, f"Task: {task}, {reason}."],
    )


def _stated_split(table: pd.DataFrame, by: str | None, groups: str | None, holdout: str) -> Split:
    if holdout not in ("auto", "random"):
        raise BadInputError(
            f"holdout is auto or random, not {quote(holdout)}. To hold out by time or by group, "
            "name the column in holdout_by or holdout_groups."
        )
    if bool(by) + bool(groups) + (holdout == "random") > 1:
        raise BadInputError("Set only one of holdout_by, holdout_groups and `holdout: random`.")
    if groups:
        return Split(kind="group", column=find_column(str(groups), table.columns, "holdout_groups"))
    if by and kind_of(table[by := find_column(str(by), table.columns, "holdout_by")]) == "text":
        raise BadInputError(f"holdout_by: {quote(by)} holds text, not dates.")
    return Split(kind="time", column=by) if by else RANDOM


def build_features(table: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """Nothing here is learnt from the rows. The index is each row's place in the primary table."""
    target = problem["target"]
    rows = table.dropna(subset=[name for name in (target, problem["holdout_by"]) if name])
    if problem["task"] == "classification":
        rows[target] = as_labels(rows[target])
    return with_date_parts(rows)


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

    rows = with_date_parts(rows[[c for c in rows if c in (problem["target"], *problem["kinds"])]])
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

"""What is to be predicted, and whether that is a regression or a classification."""

from typing import Any, TypedDict

import pandas as pd

from scalelab.kit import BadInputError, kind_of, quote, suggest

TASKS = ("regression", "classification")
MIN_ROWS = 20
MAX_CLASSES = 1000


class Split(TypedDict):
    kind: str  # random, time or group
    column: str | None  # for time, None is the file's order


class Problem(TypedDict):
    target: str
    task: str
    holdout_by: str | None
    kinds: dict[str, str]  # the columns to learn from: number, date or text
    counters: list[str]  # those that only count the rows
    split: Split
    why: str  # empty until the split is settled
    is_split_found: bool
    notes: list[str]


def choose_task(target: "pd.Series[Any]", asked: str | None) -> tuple[str, str]:
    """The task and the reason for it."""
    name, kind, distinct = quote(target.name), kind_of(target), target.nunique()
    if asked is not None and asked not in TASKS:
        raise BadInputError(f"There is no task {quote(asked)}. {suggest(str(asked), TASKS)}")
    if distinct == 1:
        raise BadInputError(
            f"The target {name} has only one value, {quote(target.iloc[0])}, so there is "
            "nothing to learn."
        )
    if kind == "date":
        raise BadInputError(f"The target {name} holds dates; it must hold numbers or classes.")
    task = asked or ("regression" if kind == "number" and distinct > 2 else "classification")
    if task == "regression" and kind != "number":
        raise BadInputError(
            f"A regression needs numbers, and the target {name} holds text such as "
            f"{quote(target.iloc[0])}. Change task, or give the column a type in read.types."
        )
    if task == "classification" and distinct > min(MAX_CLASSES, len(target) / 2):
        raise BadInputError(
            f"The target {name} has {distinct:,} different values in {len(target):,} rows: too "
            f"many for classes, which may be {MAX_CLASSES:,} at most and half as many as the rows."
        )
    if asked:
        return task, "as set"
    values = "numbers" if kind == "number" else "labels"
    return task, f"as {name} has {distinct:,} different {values}; `task:` in dataset.yml changes it"

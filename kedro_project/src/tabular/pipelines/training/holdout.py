"""Which rows are held out, so that the score is one that new rows will bear out."""

import pandas as pd

from scalelab.kit import quote
from tabular.model import splits
from tabular.model.dependence import flatteries
from tabular.model.options import whole_number
from tabular.model.problem import Problem

# Any category that matters costs something when it is new.
_WORTH_A_WARNING = 0.25


def choose_split(features: pd.DataFrame, stated: Problem) -> Problem:
    """Unless `dataset.yml` says, the strictest split that scores much lower than a random one."""
    if stated["why"]:
        return stated
    found = flatteries(features, stated)
    if not (chosen := next((each for each in found if not each.may_be_category), None)):
        notes = [
            f"Warning: the score is much lower on values of {quote(each.split['column'])} that the "
            "model has not seen. If new rows will have new ones, put it under holdout_groups."
            for each in found[:1]
            if each.loss > _WORTH_A_WARNING
        ]
        why = "no groups or order were found that would flatter that"
        return stated | {"why": why, "notes": [*stated["notes"], *notes]}
    column, is_time = chosen.split["column"], chosen.split["kind"] == "time"
    return stated | {
        "split": chosen.split,
        "is_split_found": True,
        "why": f"rows {'that are close in time' if is_time else 'of one group'} are alike, so "
        "random ones would flatter the score",
        "holdout_by": column if is_time else None,
        "kinds": {
            n: k for n, k in stated["kinds"].items() if not (chosen.is_label and n == column)
        },
    }


def hold_out(
    features: pd.DataFrame, problem: Problem, fraction: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    seed = whole_number("seed", seed, least=0)
    held = splits.held_out(features, problem, problem["split"], fraction, seed)
    rows = features.drop(columns=problem["counters"])
    return rows[~held], rows[held]

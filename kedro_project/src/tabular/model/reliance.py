"""Which columns a model relies on: how far its score falls when one is shuffled among the rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabular.model.preprocessing import Encoded
from tabular.model.scores import plain_score

if TYPE_CHECKING:
    from tabular.model.predictor import Model

MOST_COLUMNS = 300
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 8000, 100, 1000


def reliance(model: "Model", rows: pd.DataFrame) -> list[dict[str, Any]]:
    """The greatest first. Few rows are shuffled several times over."""
    if len(model.kinds) > MOST_COLUMNS:
        return []
    random = np.random.default_rng(0)
    count = int(np.clip(_CELLS // len(model.kinds), _FEWEST_ROWS, _MOST_ROWS))
    rows = rows.iloc[random.permutation(len(rows))[:count]]
    rounds = max(1, count // len(rows))
    own = np.tile(np.arange(len(rows)), rounds)
    others = np.concatenate([random.permutation(len(rows)) for _ in range(rounds)])
    encoded, actual = model.encode(rows), rows[model.target.name].iloc[own]

    def score(column: str | None) -> float:
        parts = []
        for part, names in zip(encoded, model.preprocessing.layout, strict=True):
            is_its = np.array([_source(name, model) == column for name in names], bool)
            parts.append(np.where(is_its, part[others], part[own]))
        return plain_score(actual, model.answers(Encoded(*parts), actual.index))

    whole = score(None)
    losses = [{"column": name, "loss": round(whole - score(name), 4)} for name in model.kinds]
    return sorted(losses, key=lambda each: -float(str(each["loss"])))


def _source(feature: str, model: "Model") -> str:
    """The part of a date, or a text's score, is named after its column."""
    return feature if feature in model.kinds else feature.rpartition(" (")[0]

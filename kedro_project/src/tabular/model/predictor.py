"""A trained model with all that it needs to predict from rows as they stand in the table."""

import io
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from scalelab.kit import BadInputError, find_column, kind_of, quote
from tabular.model.categories import as_in_training
from tabular.model.features import as_labels, as_numbers, with_date_parts
from tabular.model.fitting import fit, repeatable
from tabular.model.network import Ensemble
from tabular.model.options import TrainingOptions
from tabular.model.preprocessing import Preprocessing
from tabular.model.problem import Problem

FORMAT = 1
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Target:
    name: str
    classes: list[str]  # empty for a regression
    mean: float = 0.0
    spread: float = 1.0


class Model:
    def __init__(
        self,
        kinds: dict[str, str],
        target: Target,
        preprocessing: Preprocessing,
        options: TrainingOptions,
    ) -> None:
        self.kinds = kinds
        self.target = target
        self.preprocessing = preprocessing
        self.options = options
        self.network = Ensemble(preprocessing, len(target.classes) or 1, options)
        self.history: list[float] = []

    @classmethod
    def fit(cls, rows: pd.DataFrame, problem: Problem, options: TrainingOptions, seed: int) -> Self:
        name = problem["target"]
        if problem["task"] == "classification":
            answers, classes = pd.factorize(rows[name], sort=True)
            target = Target(name, list(classes))
        else:
            numbers = as_numbers(rows[name])
            target = Target(name, [], float(numbers.mean()), float(numbers.std()) or 1.0)
            answers = ((numbers - target.mean) / target.spread).astype("float32")
        preprocessing = Preprocessing.fit(rows.drop(columns=name), list(problem["kinds"]))
        used = {*preprocessing.scales, *preprocessing.categories}
        kinds = {column: kind for column, kind in problem["kinds"].items() if column in used}
        inputs = [torch.from_numpy(part) for part in preprocessing.encode(rows)]
        with repeatable(seed):
            model = cls(kinds, target, preprocessing, options)
            model.history = fit(model.network, inputs, torch.from_numpy(answers), options)
        return model

    def predict(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """A number or a class for each row. Columns that the model does not use are ignored."""
        if self.target.classes:
            labels = self.probabilities(rows).idxmax(axis=1).rename(self.target.name)
            are_numbers = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", c) for c in self.target.classes)
            return labels.astype("int64") if are_numbers else labels
        numbers = self._outputs(rows)[:, 0].astype("float64") * self.target.spread
        return pd.Series(numbers + self.target.mean, rows.index, name=self.target.name)

    def probabilities(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A column for each class."""
        if not self.target.classes:
            raise BadInputError("A regression has no class probabilities.")
        return pd.DataFrame(self._outputs(rows), rows.index, self.target.classes)

    def _outputs(self, rows: pd.DataFrame) -> np.ndarray:
        typed = pd.DataFrame({name: _typed(rows, name, kind) for name, kind in self.kinds.items()})
        for name in self.kinds.keys() & self.preprocessing.categories.keys():
            typed[name] = as_in_training(typed[name], self.preprocessing.categories[name])
        inputs = self.preprocessing.encode(with_date_parts(typed))
        means = np.empty((len(rows), len(self.target.classes) or 1), "float32")
        self.network.eval()
        with repeatable(), torch.no_grad():
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                batch = slice(start, start + _ROWS_AT_ONCE)
                parts = (torch.from_numpy(part[batch]) for part in inputs)
                outputs = self.network(
                    *(part.expand(self.network.members, -1, -1) for part in parts)
                )
                means[batch] = (
                    (outputs.softmax(2) if self.target.classes else outputs).mean(0).numpy()
                )
        return means

    def save(self, path: Path | str) -> None:
        description = {
            "format": FORMAT,
            "kinds": self.kinds,
            "target": asdict(self.target),
            "preprocessing": asdict(self.preprocessing),
            "options": asdict(self.options),
            "history": self.history,
        }
        # Given a path, torch would write the file's name into it.
        content = io.BytesIO()
        weights = dict(self.network.state_dict())
        torch.save({"description": json.dumps(description), "weights": weights}, content)
        Path(path).write_bytes(content.getvalue())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """The file holds only tensors and JSON, and no code in it is run."""
        saved = torch.load(path, weights_only=True)
        description = json.loads(saved["description"])
        if description["format"] > FORMAT:
            raise BadInputError(f"{path} was saved by a newer version of this project.")
        with repeatable():
            model = cls(
                description["kinds"],
                Target(**description["target"]),
                Preprocessing(**description["preprocessing"]),
                TrainingOptions(**description["options"]),
            )
        model.network.load_state_dict(saved["weights"])
        model.history = description["history"]
        return model


def _typed(rows: pd.DataFrame, name: str, kind: str) -> "pd.Series[Any]":
    values = rows[find_column(name, rows.columns, "To predict")]
    if kind == "text":
        return as_labels(values)
    try:
        if kind == "number":
            return pd.to_numeric(values)
        return values if kind_of(values) == "date" else pd.to_datetime(values, format="ISO8601")
    except ValueError as error:
        raise BadInputError(
            f"{quote(name)} must hold {kind}s. read_table(path, types=model.kinds) reads them."
        ) from error

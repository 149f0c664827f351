"""A trained model with all that it needs to predict from rows as they stand in the table."""

import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from scalelab.kit import BadInputError, Conventions, Table, listing
from tabular.model.categories import as_in_training
from tabular.model.features import as_labels, as_numbers, with_date_parts
from tabular.model.fitting import fit, repeatable
from tabular.model.network import Ensemble
from tabular.model.options import TrainingOptions
from tabular.model.preprocessing import Encoded, Preprocessing
from tabular.model.problem import Problem
from tabular.model.target import Target
from tabular.model.text import TextModel, fit_texts, with_scored_texts

# Format 1 has neither the conventions nor the shares of the classes. Only one with texts is of 3.
FORMAT = 3
_ROWS_AT_ONCE = 1024

Rows = pd.DataFrame | Table | Path | str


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
        self.texts: dict[str, TextModel] = {}
        self.conventions: Conventions | None = None  # how the training table was written

    @classmethod
    def fit(
        cls,
        rows: pd.DataFrame,
        problem: Problem,
        options: TrainingOptions,
        seed: int,
        left_out: Sequence[str] = (),
    ) -> Self:
        """`left_out` names parts of dates."""
        name = problem["target"]
        if problem["task"] == "classification":
            answers, classes = pd.factorize(rows[name], sort=True)
            target = Target(name, list(classes))
        else:
            numbers = as_numbers(rows[name])
            target = Target(name, [], float(numbers.mean()), float(numbers.std()) or 1.0)
            answers = ((numbers - target.mean) / target.spread).astype("float32")
        texts, features = fit_texts(rows.drop(columns=[name, *left_out]), rows[name])
        preprocessing = Preprocessing.fit(features, list(problem["kinds"]))
        preprocessing.notes.extend([f"Learnt from the words in {listing(texts)}."] if texts else [])
        used = {*preprocessing.scales, *preprocessing.categories, *left_out, *texts}
        kinds = {column: kind for column, kind in problem["kinds"].items() if column in used}
        inputs = [torch.from_numpy(part) for part in preprocessing.encode(features)]
        with repeatable(seed):
            model = cls(kinds, target, preprocessing, options)
            model.texts = texts
            model.history = fit(model.network, inputs, torch.from_numpy(answers), options)
        return model

    def predict(self, rows: Rows) -> "pd.Series[Any]":
        """A number or a class for each row of a file, a DataFrame or a `Table` of typed rows.

        Columns that the model does not use are ignored.
        """
        typed = self._typed(rows)
        answers = self.answers(self.encode(typed), typed.index)
        return self.target.in_own_type(answers) if self.target.classes else answers

    def probabilities(self, rows: Rows) -> pd.DataFrame:
        """A column for each class."""
        if not self.target.classes:
            raise BadInputError("A regression has no class probabilities.")
        typed = self._typed(rows)
        return self.chances(self.encode(typed), typed.index)

    def encode(self, typed: pd.DataFrame) -> Encoded:
        features = with_date_parts(typed[list(self.kinds)])
        return self.preprocessing.encode(with_scored_texts(features, self.texts))

    def answers(self, inputs: Encoded, index: "pd.Index[Any]") -> "pd.Series[Any]":
        """Classes as text."""
        if self.target.classes:
            return self.target.choose(self.chances(inputs, index))
        numbers = self._outputs(inputs)[:, 0].astype("float64") * self.target.spread
        return pd.Series(numbers + self.target.mean, index, name=self.target.name)

    def chances(self, inputs: Encoded, index: "pd.Index[Any]") -> pd.DataFrame:
        return pd.DataFrame(self._outputs(inputs), index, self.target.classes)

    def _typed(self, rows: Rows) -> pd.DataFrame:
        conventions = self.conventions or Conventions()
        if isinstance(rows, pd.DataFrame):
            table = conventions.read_frame(rows, self.kinds)
        elif isinstance(rows, Table):
            table = rows
        else:
            _, table = conventions.read_file(Path(rows), self.kinds)
        typed = table.frame[list(self.kinds)]
        for name, known in self.preprocessing.categories.items():
            if name in self.kinds:
                by_pandas = isinstance(rows, pd.DataFrame)
                typed[name] = as_in_training(as_labels(typed[name]), known, by_pandas)
        for surprise in self.preprocessing.surprises(typed.select_dtypes("number")):
            warnings.warn(surprise, stacklevel=3)
        return typed

    def _outputs(self, inputs: Encoded) -> np.ndarray:
        means = np.empty((len(inputs.values), len(self.target.classes) or 1), "float32")
        self.network.eval()
        with repeatable(), torch.no_grad():
            for start in range(0, len(means), _ROWS_AT_ONCE):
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
        description: dict[str, Any] = {
            "format": FORMAT if self.texts else 2,
            "kinds": self.kinds,
            "target": asdict(self.target),
            "preprocessing": asdict(self.preprocessing),
            "options": asdict(self.options),
            "history": self.history,
        }
        if self.texts:
            description["texts"] = self.texts
        if self.conventions:
            description["conventions"] = self.conventions.to_json()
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
        model.history, model.texts = description["history"], description.get("texts", {})
        if "conventions" in description:
            model.conventions = Conventions.from_json(description["conventions"])
        return model

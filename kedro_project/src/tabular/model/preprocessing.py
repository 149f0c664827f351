"""Columns to arrays, by figures taken from the training rows alone. It is stored as JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import pandas as pd

from scalelab.kit import BadInputError, count, kind_of, listing, quote
from tabular.model.features import as_numbers

MAX_CATEGORIES = 100
_QUANTILES = 64
_REACH = 6  # standard deviations: how far a value may lie out, if no training row lay further


class ColumnScaler(TypedDict):
    mean: float
    spread: float
    quantiles: list[float]
    has_gaps: bool


class Encoded(NamedTuple):
    values: np.ndarray  # standardised numbers, then a flag for each column that had gaps
    ranks: np.ndarray  # each number's place among the training rows, from 0 to 1
    codes: np.ndarray  # each category's place in one list of all columns' categories


@dataclass(frozen=True)
class Preprocessing:
    scales: dict[str, ColumnScaler]
    categories: dict[str, list[str]]
    notes: list[str]

    @classmethod
    def fit(cls, features: pd.DataFrame, source_columns: list[str]) -> Self:
        scales, categories, constant, unique = {}, {}, [], []
        for name in features.columns:
            values = features[name]
            if values.nunique(dropna=False) == 1:
                constant.append(name)
            elif kind_of(values) != "text":
                scales[name] = _fit_scale(as_numbers(values))
            elif common := _common_categories(values):
                categories[name] = common
            else:
                unique.append(name)
        reasons = {
            "the same in every training row": [name for name in constant if name in source_columns],
            "text that hardly repeats, like a name or a key": unique,
        }
        notes = [
            f"Left {listing(names)} out of the model: {reason}."
            for reason, names in reasons.items()
            if names
        ]
        if not scales and not categories:
            raise BadInputError(" ".join(["No column is left to predict from.", *notes]))
        return cls(scales, categories, notes)

    @property
    def value_count(self) -> int:
        return sum(1 + scale["has_gaps"] for scale in self.scales.values())

    @property
    def code_count(self) -> int:
        return sum(1 + len(known) for known in self.categories.values())

    @property
    def layout(self) -> tuple[list[str], list[str], list[str]]:
        """The feature behind each column of an `Encoded`."""
        gaps = [name for name, scale in self.scales.items() if scale["has_gaps"]]
        return [*self.scales, *gaps], [*self.scales], [*self.categories]

    def surprises(self, numbers: pd.DataFrame) -> list[str]:
        """What training has not prepared the model for, and `encode` quietly puts right."""
        said = []
        for name in (each for each in numbers.columns if each in self.scales):
            scale, values = self.scales[name], as_numbers(numbers[name])
            low, high = scale["quantiles"][0], scale["quantiles"][-1]
            if not scale["has_gaps"] and (gaps := int(np.isnan(values).sum())):
                said.append(
                    f"{quote(name)} has {count(gaps, 'gap')}, and training had none. The model "
                    "takes its median there."
                )
            if far := int((np.abs(values - scale["mean"]) > _reach(scale) * scale["spread"]).sum()):
                said.append(
                    f"{quote(name)} has {count(far, 'value')} far outside training's {low:g} to "
                    f"{high:g}. Check its unit and its decimal mark."
                )
        return said

    def encode(self, features: pd.DataFrame) -> Encoded:
        values, gaps, ranks, codes = [], [], [], []
        for name, scale in self.scales.items():
            numbers = as_numbers(features[name])
            missing = np.isnan(numbers)
            numbers = np.where(missing, np.median(scale["quantiles"]), numbers)
            standard = (numbers - scale["mean"]) / scale["spread"]
            values.append(standard.clip(-_reach(scale), _reach(scale)).astype("float32"))
            ranks.append(_rank(numbers, scale["quantiles"]).astype("float32"))
            gaps += [missing] if scale["has_gaps"] else []
        first_code = 0
        for name, known in self.categories.items():
            # Rare, new and missing categories share the column's first code.
            codes.append(first_code + 1 + pd.Index(known).get_indexer(pd.Index(features[name])))
            first_code += 1 + len(known)

        def matrix(columns: list[Any], dtype: str) -> np.ndarray:
            if not columns:
                return np.empty((len(features), 0), dtype)
            return np.stack(columns, axis=1, dtype=dtype)

        return Encoded(
            matrix(values + gaps, "float32"), matrix(ranks, "float32"), matrix(codes, "int32")
        )


def _fit_scale(numbers: np.ndarray) -> ColumnScaler:
    known = numbers[~np.isnan(numbers)]
    return ColumnScaler(
        mean=float(known.mean()),
        spread=float(known.std()) or 1.0,
        quantiles=np.quantile(known, np.linspace(0, 1, _QUANTILES + 1)).tolist(),
        has_gaps=len(known) < len(numbers),
    )


def _reach(scale: ColumnScaler) -> float:
    seen = np.abs(np.subtract(scale["quantiles"], scale["mean"])).max() / scale["spread"]
    return float(max(seen, _REACH))


def _rank(numbers: np.ndarray, quantiles: list[float]) -> np.ndarray:
    knots, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
    return np.asarray(np.interp(numbers, knots, (first + (ties - 1) / 2) / _QUANTILES))


def _common_categories(values: "pd.Series[str]") -> list[str]:
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts > 1].head(MAX_CATEGORIES)
    return [str(label) for label in common.index] if common.sum() >= counts.sum() / 20 else []

"""How far a held-out score could be off, and the halves of the rows that a sweep uses."""

from typing import Any

import numpy as np
import pandas as pd

from tabular.model.features import as_numbers

_RESAMPLES, _MOST_UNITS, _Z = 1000, 2000, 1.96


def interval(
    actual: "pd.Series[Any]", predicted: "pd.Series[Any]", units: np.ndarray, is_regression: bool
) -> tuple[float, float]:
    """Of 95%, by resampling the `units`, whose rows err together."""
    codes = pd.factorize(units)[0] % _MOST_UNITS
    count = codes.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)

    def totals(values: np.ndarray) -> np.ndarray:
        return np.asarray(draws @ np.bincount(codes, values))

    rows = totals(np.ones(len(codes)))
    if not is_regression:
        right = (actual.to_numpy() == predicted.to_numpy()).astype(float)
        share, variance = right.mean(), (totals(right) / rows).var()
        worth = share * (1 - share) / variance if variance > 1e-12 else count
        return _wilson(share, min(len(codes), worth))
    truth = as_numbers(actual)
    errors, centred = truth - as_numbers(predicted), truth - truth.mean()
    spread = totals(centred**2) - totals(centred) ** 2 / rows
    scores = 1 - totals(errors**2)[spread > 0] / spread[spread > 0]
    low, high = np.quantile(scores, [0.025, 0.975]) if len(scores) else (0, 0)
    return float(low), float(high)


def is_for_choosing(units: np.ndarray, is_in_time: bool) -> np.ndarray:
    """Half of the units. Each is always in the same half, whichever others a seed holds out."""
    if is_in_time:
        return np.asarray(units <= np.median(np.unique(units)))
    return np.asarray(pd.util.hash_array(units) % 2 == 0)


def _wilson(share: float, rows: float) -> tuple[float, float]:
    """Unlike resampling, it allows for errors where none was seen."""
    centre, scale = share + _Z**2 / (2 * rows), 1 + _Z**2 / rows
    reach = _Z * np.sqrt(share * (1 - share) / rows + _Z**2 / (4 * rows**2))
    return max(0.0, float((centre - reach) / scale)), min(1.0, float((centre + reach) / scale))

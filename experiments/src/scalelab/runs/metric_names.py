"""What a metric's name says: which way is better, and whether it is the one to lead with."""

import re
from collections.abc import Mapping
from typing import Any, Literal

Goal = Literal["max", "min"]

OWN_METRICS = "own_metrics"
"""Among a run's metrics, the names of those that came from other outputs than `metrics.json`."""

_LOWER = {
    *("loss", "logloss", "error", "err", "mae", "mape", "mse", "rmse", "rmsle", "smape", "brier"),
    *("perplexity", "ppl", "nll", "wer", "cer", "fid"),
}
_HIGHER = {
    *("score", "accuracy", "acc", "auc", "auroc", "f1", "r2", "precision", "recall", "reward"),
    *("bleu", "rouge", "iou", "dice", "ndcg", "map", "mcc"),
}
_HELD_OUT = {"val", "valid", "validation", "dev", "holdout", "eval"}


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z][a-z0-9]*", name.lower()))


def goal_of(name: str) -> Goal | None:
    words = _words(name)
    if words & _LOWER:
        return "max" if "neg" in words else "min"
    return "max" if words & _HIGHER else None


def main_metric(known: list[str]) -> str | None:
    """A score on training rows says least, and one on test rows should not be used to choose."""

    def unfitness(key: str) -> tuple[bool, ...]:
        words = _words(key)
        return key != "score", not goal_of(key), "train" in words, not words & _HELD_OUT

    return min(
        (key for key in known if key not in ("rows", "columns")), key=unfitness, default=None
    )


def score_name(metrics: Mapping[str, Any]) -> str:
    """What their `score` is, such as `accuracy`, as a filter spells it. Or nothing."""
    name = re.sub(r"\W+", "_", given) if isinstance(given := metrics.get("metric"), str) else ""
    return "" if name in metrics else name


def own_metrics(metrics: Mapping[str, Any]) -> list[str]:
    return _texts(metrics, OWN_METRICS)


def warnings_in(metrics: Mapping[str, Any]) -> list[str]:
    """They go wherever the score does."""
    return [note for note in _texts(metrics, "notes") if note.startswith("Warning: ")]


def _texts(metrics: Mapping[str, Any], key: str) -> list[str]:
    """A project writes its own metrics, so any key may be absent or of another type."""
    return [*map(str, found)] if isinstance(found := metrics.get(key), list) else []

"""The model's figures on the held-out rows, and what they must be read beside."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from scalelab.kit import count, formulas_as_text, quote, score_text
from tabular.model import splits, uncertainty
from tabular.model.problem import Problem
from tabular.model.reliance import MOST_COLUMNS, reliance
from tabular.model.scores import balancing, plain_score, score_classes, score_numbers
from tabular.pipelines.training.holdout import hold_out
from tabular.pipelines.training.nodes import train

if TYPE_CHECKING:
    from tabular.model.predictor import Model
else:
    Model = Any

_LEAST_RELIANCE, _MOST_NAMED, _OF_LATE = 0.01, 3, 0.02


def score_at_random(
    features: pd.DataFrame,
    stated: Problem,
    problem: Problem,
    fraction: float,
    training: dict[str, Any],
    seed: int,
) -> dict[str, float]:
    """Where a stricter split was found, what the same model would have claimed without it."""
    if not problem["is_split_found"]:
        return {}
    train_rows, rows = hold_out(features, stated, fraction, seed)
    model = train(train_rows, stated, training, seed)
    return {
        "random_score": plain_score(
            rows[stated["target"]], model.answers(model.encode(rows), rows.index)
        )
    }


def evaluate(
    model: Model,
    train_rows: pd.DataFrame,
    holdout_rows: pd.DataFrame,
    problem: Problem,
    features: pd.DataFrame,
    reference: dict[str, Any] | None = None,
    pitfalls: list[str] | None = None,
    at_random: dict[str, float] | None = None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    target, split = problem["target"], problem["split"]
    actual, encoded = holdout_rows[target], model.encode(holdout_rows)
    predicted, is_regression = model.answers(encoded, actual.index), not model.target.classes
    score = score_numbers if is_regression else score_classes
    scored = (
        score(actual, predicted, known) for known in _for_baselines(features, train_rows, problem)
    )
    figures, details = max(scored, key=lambda each: each[0]["baseline"])
    units = splits.units(features, problem, actual.index)
    low, high = uncertainty.interval(actual, predicted, units, is_regression)
    figures |= {"score_low": low, "score_high": high, **(at_random or {})}
    is_choosing = uncertainty.is_for_choosing(units, split["kind"] == "time")
    halves = {"validation": is_choosing, "test": ~is_choosing}
    for name, rows in halves.items() if min(map(sum, halves.values())) > 1 else ():
        own = score(actual[rows], predicted[rows], train_rows[target])[0]
        figures[name] = {key: own[key] for key in own if key != "metric" and "baseline" not in key}
    figures["reliance"] = reliance(model, holdout_rows)

    advice = (
        []
        if is_regression
        else balancing(model.target, model.chances(encoded, actual.index), actual)
    )
    predictions = pd.DataFrame({"row": actual.index + 1, "actual": actual, "predicted": predicted})
    reference = reference or {"figures": {}, "notes": []}
    return formulas_as_text(predictions), {
        "figures": {
            "target": target,
            "task": problem["task"],
            "split": split["kind"],
            "split_by": split["column"],
            "train_rows": len(train_rows),
            "holdout_rows": len(holdout_rows),
            **figures,
            **reference["figures"],
        },
        "notes": [
            *(*problem["notes"], *model.preprocessing.notes),
            _on_the_split(problem, len(train_rows), len(actual), figures),
            *(*_on_reliance(figures["reliance"]), *reference["notes"], *advice),
            *(*(pitfalls or []), *_on_skill(figures, actual)),
        ],
        "history": model.history,
        **details,
    }


def _for_baselines(
    features: pd.DataFrame, train_rows: pd.DataFrame, problem: Problem
) -> list["pd.Series[Any]"]:
    """In a series, to say that all stays as it has been of late takes no skill either."""
    known = train_rows[problem["target"]]
    if problem["split"]["kind"] != "time":
        return [known]
    when = pd.Series(splits.times(features, problem, problem["split"]), features.index)[known.index]
    return [known, known[when >= when.quantile(1 - _OF_LATE)]]


def _on_the_split(problem: Problem, trained: int, held: int, figures: dict[str, Any]) -> str:
    split = splits.describe(problem["split"])
    line = f"Trained on {count(trained, 'row')}; held out {held:,}, {split}"
    if "random_score" not in figures:
        return f"{line}: {problem['why']}." if problem["why"] else f"{line}."
    at_random = score_text(figures, "random_score")
    return f"{line}: {problem['why']}, with {at_random}. `holdout: random` asks for those."


def _on_reliance(losses: list[dict[str, Any]]) -> list[str]:
    if not losses:
        return [f"Which columns the model relies on is not measured past {MOST_COLUMNS} of them."]
    most = [each for each in losses[:_MOST_NAMED] if each["loss"] >= _LEAST_RELIANCE]
    named = ", ".join(f"{quote(each['column'])} by {each['loss']:.2f}" for each in most)
    return [f"Shuffling a column lowers the score: {named}."] if most else []


def _on_skill(figures: dict[str, Any], actual: "pd.Series[Any]") -> list[str]:
    best_answer = 0 if figures["metric"] == "r2" else actual.value_counts(normalize=True).max()
    if figures["score_low"] > best_answer:
        return []
    return ["Warning: the score is not clearly better than always giving the same answer."]

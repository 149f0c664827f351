"""Mean and spread over seeds, the best setting, and whether its lead is within the noise."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from scalelab.errors import BadInputError
from scalelab.runs.kinds.pipeline import metric_name
from scalelab.runs.metric_names import Goal, goal_of, main_metric
from scalelab.runs.params import flatten, format_params
from scalelab.runs.store import Record
from scalelab.runs.sweep import Ranking, Setting, Summary
from scalelab.sweeps.noise import margin
from scalelab.tables.wording import suggest

_SEED = re.compile(r"(.*[._-])?(seed|random_state)")


@dataclass(frozen=True)
class Criterion:
    """What the user chose. Whatever is None follows from the names."""

    metric: str | None = None
    goal: Goal | None = None


def numbers_of(trial: Record) -> dict[str, float]:
    figures = flatten(trial["metrics"]).items()
    return {k: v for k, v in figures if type(v) in (int, float) and math.isfinite(v)}


class MetricCheck:
    """Stops a sweep once each dataset has had a trial, if none had the metric asked for."""

    def __init__(self, criterion: Criterion, datasets: Iterable[str]) -> None:
        self._asked, self._waiting, self._known = criterion.metric, set(datasets), set[str]()

    def see(self, dataset: str, metrics: Record) -> None:
        self._known.update(flatten(metrics))
        self._waiting.discard(dataset)
        if self._asked and self._asked not in self._known and not self._waiting:
            hint = suggest(self._asked, sorted(self._known))
            raise BadInputError(f"The first trial has no metric {self._asked!r}. {hint}".strip())


def summarise(trials: Sequence[Record], keys: Iterable[str], criterion: Criterion) -> Summary:
    known = list(dict.fromkeys(key for trial in trials for key in numbers_of(trial)))
    metric = criterion.metric if criterion.metric in known else main_metric(known)
    is_chosen = criterion.metric in (None, metric)
    described: Record = next((trial["metrics"] for trial in trials if trial["metrics"]), {})
    name = f"{metric} {described.get('metric', '')}" if metric == "score" else str(metric)
    goal = (criterion.goal if is_chosen else None) or goal_of(name)
    seed_keys = [key for key in keys if _SEED.fullmatch(key.lower())]
    by_dataset = defaultdict(list)
    for trial in trials:
        by_dataset[trial["dataset"]].append(trial)
    rankings = [
        _rank(dataset, own, str(metric), -1 if goal == "min" else 1, seed_keys)
        for dataset, own in by_dataset.items()
    ]
    return Summary(metric, goal or "max", goal is None, seed_keys, rankings)


def _rank(dataset: str, trials: list[Record], metric: str, sign: int, seeds: list[str]) -> Ranking:
    settings: dict[str, Setting] = {}
    by_seed: defaultdict[str, dict[str, float]] = defaultdict(dict)
    numbers = (numbers_of(trial) for trial in trials if metric in numbers_of(trial))
    has_halves = all({f"validation.{metric}", f"test.{metric}"} <= each.keys() for each in numbers)
    chosen_by, tested = (
        f"validation.{metric}" if has_halves else metric,
        defaultdict[str, list[float]](list),
    )
    for trial in trials:
        params = {key: value for key, value in trial["params"].items() if key not in seeds}
        setting = settings.setdefault(name := format_params(params), Setting(params, [], [], 0))
        score = None if trial["status"] == "failed" else numbers_of(trial).get(chosen_by)
        if score is None:
            setting.missing += 1
            continue
        setting.scores.append(score)
        tested[name] += [numbers_of(trial)[f"test.{metric}"]] if has_halves else []
        setting.trials.append(trial["trial"])
        by_seed[name][repr([trial["params"][key] for key in seeds])] = sign * score
    for name, setting in settings.items():
        setting.tested = fmean(tested[name]) if tested[name] else None
        setting.mean = fmean(setting.scores) if setting.scores else None
        setting.spread = stdev(setting.scores) if len(setting.scores) > 1 else None
    # A setting that failed on some seeds may owe its mean to that, so it cannot be the best.
    order = sorted(settings, key=lambda name: _standing(settings[name], sign))
    described: dict[str, Any] = next((t["metrics"] for t in trials if t["metrics"]), {})
    label = metric_name(described) if metric == "score" else metric
    ranking = Ranking(dataset, label, [settings[name] for name in order])
    _judge(ranking, [by_seed[name] for name in order])
    return ranking


def _standing(setting: Setting, sign: int) -> tuple[int, float]:
    return setting.missing, -sign * (setting.mean or 0)


def _judge(ranking: Ranking, scores: list[dict[str, float]]) -> None:
    """Seed by seed, since a seed that is lucky for one setting is often lucky for all."""
    best, *others = scores
    rivals = [(s, own) for s, own in zip(ranking.settings[1:], others, strict=True) if own]
    if not rivals:
        ranking.verdict = "only_setting" if best else None
        return
    for place, (setting, own) in enumerate(rivals):
        differences = [best[seed] - own[seed] for seed in best if seed in own]
        lead = fmean(differences) if differences else None
        noise = margin(differences) if len(differences) > 1 else None
        setting.is_close = lead is None or noise is None or lead <= noise
        if place == 0:
            ranking.lead, ranking.margin = lead, noise
    if len(best) == 1:
        ranking.verdict = "one_seed"
    elif not any(setting.spread for setting in ranking.settings):
        ranking.verdict = "no_spread"
    else:
        ranking.verdict = "within_noise" if any(s.is_close for s, _ in rivals) else "clear"

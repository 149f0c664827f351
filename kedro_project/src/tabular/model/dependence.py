"""Whether random held-out rows would flatter the score, because rows come in groups or in time.

A small forest is scored on the same rows twice: with their neighbours to learn from, and without.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scalelab.kit import kind_of
from tabular.model import splits
from tabular.model.features import as_numbers
from tabular.model.problem import Problem, Split
from tabular.model.repeats import is_in_blocks
from tabular.model.text import fit_texts, free_texts, with_scored_texts
from tabular.model.trees import with_calendar

_MOST_ROWS, _FOLDS, _TREES, _STRETCHES, _LATEST = 3000, 4, 16, 10, 0.2
_MOST_CLASSES, _MOST_TRIED = 30, 3
# A stricter split counts if it adds this share of the error of always giving the same answer.
# Or the second share, if that triples the error.
_MUCH_WORSE, _TRIPLED, _STANDARD_ERRORS = 0.05, 0.01, 2
# Up to a dozen values are a category, which new rows will share.
_FEWEST_GROUPS = 13
# No measurement tells a few patients with many visits from a few shops with many sales.
_NAMES_A_PERSON = re.compile(
    r"(?i)(patient|subj(ect)?|speaker|participant|person|user)[ _#.]*(id|no)?"
)
_NAMES_A_TIME = re.compile(r"(?i)time|date|day|week|month|year|period|trend|epoch|^ts?$")
_NAMES_A_KEY = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")


class Flattery(NamedTuple):
    split: Split
    loss: float
    """What the stricter split adds to the error."""
    is_label: bool = False
    """Whether its column only names the groups."""
    may_be_category: bool = False


def flatteries(features: pd.DataFrame, problem: Problem) -> list[Flattery]:
    """The stricter splits that score much lower, the lowest first. The file's order may only
    mirror a column, which says more, so it counts for half."""
    found = []
    for tried in (*_groupings(features, problem), *_orders(features, problem)):
        if loss := _added_error(features, problem, tried):
            found.append(tried._replace(loss=loss))
    return sorted(found, key=lambda each: -each.loss / (1 if each.split["column"] else 2))


def _groupings(features: pd.DataFrame, problem: Problem) -> list[Flattery]:
    """The few columns among whose equal values the targets are most alike."""
    rows, likeness = features.sample(frac=1, random_state=0), {}
    for name, kind in problem["kinds"].items():
        count, is_person = rows[name].nunique(), bool(_NAMES_A_PERSON.fullmatch(name))
        if kind == "date" or not (_FOLDS if is_person else _FEWEST_GROUPS) <= count < 0.9 * len(
            rows
        ):
            continue
        values = features[name]
        is_numbering = kind == "number" and values.min() in (0, 1) and is_in_blocks(values)
        is_label = kind == "text" or is_person or is_numbering or bool(_NAMES_A_KEY.search(name))
        within, between = _unlikeness(rows[[name, problem["target"]]].dropna(), problem, is_label)
        if len(within) and _is_above(between.mean() - within, np.arange(len(within)), 0):
            may_be_category = count**2 < len(rows) and not is_person
            tried = Flattery(Split(kind="group", column=name), 0, is_label, may_be_category)
            likeness[name] = (between.mean() - within.mean()) * len(within), tried
    best = sorted(likeness.values(), key=lambda pair: -pair[0])
    return [tried for _, tried in best[:_MOST_TRIED]]


def _unlikeness(
    pairs: pd.DataFrame, problem: Problem, is_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Of the targets of two rows with one value, and of two with other values. For a measurement
    those are neighbouring values, since it is meant to say something of the target."""
    keys, targets = pairs.iloc[:, 0], _comparable(pairs.iloc[:, 1], problem)
    order = np.argsort(pd.factorize(keys, sort=not is_label)[0], kind="stable")
    is_same = keys.iloc[order[1:]].to_numpy() == keys.iloc[order[:-1]].to_numpy()
    steps = _distances(targets[order], problem)
    return steps[is_same], _distances(targets, problem) if is_label else steps[~is_same]


def _orders(features: pd.DataFrame, problem: Problem) -> Iterator[Flattery]:
    """The dates, years and counters, and the file's own order, along which targets are alike."""
    is_by_size = any(_is_sorted_measurement(features[name]) for name in problem["kinds"])
    names: list[str | None] = [] if is_by_size else [*problem["counters"][:1]] or [None]
    for name, kind in problem["kinds"].items():
        values = features[name]
        is_year = kind == "number" and 1800 <= values.min() < values.max() <= 2100
        if (_is_clock(values) or is_year) and values.notna().mean() > 1 - _LATEST / 2:
            names.insert(0, name)
    shuffled = np.random.default_rng(0).permutation(len(features))
    targets = _comparable(features[problem["target"]], problem)
    by_chance, likeness = _distances(targets[shuffled], problem).mean(), {}
    for column in names:
        is_counter = column in problem["counters"]
        in_file = is_counter and features[str(column)].is_monotonic_increasing
        split = Split(kind="time", column=None if in_file else column)
        when = splits.times(features, problem, split)
        in_order = targets[shuffled[np.argsort(when[shuffled], kind="stable")]]
        # A file that is sorted by its target has no order of time.
        steps = np.diff(in_order)
        is_sorted = (is_counter or not column) and ((steps >= 0).all() or (steps <= 0).all())
        neighbours = in_order if split["column"] else targets
        gains = by_chance - _distances(neighbours, problem)
        if not is_sorted and _is_above(gains, np.arange(len(gains)), 0):
            likeness[split["column"]] = gains.mean()
    for column in sorted(likeness, key=lambda column: (not column, -likeness[column]))[
        :_MOST_TRIED
    ]:
        yield Flattery(Split(kind="time", column=column), 0)


def _is_clock(values: "pd.Series[Any]") -> bool:
    is_named = kind_of(values) == "number" and _NAMES_A_TIME.search(str(values.name))
    return kind_of(values) == "date" or bool(is_named and values.is_monotonic_increasing)


def _is_sorted_measurement(values: "pd.Series[Any]") -> bool:
    """A clock ticks evenly, or is named so."""
    if kind_of(values) != "number" or _NAMES_A_TIME.search(str(values.name)):
        return False
    is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
    steps = pd.Series(np.diff(as_numbers(values.drop_duplicates())) if is_sorted else [])
    return len(steps) ** 2 > len(values) and steps.round(6).value_counts().max() < len(steps) / 2


def _added_error(features: pd.DataFrame, problem: Problem, tried: Flattery) -> float:
    """As a share of the error of always giving the same answer. 0 unless it is much, and clear."""
    from sklearn.model_selection import GroupKFold

    split, column = tried.split, tried.split["column"]
    together = splits.groups(features, problem, split)
    chosen = _sample(together)
    rows, together = features.iloc[chosen], together[chosen]
    copies, answers = splits.groups(rows, problem, splits.RANDOM), _answers(rows, problem)
    if min(len(np.unique(together)), len(np.unique(copies))) < _FOLDS:
        return 0.0

    def errors(folds: list[Any], left_out: str | None = None) -> np.ndarray:
        kinds = {name: kind for name, kind in problem["kinds"].items() if name != left_out}
        return _forest_errors(rows, problem | {"kinds": kinds}, answers, folds)

    def folds_of(numbers: np.ndarray, count: int = _FOLDS) -> list[Any]:
        splitter = GroupKFold(min(count, len(np.unique(numbers))), shuffle=True, random_state=0)
        return [*splitter.split(numbers, groups=numbers)]

    trivial, random = np.square(answers - answers.mean(0)).sum(1).mean(), errors(folds_of(copies))
    least = min(_MUCH_WORSE, max(_TRIPLED, 2 * random.mean() / (trivial or 1)))

    def added(folds: list[Any], sureness: int, left_out: str | None = None) -> float:
        more = (errors(folds, left_out) - random) / (trivial or 1)
        return float(np.nanmean(more)) if _is_above(more, together, least, sureness) else 0.0

    if split["kind"] == "group":
        return added(folds_of(together), _STANDARD_ERRORS, column if tried.is_label else None)
    when = pd.Series(splits.times(features, problem, split)[chosen]).rank(method="min", pct=True)
    is_late, stretches = when > 1 - _LATEST, (when.fillna(0) * (_STRETCHES - 1e-9) // 1).to_numpy()
    if not is_late.any() or len(np.unique(stretches)) < 2:
        return 0.0
    # Neighbours err together, which the standard error does not know.
    sureness, kind = _STANDARD_ERRORS + 1, problem["kinds"].get(str(column))
    filling_in = added(folds_of(stretches, _STRETCHES), sureness)
    if not kind:
        return filling_in
    ahead = added([(np.flatnonzero(~is_late), np.flatnonzero(is_late))], sureness)
    # A year may be that of a house, and the newest are dearer. But gaps there are easy to fill in.
    return max(ahead, filling_in) if _is_clock(features[str(column)]) else min(ahead, filling_in)


def _forest_errors(
    rows: pd.DataFrame, problem: Problem, answers: np.ndarray, folds: list[Any]
) -> np.ndarray:
    """For each row that is in a fold's second part."""
    from sklearn.ensemble import ExtraTreesRegressor

    plain, errors = _as_ranks(rows, problem), np.full(len(rows), np.nan)
    texts = free_texts(rows[list(problem["kinds"])])
    for taught, asked in folds:
        inputs = np.column_stack([plain, _text_scores(rows, texts, problem, taught)])
        share = min(1.0, 20 / inputs.shape[1])
        forest = ExtraTreesRegressor(_TREES, min_samples_leaf=2, max_features=share, random_state=0)
        guesses = forest.fit(inputs[taught], answers[taught].squeeze()).predict(inputs[asked])
        errors[asked] = np.square(guesses.reshape(len(asked), -1) - answers[asked]).sum(axis=1)
    return errors


def _as_ranks(rows: pd.DataFrame, problem: Problem) -> np.ndarray:
    """Labels are numbered at random, so that neighbouring numbers have nothing in common."""
    columns, random = [np.zeros(len(rows))], np.random.default_rng(0)
    for name, values in with_calendar(rows, problem).items():
        if problem["kinds"].get(str(name)) == "text":
            codes = pd.factorize(values, use_na_sentinel=False)[0]
            values = pd.Series(random.permutation(codes.max() + 1)[codes])
        columns.append(as_numbers(values.rank(pct=True, na_option="top")))
    return np.column_stack(columns)


def _text_scores(
    rows: pd.DataFrame, texts: list[str], problem: Problem, taught: np.ndarray
) -> np.ndarray:
    models, known = fit_texts(rows[texts].iloc[taught], rows[problem["target"]].iloc[taught])
    scores = (
        with_scored_texts(rows[texts], models).select_dtypes("number").to_numpy(float, copy=True)
    )
    scores[taught] = known.select_dtypes("number").to_numpy(float)
    return np.asarray(scores)


def _sample(together: np.ndarray) -> np.ndarray:
    """Whole groups, in the file's order. Of large groups, a part each."""
    random, codes = np.random.default_rng(0), pd.factorize(together)[0]
    order = random.permutation(len(codes))
    most = max(_STRETCHES, _MOST_ROWS // (codes.max() + 1))
    order = order[pd.Series(codes[order]).groupby(codes[order]).cumcount() < most]
    places = random.permutation(codes.max() + 1)[codes[order]]
    return np.sort(order[np.argsort(places, kind="stable")][:_MOST_ROWS])


def _answers(rows: pd.DataFrame, problem: Problem) -> np.ndarray:
    target = rows[problem["target"]]
    if problem["task"] == "regression":
        numbers = as_numbers(target)
        return np.asarray((numbers[:, None] - numbers.mean()) / (numbers.std() or 1))
    common = target.value_counts().index[:_MOST_CLASSES]
    return np.asarray(target.to_numpy()[:, None] == common.to_numpy(), float)


def _comparable(target: "pd.Series[Any]", problem: Problem) -> np.ndarray:
    is_regression = problem["task"] == "regression"
    return as_numbers(target.rank(pct=True)) if is_regression else pd.factorize(target)[0]


def _distances(targets: np.ndarray, problem: Problem) -> np.ndarray:
    steps = np.abs(np.diff(targets))
    return np.asarray(steps if problem["task"] == "regression" else steps > 0, float)


def _is_above(
    values: np.ndarray, together: np.ndarray, least: float, sureness: int = _STANDARD_ERRORS
) -> bool:
    """Whether their mean is, and is above zero beyond chance. Rows of a group count as one."""
    known = ~np.isnan(values)
    if not known.any() or (mean := values[known].mean()) <= least:
        return False
    totals = np.bincount(pd.factorize(together[known])[0], values[known] - mean)
    return bool(mean > sureness * np.sqrt(np.square(totals).sum()) / known.sum())

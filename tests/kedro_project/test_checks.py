"""What a score is read beside: boosted trees, uneven classes, and warnings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from tabular.model.horizon import unsafe_date_parts
from tabular.model.scores import balancing
from tabular.model.target import Target
from tabular.pipelines.training import checks, holdout, nodes

ROWS = 400
RANDOM = np.random.default_rng(0)
A, B, NOISE = RANDOM.gamma(2, size=(3, ROWS))
DAYS = pd.date_range("2020", periods=ROWS)
WALK = RANDOM.normal(size=ROWS).cumsum()
CHURNED = NOISE > 2.5


def prepared(holdout_by=None, **columns):
    table = pd.DataFrame(columns)
    problem = nodes.define_problem(table, "y", None, [], holdout_by)
    return nodes.build_features(table, problem), problem


def warnings_of(**columns):
    return checks.find_pitfalls(*prepared(**columns))


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (NOISE, NOISE * 100),
        (NOISE, np.log(NOISE)),
        (CHURNED.astype(int), np.where(CHURNED, "left", "stayed")),
        (CHURNED.astype(int), NOISE),
        (CHURNED.astype(int), pd.Series(DAYS).where(CHURNED)),
        (CHURNED.astype(int), np.where(CHURNED, B, np.nan)),
    ],
    ids=["other unit", "logarithm", "other words", "its source", "a date of it", "a fee for it"],
)
def test_a_column_that_gives_the_target_away_is_named(y, leak):
    [warning] = warnings_of(y=y, a=A, leak=leak)
    assert "from 'leak' alone" in warning


def test_so_are_the_parts_of_a_total():
    [warning] = warnings_of(y=A + B, a=A, other=NOISE, b=B)
    assert "weighted sum of 'a', 'b'." in warning


@pytest.mark.parametrize(
    "columns",
    [
        {"y": A + NOISE / 10, "a": A, "key": [f"k{row}" for row in range(ROWS)]},
        {"y": (np.arange(ROWS) % 100 == 0).astype(int), "a": A, "same": 1},
        {"y": A, "b": B, "born": DAYS},
        {"y": np.sort(A), "b": B, "born": DAYS[np.arange(ROWS) % 2]},
        {"y": np.arange(ROWS), "day": DAYS, "holdout_by": "day"},
    ],
    ids=["a strong column", "a rare class", "an idle date", "a sorted file", "a trend"],
)
def test_a_sound_table_gets_no_warning(columns):
    assert warnings_of(**columns) == []


@pytest.mark.parametrize("y", [WALK, np.where(np.median(WALK) < WALK, "high", "low")])
def test_a_series_is_held_out_by_time_in_any_order_of_rows(y):
    order = np.argsort(A)
    assert holdout.choose_split(*prepared(y=y[order], day=DAYS[order], b=B))["holdout_by"] == "day"


def test_the_trees_are_scikit_learns_on_the_same_rows():
    features, problem = prepared(y=A * B + NOISE, a=A, b=B)
    train, held = holdout.hold_out(features, problem, 0.2, 0)
    figures = checks.score_trees(train, held, problem, True)["figures"]
    trees = HistGradientBoostingRegressor().fit(train[["a", "b"]], train["y"])
    assert figures["trees"] == pytest.approx(trees.score(held[["a", "b"]], held["y"]))
    assert checks.score_trees(train, held, problem, False)["figures"] == {}


def test_the_note_on_uneven_classes_gives_the_scores_of_the_other_setting():
    actual = pd.Series(list("aaaaaaaabb"))
    rare = np.array([0.1] * 7 + [0.3] * 3)
    probabilities = pd.DataFrame({"a": 1 - rare, "b": rare})
    [note] = balancing(Target("y", ["a", "b"], shares=[0.8, 0.2]), probabilities, actual)
    assert "balanced accuracy from 0.50 to 0.94 and accuracy from 0.80 to 0.90" in note
    assert balancing(Target("y", ["a", "b"], shares=[0.6, 0.4]), probabilities, actual) == []


SEASON = np.sin(2 * np.pi * np.arange(ROWS) / 365.25 + 1)


@pytest.mark.parametrize(
    ("y", "left_out"),
    [
        (SEASON + NOISE / 20, ["day"]),
        (np.arange(ROWS) / 100 + NOISE / 20, ["day (season sin)", "day (season cos)"]),
    ],
    ids=["a season", "a trend"],
)
def test_a_short_series_keeps_only_the_part_of_its_date_that_carries_on(y, left_out):
    assert unsafe_date_parts(*prepared("day", y=y, day=DAYS))[0] == left_out
    assert unsafe_date_parts(*prepared(y=y, day=DAYS)) == ([], [])
    long = pd.date_range("2020", periods=ROWS, freq="W")
    assert unsafe_date_parts(*prepared("day", y=y, day=long)) == ([], [])


def test_the_trees_learn_from_times_within_one_hour():
    features, problem = prepared(y=WALK, at=pd.date_range("2020", periods=ROWS, freq="s"))
    rows = holdout.hold_out(features, problem, 0.2, 0)
    assert checks.score_trees(*rows, problem, True)["figures"]["trees"] > 0.8

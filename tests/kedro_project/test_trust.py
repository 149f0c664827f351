"""The default score is one that new rows would bear out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from learning import learn

from scalelab.errors import BadInputError
from scalelab.kit import read_table
from tabular.model.uncertainty import interval

FAULTS = Path(__file__).with_name("faults")


def table_of(name):
    return read_table(FAULTS / f"{name}.csv").frame


def figures_of(table, **settings):
    evaluation = learn(table, compare_with_trees=False, **settings)["evaluation"]
    return evaluation["figures"] | {"notes": " ".join(evaluation["notes"])}


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("duplicates", ("random", None)),
        ("patients", ("group", "patient")),
        ("saved_index", ("random", None)),
        ("random_walk", ("time", "day")),
    ],
)
def test_a_table_without_signal_claims_no_skill(name, split):
    figures = figures_of(table_of(name))
    assert (figures["split"], figures["split_by"]) == split
    assert figures["score"] < max(figures["baseline"], 0) + 0.2
    assert "Warning: the score is not clearly better" in figures["notes"]
    assert figures.get("random_score", 1) > 0.9
    assert ("random_score" in figures) == (split[0] != "random")


def without_signal(seed):
    """Whatever repeats, groups, order or counters it has."""
    draw = np.random.default_rng(seed)
    structure = ["plain", "groups", "hidden groups", "dated walk", "walks"][seed % 5]
    count, size = draw.choice([300, 600]), draw.choice([3, 6]) if "groups" in structure else 1
    units = np.arange(count) // size
    noise, walks = draw.normal(size=(2, count, 4))
    columns = walks.cumsum(0) if "walk" in structure else walks[units] + noise / 10
    table = pd.DataFrame(columns.round(3), columns=[*"abcy"])
    if draw.random() < 0.5:
        table["y"] = np.where(table["y"] > table["y"].median(), "high", "low")
    if structure == "groups":
        table["case"] = draw.permutation(count)[units]
        table["case"] = table["case"].map("c{}".format) if draw.random() < 0.5 else table["case"]
    if structure == "dated walk":
        table["day"] = pd.date_range("2015", periods=count)
    if structure in ("plain", "groups", "dated walk"):
        table = table.sample(frac=draw.choice([1, 3]), replace=True, random_state=seed)
        table = table.sort_values("y") if draw.random() < 0.5 else table
    table = table.reset_index(drop=True)
    return table.assign(row=table.index + 1) if draw.random() < 0.5 else table


@pytest.mark.parametrize("seed", range(15))
def test_no_signal_never_scores_clearly_above_the_baseline(seed):
    figures = figures_of(without_signal(seed))
    assert figures["score_low"] < max(figures["baseline"], 0.5 * (figures["metric"] != "r2")) + 0.1


def shops(count=12, rows=600):
    draw = np.random.default_rng(0)
    shop, price = draw.integers(count, size=rows), draw.normal(size=rows)
    sales = 3 * draw.normal(size=count)[shop] + price + draw.normal(size=rows) / 3
    return pd.DataFrame({"shop": [f"s{n}" for n in shop], "price": price, "y": sales})


@pytest.mark.parametrize(
    "table",
    [
        shops(),
        shops(rows=100),
        shops().sort_values("shop", ignore_index=True),
        shops().sort_values("y", ignore_index=True),
        shops().sort_values("price", ignore_index=True),
        shops().assign(born=pd.date_range("1950", periods=600, freq="MS")),
        shops()[["shop"]].assign(y=lambda table: table["shop"] < "s4"),
    ],
    ids=["shops", "few rows", "by shop", "by target", "by price", "an idle date", "equal rows"],
)
def test_a_category_or_a_sorted_file_is_split_at_random(table):
    made = learn(table, until="hold_out")
    assert made["problem"]["split"]["kind"] == "random"
    assert {*made["holdout_rows"]["shop"]} <= {*made["train_rows"]["shop"]}


def test_what_may_be_groups_or_a_category_is_warned_of():
    problem = learn(shops(count=20), until="choose_split")["problem"]
    assert (problem["split"]["kind"], "holdout_groups" in problem["notes"][-1]) == ("random", True)


def test_the_split_can_be_stated():
    made = learn(shops(), until="hold_out", holdout_groups="Shop")
    assert {*made["holdout_rows"]["shop"]}.isdisjoint(made["train_rows"]["shop"])
    assert figures_of(table_of("patients"), holdout="random")["score"] > 0.9
    with pytest.raises(BadInputError, match="only one of"):
        learn(shops(), holdout="random", holdout_groups="shop")


def test_the_interval_holds_the_true_score_19_times_in_20():
    draw, hits = np.random.default_rng(0), []
    for _ in range(200):
        is_right = pd.Series((draw.random(30) < 0.8).repeat(4))
        low, high = interval(is_right, is_right | True, np.arange(120) // 4, is_regression=False)
        hits.append(low < 0.8 < high)
    assert 0.9 <= np.mean(hits) < 1


def test_the_words_of_a_text_are_used_and_survive_saving(tmp_path):
    made = learn(table_of("reviews"))
    figures, model = made["evaluation"]["figures"], made["model"]
    assert min(figures["score"], figures["trees"]) > 0.9
    assert [(each["column"], each["loss"] > 0.3) for each in figures["reliance"]] == [
        ("text", True),
        ("a", False),
    ]
    model.save(tmp_path / "model.pt")
    again = type(model).load(tmp_path / "model.pt").predict(FAULTS / "reviews.csv")
    assert (again == table_of("reviews")["y"]).mean() > 0.9


def test_other_spellings_of_true_and_false_are_matched():
    model = learn(table_of("members"), until="train")["model"]
    assert model.predict(FAULTS / "members_new.csv").tolist() == pytest.approx([50, 0], abs=3)
    with pytest.raises(BadInputError, match="'member' has no value that the model knows"):
        model.predict(pd.DataFrame({"member": ["gold"], "a": 0}))

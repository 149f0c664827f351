import numpy as np
import pandas as pd
import pytest
import yaml
from kedro.pipeline import Node, Pipeline
from sklearn.metrics import balanced_accuracy_score, r2_score

from scalelab.errors import BadInputError
from tabular.model.features import as_labels
from tabular.model.scores import score_classes, score_numbers
from tabular.model.target import Target
from tabular.pipelines import data, reporting, training
from tabular.pipelines.data.nodes import clean
from tabular.pipelines.training import holdout, nodes
from tabular.pipelines.training.evaluation import evaluate as evaluate_among


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    size = random.normal(size=400)
    shop = random.choice(["007", "b", "c"], 400)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(400) // 3, "D"),
            "key": [f"k{row}" for row in range(400)],
            "shop": shop,
            "size": np.where(np.arange(400) % 40, size, np.nan),
            "price": 1000 + 100 * np.abs(size) + 80 * (shop == "007"),
            "rare": (np.arange(400) < 40).astype(int),
        }
    )


@pytest.fixture(scope="module")
def options(repo):
    parameters = yaml.safe_load((repo / "kedro_project/conf/base/parameters.yml").read_text())
    return parameters["training"] | {"epochs": 8, "members": 2}


def prepare(table, target, task=None, holdout_by=None, seed=0):
    problem = nodes.define_problem(table, target, task, [], holdout_by)
    return problem, *holdout.hold_out(nodes.build_features(table, problem), problem, 0.2, seed)


def evaluate(model, train_rows, holdout_rows, problem):
    features = pd.concat([train_rows, holdout_rows]).sort_index()
    return evaluate_among(model, train_rows, holdout_rows, problem, features)


@pytest.fixture(scope="module")
def trained(table, options):
    problem, train_rows, holdout_rows = prepare(table, "price")
    return nodes.train(train_rows, problem, options, 0), train_rows, holdout_rows, problem


def test_it_learns_what_no_line_can_fit(trained):
    predictions, evaluation = evaluate(*trained)
    assert evaluation["figures"]["score"] > 0.8
    assert len(predictions) == 80
    assert any("Left 'key' out" in note for note in evaluation["notes"])


def test_preprocessing_is_fitted_on_training_rows_only(trained):
    model, train_rows, _, _ = trained
    assert model.preprocessing.scales["size"]["mean"] == pytest.approx(train_rows["size"].mean())


def test_a_saved_model_predicts_rows_as_people_type_them(trained, tmp_path):
    model = trained[0]
    model.save(tmp_path / "model.pt")
    rows = pd.DataFrame(
        {"Size": [1, 1, None], "shop": ["007", "b", "new"], "day": "2020-02-01", "rare": 0}
    )
    with pytest.warns(UserWarning, match="'shop' has 1 value .* 'new'"):
        predicted = type(model).load(tmp_path / "model.pt").predict(rows)
        assert predicted.equals(model.predict(rows))
    assert predicted[0] - predicted[1] == pytest.approx(80, abs=25)
    assert 1000 < predicted[2] < 1300
    with pytest.raises(BadInputError, match="no column 'shop'"):
        model.predict(rows.drop(columns="shop"))


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [0.5, 1.0], ["007", "10"], ["a", "b"]])
def test_labels_come_back_in_their_own_type(labels):
    text = as_labels(pd.Series(labels))
    returned = Target("y", text.tolist()).in_own_type(text).tolist()
    assert [(label, type(label)) for label in returned] == [(x, type(x)) for x in labels]


def test_balanced_classes_find_more_of_the_rare_one(table, options):
    problem, *rows = prepare(table.drop(columns="day"), "rare")
    recalls = []
    for balanced in (False, True):
        settings = options | {"epochs": 2, "balance_classes": balanced}
        model = nodes.train(rows[0], problem, settings, 0)
        recalls.append(evaluate(model, *rows, problem)[1]["classes"][1][2])
    assert recalls[0] == 0 < recalls[1]


def test_an_epoch_is_as_many_steps_at_any_size(table, options):
    from torch.optim.optimizer import register_optimizer_step_post_hook

    batches = options | {"epochs": 2, "batches_per_epoch": 3}
    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(len(train_rows))):
        for rows in (50, 400):
            problem, train_rows, _ = prepare(table.head(rows), "price")
            nodes.train(train_rows, problem, batches, 0)
    assert steps == [40] * 6 + [320] * 6


def test_the_latest_rows_are_held_out_with_no_day_on_both_sides(table):
    _, train_rows, holdout_rows = prepare(
        table.sample(frac=1, random_state=0), "price", holdout_by="DAY"
    )
    assert train_rows["day"].max() < holdout_rows["day"].min()
    assert (len(train_rows), len(holdout_rows)) == (321, 79)


def test_a_trend_carries_on_into_the_latest_rows(options):
    table = pd.DataFrame({"day": pd.date_range("2020", periods=1000), "sales": np.arange(1000)})
    problem, train_rows, holdout_rows = prepare(table, "sales", holdout_by="day")
    model = nodes.train(train_rows, problem, options, 0)
    assert evaluate(model, train_rows, holdout_rows, problem)[1]["figures"]["score"] > 0.9


def test_less_than_a_year_of_a_season_does_not_fly_off_after_it(options):
    days = np.arange(340)
    warmth = np.sin(2 * np.pi * days / 365.25) + np.random.default_rng(0).normal(0, 0.2, 340)
    table = pd.DataFrame({"day": pd.date_range("2020", periods=340), "warmth": warmth})
    problem, *rows = prepare(table, "warmth", holdout_by="day")
    model = nodes.train(rows[0], problem, options, 0)
    evaluation = evaluate(model, *rows, problem)[1]
    assert evaluation["figures"]["mean_absolute_error"] < 0.3
    assert any(note.startswith("Left the trend of 'day' out") for note in evaluation["notes"])


def test_classes_are_held_out_in_proportion_and_by_the_seed(table):
    problem, _, holdout_rows = prepare(table, "rare")
    assert problem["task"] == "classification"
    assert holdout_rows["rare"].value_counts().to_dict() == {"0": 72, "1": 8}
    assert not holdout_rows.index.equals(prepare(table, "rare", seed=1)[2].index)


def test_rows_without_a_target_are_left_out_and_counted(table):
    problem, train_rows, holdout_rows = prepare(table, "size")
    assert len(train_rows) + len(holdout_rows) == 390
    assert "Left 10 rows out" in problem["notes"][0]


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (40, ["rare"], "only one value"),
        (5, ["price"], "Too few rows"),
        (400, ["key"], "too many for classes"),
        (400, ["day"], "holds dates"),
        (400, ["shop", "regression"], "needs numbers"),
        (400, ["shop", "clasification"], "Did you mean 'classification'"),
        (400, ["price", None, "shop"], "holds text"),
    ],
)
def test_a_problem_that_cannot_be_learnt_gets_a_sentence(table, rows, arguments, message):
    with pytest.raises(BadInputError, match=message):
        prepare(table.head(rows), *arguments)


def test_scores_agree_with_scikit_learn():
    actual, predicted = pd.Series([1.0, 2, 3, 9]), pd.Series([1.5, 2, 2, 7])
    figures, _ = score_numbers(actual, predicted, trained_on=pd.Series([1.0, 3]))
    assert figures["score"] == pytest.approx(r2_score(actual, predicted))
    assert figures["baseline"] == pytest.approx(r2_score(actual, [2] * 4))

    actual, predicted = pd.Series(list("aaaabb")), pd.Series(list("aaaaab"))
    figures, _ = score_classes(actual, predicted, trained_on=actual)
    assert figures["balanced_accuracy"] == balanced_accuracy_score(actual, predicted)
    assert (figures["baseline"], figures["balanced_baseline"]) == (4 / 6, 0.5)


def test_cleaning_says_what_it_dropped_and_what_it_kept():
    table = pd.DataFrame({"id": [1, 2, 3, 4], "kind": ["a", "a", "A", None], "empty": None})
    cleaned, notes = clean(table, ["ID"])
    assert cleaned.to_dict("list") == {"kind": ["a", "a", "A"]}
    assert notes == [
        "Dropped 'id': listed under drop.",
        "Dropped 'empty': no values.",
        "Dropped 1 row: no values.",
        "Kept 1 row equal to an earlier row.",
        "Kept 'a', 'A' apart in 'kind', though they look alike.",
    ]


def test_without_a_target_a_users_node_runs_unless_it_needs_training():
    own = [Node(len, "predictions", "n", name="after_model"), Node(len, "metrics", "m", name="own")]
    whole = Pipeline([*(part.create_pipeline() for part in (data, training, reporting)), *own])
    names = {node.name for node in training.without_training(whole).nodes}
    assert {"own", "render_report"} <= names
    assert not {"after_model", "train"} & names

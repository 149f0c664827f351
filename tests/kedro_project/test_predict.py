"""`scalelab predict`, on models that `scalelab pipeline` trained."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from scalelab.datasets.predict.output import check_destination, write
from scalelab.datasets.predict.scoring import score
from scalelab.errors import BadInputError
from scalelab.tables.options import ReadOptions
from tabular.model.predictor import Model
from tabular.model.preprocessing import Preprocessing

SETTINGS = "target: sold\nread: {missing: [-999]}\ntraining: {epochs: 6, members: 2}\n"


def houses():
    random = np.random.default_rng(0)
    kind, wall = random.choice(["020", "120"], 300), random.choice(["None", "Stone "], 300)
    day = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, 300), "D")
    size = np.where(np.arange(300) % 10, random.normal(size=300).round(3), -999)
    sold = (kind == "020") & (wall == "None")
    columns = {"kind": kind, "wall": wall, "day": day.strftime("%d/%m/%Y"), "size": size}
    return pd.DataFrame(columns | {"remark": "=1+1", "sold": sold.astype(int)})


@pytest.fixture(scope="module")
def study(repo, scalelab, tmp_path_factory):
    """Two runs of a project that has a versioned model and a local `training:`, on Parquet."""
    root = tmp_path_factory.mktemp("study")
    project = root / "project"
    for part in ("src", "conf/base"):
        shutil.copytree(repo / "kedro_project" / part, project / part)
    shutil.copy(repo / "kedro_project/pyproject.toml", project)
    catalog = project / "conf/base/catalog.yml"
    catalog.write_text(catalog.read_text().replace("model.pt\n", "model.pt\n  versioned: true\n"))
    (project / "conf/local").mkdir()
    (project / "conf/local/parameters.yml").write_text("training: {width: 16}\n")
    (raw := project / "data/01_raw/houses").mkdir(parents=True)
    houses().to_parquet(raw / "data.parquet")
    (raw / "dataset.yml").write_text(SETTINGS)
    houses().to_csv(root / "new.csv", index=False)

    def command(*arguments):
        return scalelab(*arguments, "--project", project, "--results-dir", "results", cwd=root)

    runs = []
    for params in ("target=size compare_with_trees=false", "seed=0"):
        done = command("pipeline", "houses", "--params", params, "--json")
        assert done.returncode == 0, done.stderr
        runs.append(json.loads(done.stdout))
    return root, command, runs


@pytest.fixture(scope="module")
def model(study):
    return Model.load(max(study[0].glob("project/data/06_models/houses/model.pt/*/model.pt")))


@pytest.fixture
def predict(model, tmp_path):
    def predict(text, name="out.csv", model=model, **settings):
        (tmp_path / "in.csv").write_text(text)
        scored = score(model, tmp_path / "in.csv", ReadOptions(), settings)
        return [*scored.notes, *write(scored, tmp_path / "in.csv", tmp_path / name)]

    return predict


def test_the_local_parameters_and_the_trees_reach_the_run(study, model):
    assert (model.options.width, model.options.members, model.options.bins) == (16, 2, 16)
    assert study[2][1]["datasets"]["houses"]["metrics"]["trees"] == 1


def test_the_command_uses_todays_model_or_a_runs(study):
    root, command, runs = study
    done = command("predict", "houses", "--input", "new.csv", "--output", "today.csv")
    assert done.stderr == "Read '-999.0' as missing: 30 cells in 'size'.\n"
    scored = pd.read_csv(root / "today.csv", dtype={"kind": "str"})
    assert list(scored) == [*houses(), "prediction", "probability_0", "probability_1"]
    assert scored["prediction"].tolist() == houses()["sold"].tolist()
    assert scored["kind"].tolist() == houses()["kind"].tolist()
    assert set(scored["remark"]) == {"'=1+1"}
    assert np.allclose(scored["probability_0"] + scored["probability_1"], 1)

    done = command("predict", "--run", runs[0]["id"], "--input", "new.csv", "--output", "then.csv")
    assert done.returncode == 0, done.stderr
    sizes = pd.read_csv(root / "then.csv").iloc[:, -1]
    assert (sizes.name, sizes.dtype) == ("prediction", "float64")


def test_a_sweeps_trial_predicts_without_being_restored(study):
    root, command, _ = study
    params = "target=size,sold compare_with_trees=false training.epochs=2"
    sweep = json.loads(command("sweep", "--match", "houses", "--params", params, "--json").stdout)
    for trial, last_column in ((1, "prediction"), (2, "probability_1")):
        files = "--input", "new.csv", "--output", f"trial{trial}.csv"
        done = command("predict", "--run", sweep["id"], "--trial", str(trial), *files)
        assert done.returncode == 0, done.stderr
        assert pd.read_csv(root / f"trial{trial}.csv").columns[-1] == last_column


def test_a_dataset_without_a_model_gets_a_sentence(study):
    done = study[1]("predict", "other", "--input", "new.csv", "--output", "never.csv")
    assert (done.returncode, done.stderr[:31]) == (2, "There is no model for 'other' a")
    assert not (study[0] / "never.csv").exists()


def test_a_path_and_pandas_give_the_same_as_training_even_for_one_row(study, model, tmp_path):
    path = study[0] / "new.csv"
    expected = model.probabilities(path)
    with pytest.warns(UserWarning, match="gaps in 'wall' for 'None'"):
        pd.testing.assert_frame_equal(model.probabilities(pd.read_csv(path)), expected)
    assert model.predict(path).tolist() == houses()["sold"].tolist()
    either_way = houses()[houses()["day"].str.match("0[1-5]/0[6-9]")].head(1)
    either_way.to_csv(tmp_path / "one.csv", index=False)
    assert np.allclose(model.probabilities(tmp_path / "one.csv"), expected.loc[either_way.index])


def test_a_gap_in_a_file_stays_a_gap_and_a_new_category_is_told(predict):
    notes = predict("kind,wall,day,size\n020,,01/02/2020,1\n999,Stone,01/02/2020,1\n")
    assert notes == ["'kind' has 1 value that training saw rarely or never: '999'."]


def test_numbers_that_training_has_not_prepared_it_for_are_told(predict):
    [far] = predict("kind,wall,day,size\n020,Stone,01/02/2020,\n020,Stone,01/02/2020,99999\n")
    whole = Preprocessing.fit(pd.DataFrame({"size": [1.0, 2.0]}), ["size"])
    [gap] = whole.surprises(pd.DataFrame({"size": [1.5, None]}))
    assert gap.startswith("'size' has 1 gap, and training had none.")
    assert far.startswith("'size' has 1 value far outside training's")


ROW = "kind,wall,day,size\n020,None,01/02/2020,1.5\n"


def test_no_file_is_lost(predict, tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    assert predict(ROW) == ["Kept the earlier out.csv as out.earlier-1.csv."]
    assert predict(ROW) == []
    first = (tmp_path / "out.csv").read_text()
    with pytest.raises(BadInputError, match=r"'big' is not a number"):
        predict(ROW.replace("1.5", "big"))
    assert "'prediction' is now 'prediction_1'" in predict(first)[0]
    kept = {file.name: file.read_text() for file in tmp_path.glob("*earlier*")}
    assert kept == {"out.earlier-1.csv": "mine", "out.earlier-2.csv": first}


@pytest.mark.parametrize(
    ("name", "message"),
    [("link.csv", "replace the input"), ("01_raw/x/data.csv", "raw data"), ("a.json", "must end")],
)
def test_an_output_that_would_do_harm_is_refused(tmp_path, name, message):
    (tmp_path / "01_raw/x").mkdir(parents=True)
    for file in ("in.csv", "01_raw/x/data.csv"):
        (tmp_path / file).touch()
    (tmp_path / "link.csv").symlink_to("in.csv")
    with pytest.raises(BadInputError, match=message):
        check_destination(tmp_path / name, tmp_path / "in.csv", tmp_path)


@pytest.mark.parametrize(
    ("name", "reader"),
    [("o.csv.gz", pd.read_csv), ("o.parquet", pd.read_parquet), ("o.xlsx", pd.read_excel)],
)
def test_the_outputs_name_gives_its_format(predict, tmp_path, name, reader):
    predict(ROW, name)
    assert reader(tmp_path / name)[["size", "prediction"]].to_numpy().tolist() == [[1.5, 1]]


def test_any_model_with_scikit_learns_methods_serves(predict, tmp_path):
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression().fit(
        pd.DataFrame({"Size": [0, 1], "new": True}), ["small", "large"]
    )
    predict("size,new,other\n1.5,TRUE,x\n", model=fitted)
    scored = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert scored["prediction"] == "large"
    assert scored["probability_large"] > scored["probability_small"]

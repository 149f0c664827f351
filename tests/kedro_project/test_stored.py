"""What users stored with earlier releases. Each sample was written by one: never make it anew.

`format1/` is from the first release. `format2/` and the record `pipeline_edition_2` are one run of
commit c80d2cb.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tabular.model.predictor import Model

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(name) for name in ("format1", "format2"))
RECORDS = Path(__file__).parents[1] / "runs/format1"
CAUSES = "Caused by a change in scalelab"


@pytest.fixture
def workspace(repo, tmp_path):
    (tmp_path / "requirements/src/scalelab_env").mkdir(parents=True)
    project = tmp_path / "kedro_project"
    for part in ("src", "conf/base"):
        shutil.copytree(repo / "kedro_project" / part, project / part)
    shutil.copy(repo / "kedro_project/pyproject.toml", project)
    (project / "conf/local").mkdir()
    (raw := project / "data/01_raw/two").mkdir(parents=True)
    for name in ("data.csv", "dataset.yml"):
        shutil.copy(FORMAT_2 / name, raw)
    return tmp_path


@pytest.mark.filterwarnings("ignore:.*training had none")
def test_a_model_of_format_1_predicts_as_it_did_also_once_saved_again(tmp_path):
    rows = pd.DataFrame({"day": "2020-02-03", "shop": ["007", "b"], "size": [1.5, None]})
    Model.load(FORMAT_1 / "model.pt").save(tmp_path / "model.pt")
    for folder in (FORMAT_1, tmp_path):
        predicted = Model.load(folder / "model.pt").predict(rows)
        assert predicted.tolist() == pytest.approx([134.93535, 100.65503])


def test_a_model_of_format_2_reads_and_predicts_as_it_did():
    model = Model.load(FORMAT_2 / "model.pt")
    rare = model.probabilities(FORMAT_2 / "data.csv")["1"].head(3)
    assert rare.tolist() == pytest.approx([0.320292, 0.363921, 0.330843], abs=1e-5)
    assert model.target.shares == pytest.approx([35 / 48, 13 / 48])
    assert model.conventions is not None


def test_settings_that_name_an_edition_train_todays_model(scalelab, workspace):
    def run():
        done = scalelab("pipeline", "two", "--json", cwd=workspace)
        assert done.returncode == 0, done.stderr
        entry = json.loads(done.stdout)["datasets"]["two"]
        retired = [note for note in entry["metrics"]["notes"] if note.startswith("Retired: ")]
        return entry["outputs"], retired

    in_dataset, retired = run()
    assert retired == []

    settings = workspace / "kedro_project/data/01_raw/two/dataset.yml"
    settings.write_text(settings.read_text().replace("edition: 2, ", ""))
    assert run() == (in_dataset, [])

    stored = (FORMAT_2 / "parameters.yml").read_text()
    parameters = workspace / "kedro_project/conf/base/parameters.yml"
    parameters.write_text(stored)
    assert run() == (in_dataset, [])

    parameters.write_text(stored.replace("edition: 2", "edition: 1"))
    outputs, [note] = run()
    assert "training.edition 1" in note
    predictions = "07_model_output/two/predictions.csv"
    assert outputs[predictions] == in_dataset[predictions]


def reproduce(scalelab, workspace, sample):
    run = shutil.copytree(RECORDS / sample, workspace / "results" / sample)
    done = scalelab("reproduce", run, cwd=workspace)
    assert "Failed this time" not in done.stdout
    return done.stdout.partition("Changed since")[0]


def test_a_run_of_the_first_model_differs_and_our_change_is_the_cause(scalelab, workspace):
    (raw := workspace / "data/01_raw/lines").mkdir(parents=True)
    (raw / "data.csv").write_text("x,y\n" + "".join(f"{n},{n * 2 + n % 3}\n" for n in range(100)))
    different, causes = reproduce(scalelab, workspace, "pipeline").split(CAUSES)
    assert "06_models/lines/model.pt" in different
    assert "training.edition 1" in causes


def test_a_run_of_edition_2_still_runs_and_is_told_of_our_change(scalelab, workspace):
    different, causes = reproduce(scalelab, workspace, "pipeline_edition_2").split(CAUSES)
    assert "08_reporting/two/metrics.json" in different
    assert "chooses its held-out rows" in causes
    assert "edition" not in causes

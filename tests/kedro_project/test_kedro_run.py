"""The project through plain `kedro run`."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

TABLE = "<b>no</b>;size;unused\n=1+1;2,5;\n<script>;3,5;\nb;NA;\n"


@pytest.fixture(scope="module")
def kedro_run(kedro, repo):
    def kedro_run(data_dir, params, **env):
        params = f"data_dir={data_dir},{params}"
        return kedro("run", "--params", params, cwd=repo / "kedro_project", env=env)

    return kedro_run


def outputs(data_dir):
    files = (path for path in data_dir.glob("0[2-8]_*/*/*"))
    return {path.relative_to(data_dir).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def example(kedro_run, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("example")
    done = kedro_run(data_dir, "training.epochs=4")
    assert done.returncode == 0, done.stderr
    return data_dir


@pytest.fixture(scope="module")
def untargeted(kedro_run, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("untargeted")
    (data_dir / "01_raw/007").mkdir(parents=True)
    (data_dir / "01_raw/007/data.csv").write_text(TABLE)
    done = kedro_run(data_dir, "dataset=007", PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0, done.stderr[-2000:]
    return data_dir, done


def test_the_default_dataset_is_written_and_fills_every_layer(example):
    assert "Forina" in (example / "01_raw/example_dataset/dataset.yml").read_text()
    assert {name[:2] for name in outputs(example)} == {f"0{layer}" for layer in range(2, 9)}
    metrics = json.loads((example / "08_reporting/example_dataset/metrics.json").read_text())
    assert (metrics["rows"], metrics["columns"], metrics["metric"]) == (178, 14, "accuracy")
    assert metrics["score"] > 0.9
    assert metrics["baseline"] < 0.5


def test_outputs_are_the_same_elsewhere_and_settings_come_in_layers(example, kedro_run, tmp_path):
    shutil.copytree(example / "01_raw", tmp_path / "01_raw")
    settings = "target: CULTIVAR\nseed: 5\ntraining: {epochs: 4}\n"
    (tmp_path / "01_raw/example_dataset/dataset.yml").write_text(settings)
    kedro_run(tmp_path, "seed=0", OMP_NUM_THREADS="2", TZ="Asia/Tokyo")
    assert outputs(tmp_path) == outputs(example)


def test_the_documented_prediction_works(example, repo):
    manual = (repo / "docs/datasets.md").read_text()
    code = re.search(r"```python\n(from tabular.*?)```", manual, re.DOTALL)[1]
    shutil.copy(example / "01_raw/example_dataset/data.csv", example / "new.csv")
    code = code.replace("kedro_project/data/", "")
    env = {**os.environ, "PYTHONPATH": str(repo / "kedro_project/src")}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=example, env=env, text=True)
    assert printed.split()[:2] == ["0", "class_0"]


def test_a_run_without_a_target_removes_the_old_model(example, kedro_run, tmp_path):
    shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    (tmp_path / "01_raw/example_dataset/dataset.yml").unlink()
    kedro_run(tmp_path, "dataset=example_dataset")
    assert {name[:2] for name in outputs(tmp_path)} == {"02", "03", "08"}
    assert b"score" not in outputs(tmp_path)["08_reporting/example_dataset/metrics.json"]


def test_without_a_target_it_says_so_and_imports_no_model_library(untargeted):
    data_dir, done = untargeted
    assert "TARGET=" in done.stdout
    assert "Dropped 'unused': no values." in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "sklearn"}
    assert (data_dir / "01_raw/007/data.csv").read_text() == TABLE


def test_cells_stay_text_in_the_page_and_the_csv(untargeted):
    written = outputs(untargeted[0])
    assert written["03_primary/007/data.csv"] == b"<b>no</b>,size\n'=1+1,2.5\n<script>,3.5\nb,\n"
    page = written["08_reporting/007/report.html"].decode()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>no" not in page


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("datset=007", "Did you mean 'dataset'"),
        ("dataset=../01_raw/007", "cannot be a dataset's name"),
        ("dataset=07", "Did you mean '007'"),
        ("dataset=007,target=sise", "Did you mean 'size'"),
    ],
)
def test_bad_input_gets_one_line(untargeted, kedro_run, params, message):
    data_dir, _ = untargeted
    before = outputs(data_dir)
    done = kedro_run(data_dir, params)
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert message in line
    assert outputs(data_dir) == before

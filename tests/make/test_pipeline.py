"""`make pipeline` and `make pipelines` on the bundled project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scalelab.datasets.files import dataset_lock
from scalelab.kit import score_text
from scalelab.tables.decoding import MAX_BYTES


def add_dataset(data, name, rows=60):
    (data / "01_raw" / name).mkdir(parents=True)
    lines = "".join(f"{row},{row % 7},{3 * row + row % 7}\n" for row in range(rows))
    (data / "01_raw" / name / "data.csv").write_text(f"size,day,price\n{lines}")


@pytest.fixture
def run(make, tmp_path):
    folders = [f"DATA_DIR={tmp_path / 'data'}", f"RESULTS_DIR={tmp_path / 'results'}"]
    return lambda *arguments: make(*arguments, *folders)


@pytest.fixture
def pipeline(scalelab, tmp_path):
    folders = ["--data-dir", tmp_path, "--results-dir", tmp_path / "results"]
    return lambda *arguments, **options: scalelab("pipeline", *arguments, *folders, **options)


def test_the_default_dataset_is_written_trained_on_and_then_kept_current(run, tmp_path):
    first = run("pipeline")
    assert first.returncode == 0, first.stderr
    reporting = tmp_path / "data/08_reporting/example_dataset"
    metrics = json.loads((reporting / "metrics.json").read_text())
    scores = f"accuracy {score_text(metrics, 'score')}"
    second = run("pipeline")
    assert "example_dataset: up to date" in second.stdout
    for result in (first, second):
        assert scores in result.stdout
        assert str(reporting / "report.html") in result.stdout
        assert len(result.stdout.splitlines()) < 20
    assert len(list(tmp_path.glob("results/*/run.json"))) == 1

    (tmp_path / "data/01_raw/example_dataset/dataset.yml").unlink()
    [removal] = [line for line in run("pipeline").stdout.splitlines() if "Removed" in line]
    assert "'06_models/example_dataset/model.pt'" in removal
    assert "Removed" not in run("pipeline").stdout


@pytest.mark.parametrize("file", ["tables/wording.py", "reports/templates/base.html"])
def test_an_edit_to_what_the_nodes_use_of_scalelab_is_a_change(repo, pipeline, tmp_path, file):
    copy = shutil.copytree(repo / "experiments/src/scalelab", tmp_path / "src/scalelab")
    add_dataset(tmp_path, "houses")
    env = {"PYTHONPATH": str(copy.parent)}
    assert "houses: ran" in pipeline("houses", env=env).stdout
    with (copy / file).open("a") as edited:
        edited.write("\nedited = 1\n")
    assert f"(code changed: {copy / file})" in pipeline("houses", "--dry-run", env=env).stdout


def test_it_runs_where_scalelab_lies_among_the_installed_packages(repo, pipeline, tmp_path):
    copy = shutil.copytree(repo / "experiments/src/scalelab", tmp_path / "site-packages/scalelab")
    add_dataset(tmp_path, "houses")
    assert "houses: ran" in pipeline("houses", env={"PYTHONPATH": str(copy.parent)}).stdout


def test_an_unknown_target_is_bad_input_with_a_near_match(pipeline, tmp_path):
    add_dataset(tmp_path, "houses")
    result = pipeline("houses", "--target", "prize")
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert "Did you mean 'price'" in line


def test_a_folder_without_a_table_is_told_every_name_that_would_do(pipeline, tmp_path):
    add_dataset(tmp_path, "houses")
    (tmp_path / "01_raw/houses/data.csv").rename(tmp_path / "01_raw/houses/houses.csv")
    result = pipeline("houses")
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert set(re.findall(r"data\.([\w.]*\w)", line)) == {"csv", "csv.gz", "parquet", "xlsx"}


def test_a_file_past_the_size_limit_is_refused_without_being_hashed(pipeline, tmp_path):
    add_dataset(tmp_path, "huge")
    os.truncate(tmp_path / "01_raw/huge/data.csv", MAX_BYTES + 1)  # sparse: it takes no room
    result = pipeline("huge", "--json")
    assert result.returncode == 2
    assert "limit of 2 GiB" in result.stderr
    assert json.loads(result.stdout)["digests"]["data"] == {}
    [log] = tmp_path.glob("results/*/logs/huge.txt")
    assert "in after_context_created" in log.read_text(), "before the runner hashes its inputs"


def test_pipelines_runs_those_that_match_and_names_each_failure(run, tmp_path):
    data = tmp_path / "data"
    for name in ("x_007", "x_[red]o'neil $(id)", "other"):
        add_dataset(data, name)
    add_dataset(data, "x_empty", rows=0)
    (data / "01_raw/x_misnamed").mkdir()
    result = run("pipelines", "DATASETS=x_*", "JOBS=2")
    assert result.returncode != 0
    assert "3 datasets: 2 ran, 1 failed" in result.stdout
    assert "x_[red]o'neil $(id)" in result.stdout
    assert "x_empty failed: " in result.stderr
    assert "x_misnamed: it has no data.csv" in result.stderr
    assert {page.parent.name for page in data.glob("08_reporting/*/report.html")} == {
        "x_007",
        "x_[red]o'neil $(id)",
    }
    assert "2 up to date, 2 would run" in run("pipelines", "DRY_RUN=1").stdout
    assert "All: forced" in run("pipelines", "DRY_RUN=1", "FORCE=1").stdout


def test_plain_kedro_run_waits_for_the_lock(repo, tmp_path):
    add_dataset(tmp_path, "houses")
    kedro = Path(sys.executable).with_name("kedro")
    command = [kedro, "run", "--params", f"dataset=houses,data_dir={tmp_path}"]
    with dataset_lock(tmp_path, "houses"):
        process = subprocess.Popen(command, cwd=repo / "kedro_project", stdout=subprocess.PIPE)
        assert any(b"Waiting for another run" in line for line in process.stdout)
        assert not (tmp_path / "02_intermediate").exists()
        (tmp_path / "01_raw/houses/data.csv").write_text("size\n1\n2\n")
    process.communicate()
    assert (tmp_path / "08_reporting/houses/report.html").is_file()
    assert (tmp_path / "03_primary/houses/data.csv").read_text() == "size\n1\n2\n"

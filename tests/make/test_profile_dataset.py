"""`make profile DATASET=x`: the pipeline itself, on the first rows."""

import json
import shutil

import pytest

PLANTED = """\
from kedro.pipeline import Node, Pipeline


def rank_prices(table):
    prices = table["price"].tolist()
    ranks = []
    for price in prices:
        ranks.append(sum(other < price for other in prices))
    return ranks


def create_pipeline():
    return Pipeline([Node(rank_prices, "primary", "ranks")])
"""
QUADRATIC_LINE = 8


@pytest.fixture
def project(repo, tmp_path):
    project = tmp_path / "project"
    for folder in ("conf", "src"):
        shutil.copytree(repo / "kedro_project" / folder, project / folder)
    shutil.copy(repo / "kedro_project/pyproject.toml", project)
    (project / "data/01_raw/sales").mkdir(parents=True)
    rows = "".join(f"{row},{row * 7919 % 1000}.5\n" for row in range(4000))
    (project / "data/01_raw/sales/data.csv").write_text(f"id,price\n{rows}")
    return project


def profile(make, project, sizes):
    places = [f"PROJECT={project}", f"RESULTS_DIR={project / 'results'}"]
    return make("profile", "DATASET=sales", f"SIZES={sizes}", *places)


def test_a_quadratic_node_is_named_and_the_data_folder_is_untouched(make, project):
    (project / "src/tabular/pipelines/ranks").mkdir()
    (project / "src/tabular/pipelines/ranks/__init__.py").write_text(PLANTED)
    before = sorted((project / "data").rglob("*"))
    result = profile(make, project, "500,2000")
    assert result.returncode == 0, result.stderr
    [file] = project.glob("results/*/run.json")
    record = json.loads(file.read_text())
    assert record["verdict"] == "grows"
    [finding] = record["findings"]
    assert finding["file"].endswith("ranks/__init__.py")
    assert finding["line"] == QUADRATIC_LINE
    assert sorted((project / "data").rglob("*")) == before


def test_a_size_beyond_the_table_is_refused(make, project):
    result = profile(make, project, "500,5000")
    assert result.returncode != 0
    assert "sales has 4,000 rows, so 5,000 is too large" in result.stderr

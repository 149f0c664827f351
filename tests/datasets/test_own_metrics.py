"""A user's own metrics, and any warning, go wherever ours do."""

import json

import pytest

NODES = """
from kedro.pipeline import Node, Pipeline

def ours(rate):
    print(rate, file=open(".cues/calls", "a"))
    halves = {"validation": {"score": rate / 10}, "test": {"score": 1 - rate / 10}}
    interval = {"score_low": 0.4, "score_high": 0.6}
    return {"score": 0.5, "notes": ["Warning: beware."]} | interval | halves

def forest(rate):
    return {"auc": 1 / rate, "score": 7}

def register_pipelines():
    nodes = [Node(ours, "params:rate", "metrics"), Node(forest, "params:rate", "forest_metrics")]
    return {"__default__": Pipeline(nodes)}
"""


@pytest.fixture
def project(new_project):
    catalog = '"{name}": {type: json.JSONDataset, filepath: "data/out/{name}.json"}'
    settings = {"conf/base/catalog.yml": catalog, "conf/base/parameters.yml": "rate: 4"}
    return new_project({"src/shops/pipeline_registry.py": NODES, ".cues/calls": "", **settings})


def test_they_are_shown_beside_ours_with_the_warning(project):
    for shown in (project.run().stdout, project.run("--all").stdout):
        for text in ("0.50 (0.40 to 0.60)", "0.250", "forest_metrics.score", "Warning: beware."):
            assert text in shown
    project.command("report")
    for page in (project.results / "index.html", *project.results.glob("*/report.html")):
        assert "beware." in page.read_text()
        assert "auc" in page.read_text()


def test_a_run_does_not_reproduce_once_they_differ_though_no_file_holds_them(project):
    source = project.root / "src/shops/pipeline_registry.py"
    (project.root / "conf/base/catalog.yml").write_text(
        "metrics: {type: json.JSONDataset, filepath: data/out/metrics.json}"
    )
    project.run("--name", "first")
    source.write_text(source.read_text().replace("1 / rate", "2 / rate"))
    again = project.command("reproduce", "first")
    assert (again.returncode, "auc" in again.stdout) == (1, True)


def test_a_sweep_ranks_by_them(project):
    shown = project.run("--params", "rate=2,1", "--metric", "auc", verb="sweep").stdout
    assert "Best: rate=1." in shown
    assert "Warning: beware." in shown


def test_a_sweep_chooses_on_some_rows_and_reports_on_others(project):
    record = json.loads(project.run("--params", "rate=1,2", "--json", verb="sweep").stdout)
    best = record["summary"]["rankings"][0]["settings"][0]
    assert (best["params"], best["mean"], best["tested"]) == ({"rate": 2}, 0.2, 0.8)
    page = (project.results / record["id"] / "report.html").read_text()
    assert "it scores 0.8000" in page
    assert "flatters" not in page


def test_a_metric_that_no_trial_can_have_stops_the_sweep_after_the_first(project):
    grid = "rate=" + ",".join(map(str, range(1, 9)))
    result = project.run("--params", grid, "--metric", "aux", "--jobs", "1", verb="sweep")
    assert (result.returncode, "Did you mean 'auc'" in result.stderr) == (2, True)
    assert (project.root / ".cues/calls").read_text() == "1\n"

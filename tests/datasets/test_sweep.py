"""`scalelab sweep`, of a pipeline and of a script."""

import csv
import json
import signal

import pytest

NODES = """
import os, time
from kedro.pipeline import Node, Pipeline

def note(line):
    print(line, file=open(".cues/calls", "a"))

def load(source):
    note(f"load-{source}")
    return source

def fit(loaded, rate, seed):
    note("fit")
    while rate == 2 and os.path.exists(".cues/hold"):
        open(".cues/held", "w")
        time.sleep(0.05)
    return {"loss": loaded / rate + seed / 100, "by": "=me"}

def register_pipelines():
    nodes = [Node(load, "source", "loaded")]
    nodes += [Node(fit, ["loaded", "params:rate", "params:seed"], "m")]
    return {"__default__": Pipeline(nodes)}
"""
PROJECT = {
    "src/shops/pipeline_registry.py": NODES,
    "conf/base/parameters.yml": "rate: 1\nseed: 0\n",
    "conf/base/catalog.yml": """
source: {type: json.JSONDataset, filepath: "data/in/${runtime_params:dataset}.json"}
m: {type: json.JSONDataset, filepath: "data/out/${runtime_params:dataset}/result.json"}
""",
    ".cues/calls": "",
    "data/in/a.json": "1",
    "data/in/b.json": "2",
}
SCRIPT = {
    "job/experiment.toml": 'kind = "run"\nscript = "job.py"\nargs = ["{rate}"]\n[params]\nrate = 1',
    "job/job.py": """
import json, os, sys, time
print("fit", file=open("../.cues/calls", "a"))
while sys.argv[1] == "2" and os.path.exists("../.cues/hold"):
    open("../.cues/held", "w")
    time.sleep(0.05)
with open(os.environ["SCALELAB_OUTPUT"] + "/metrics.json", "w") as file:
    json.dump({"loss": 1 / int(sys.argv[1])}, file)
""",
}


@pytest.fixture
def project(new_project):
    project = new_project(PROJECT | SCRIPT)
    yield project
    project.stop()


def calls(project):
    return sorted((project.root / ".cues/calls").read_text().split())


def rows(project):
    with max(project.results.glob("*/trials.csv")).open() as file:
        return list(csv.DictReader(file))


def test_every_combination_runs_apart_from_the_datasets_outputs(project):
    given = ("--params", "seed=0,1 rate=0,1,2", "--jobs", "2", "--name", "rates")
    result = project.run(*given, verb="sweep")
    assert result.returncode == 1
    assert "Trial 1 (a seed=0 rate=0) and 3 more failed: ZeroDivisionError" in result.stderr
    assert "Best: rate=2. Its lead, 0.5000 ± 0.0000, is more than the noise" in result.stdout
    assert "flatters the winner" in result.stdout
    assert calls(project) == ["fit"] * 12 + ["load-1", "load-2"]
    assert not project.files()
    table = rows(project)
    assert list(table[0]) == ["trial", "dataset", "seed", "rate", "loss", "by", "status", "error"]
    assert list(table[-1].values()) == ["12", "b", "1", "2", "1.01", "'=me", "ok", ""]
    assert "data-chart=" in max(project.results.glob("*/report.html")).read_text()

    assert "PARAMS='seed=1 rate=2'" in project.command("restore", "rates", "--trial", "12").stdout
    assert json.loads(project.files()["out/b/result.json"])["loss"] == 1.01
    assert "Reproduced: 12 trials" in project.command("reproduce", "rates").stdout
    project.write("data/in/b.json", "3")
    assert "trial 12, loss: 1.01 -> 1.51" in project.command("reproduce", "rates").stdout
    assert "1 run" in project.command("report").stdout


def test_an_interrupted_sweep_goes_on(project):
    project.write(".cues/hold", "")
    arguments = ("a", "--params", "rate=1,2,4", "--jobs", "1")
    command = project.start(*arguments, verb="sweep")
    project.wait_until((project.root / ".cues/held").exists)
    command.send_signal(signal.SIGINT)
    assert "The same command goes on" in project.finish(command).stderr
    (project.root / ".cues/hold").unlink()
    assert "1 of 3 trials are already done" in project.run(*arguments, verb="sweep").stderr
    assert calls(project) == ["fit"] * 4 + ["load-1"]
    assert [row["loss"] for row in rows(project)] == ["1.0", "0.5", "0.25"]


def test_a_script_is_swept_resumed_and_reproduced(project):
    project.write(".cues/hold", "")
    arguments = ("--experiment", project.root / "job", "--params", "rate=1,2,0", "--jobs", "1")
    command = project.start(*arguments, verb="sweep", in_project=False)
    project.wait_until((project.root / ".cues/held").exists)
    command.send_signal(signal.SIGINT)
    project.finish(command)
    (project.root / ".cues/hold").unlink()
    result = project.command("sweep", *arguments, "--name", "rates")
    assert "Best: rate=2" in result.stdout
    assert "With one seed there is no telling" in result.stdout
    assert calls(project) == ["fit"] * 4
    assert [row["status"] for row in rows(project)] == ["ok", "ok", "failed"]
    assert len(list(project.results.glob("*/trials/*/output/metrics.json"))) == 3
    assert "Reproduced: 3 trials" in project.command("reproduce", "rates").stdout


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("", "Say what to sweep"),
        ("dataset=a,b", "PARAMS cannot set dataset"),
        ("rat=1,2", "Did you mean rate"),
        ("rate=1,1.0", "the same value twice"),
        (" ".join(f"k{n}=0,1" for n in range(40)), "a sweep takes up to 10,000"),
    ],
)
def test_a_bad_grid_is_refused(project, params, message):
    result = project.run("--params", params, verb="sweep")
    assert result.returncode == 2
    assert message in result.stderr

"""Whatever was edited, run, killed, restored or pruned before, a result is that of a clean run."""

import hashlib
import json
import random

import pytest

NODES = """
import glob, os, signal
from pathlib import Path
from kedro.pipeline import Node, Pipeline

def prepare(source, rate):
    return {"source": source, "rate": rate, "code": CODE}

def enrich(prepared):
    shards = sum(int(Path(file).read_text()) for file in glob.glob("shards/*"))
    return prepared | {"shards": shards, "flag": os.path.exists("flag"), "shop": os.getenv("SHOP")}

def fit(enriched, seed):
    if os.path.exists(".cues/kill"):
        os.kill(os.getppid(), signal.SIGKILL)
        signal.pause()
    return enriched | {"loss": seed}

def register_pipelines():
    nodes = [Node(prepare, ["source", "params:rate"], "prepared"), Node(enrich, "prepared", "rich")]
    return {"__default__": Pipeline([*nodes, Node(fit, ["rich", "params:seed"], "result")])}
"""
CATALOG = """
source: {type: json.JSONDataset, filepath: "data/01_raw/${runtime_params:dataset}/data.json"}
rich: {type: json.JSONDataset, filepath: "data/out/${runtime_params:dataset}/rich.json"}
result: {type: json.JSONDataset, filepath: "data/out/${runtime_params:dataset}/metrics.json"}
"""
# Few values, so that earlier states come back and there is something to reuse.
CHOICES = {
    "code": [1, 2],
    "rate": [1, 2],
    "source": [1, 2],
    "shards": [0, 1, 3],
    "flag": [False, True],
    "shop": [None, "north"],
}


def files_for(state):
    return {
        "src/shops/pipeline_registry.py": NODES.replace("CODE", str(state["code"])),
        "data/01_raw/a/dataset.yml": "rate: 2" if state["rate"] == 2 else None,
        "data/01_raw/a/data.json": str(state["source"]),
        "shards/1": "1" if state["shards"] else None,
        "shards/2": "2" if state["shards"] == 3 else None,
        "flag": "" if state["flag"] else None,
    }


@pytest.mark.parametrize("seed", range(2))
def test_each_result_and_each_record_is_true(new_project, seed):
    settings = {"conf/base/parameters.yml": "rate: 1\nseed: 0", "conf/base/catalog.yml": CATALOG}
    project, draw = new_project(settings), random.Random(seed)
    state, runs, reused = {key: values[0] for key, values in CHOICES.items()}, [], 0
    for _ in range(25):
        key = draw.choice([*CHOICES])
        state[key] = draw.choice(CHOICES[key])
        for path, text in (files := files_for(state)).items():
            (project.root / path).unlink(missing_ok=True)
            if text is not None:
                project.write(path, text)
        project.variables = {"SHOP": state["shop"]} if state["shop"] else {}
        action = draw.choice(["run", "run", "run", "sweep", "sweep", "kill", "restore", "prune"])
        arguments = ["a", "--json"] + ["--params", "seed=0,1"] * (action == "sweep")
        if action == "kill":
            project.write(".cues/kill", "")
            project.run(*arguments)
            (project.root / ".cues/kill").unlink()
        elif action == "restore" and runs:
            run, made = draw.choice(runs)
            restored = project.command("restore", run)
            assert "pruned" in restored.stderr or result_in(project) == made
        elif action == "prune" and runs:
            project.command("space", "--prune", "--keep", "1")
        else:
            done = project.run(*arguments, verb="sweep" if action == "sweep" else "pipeline")
            record = json.loads(done.stdout)
            entries = record.get("trials") or [record["datasets"]["a"]]
            for loss, entry in enumerate(entries):
                assert entry["metrics"] == state | {"loss": loss}, done.stderr
                reused += entry["status"] == "up_to_date" or len(entry["reused"])
            if action != "sweep":
                assert result_in(project) == state | {"loss": 0}
                runs.append((record["id"], result_in(project)))
            named = {name: sha for role in record["digests"].values() for name, sha in role.items()}
            for path, text in files.items():
                if path != "flag":
                    assert named.get(path) == (text and hashlib.sha256(text.encode()).hexdigest())
    assert reused > 3


def result_in(project):
    return json.loads(project.files()["out/a/metrics.json"])

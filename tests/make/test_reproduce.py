import json
import shutil

import pytest

SCRIPT = """\
import sys
from pathlib import Path

import helper

rows = list(range(int(sys.argv[2])))
for step in range(20):
    helper.batch(rows, step)
Path(__file__).with_name("checkpoint.txt").write_text("small run")
"""
HELPER = "def batch(rows, step):\n    return rows[step : step + 8]\n"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def only_run(results):
    (folder,) = results.glob("[!.]*")
    return folder


def test_a_profile_reproduces_until_a_helper_module_changes(make, scalelab, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text(HELPER)
    results = f"RESULTS_DIR={tmp_path}/results"
    make("profile", f"SCRIPT={tmp_path}/train.py", "SIZES=20000,80000", results)
    run = only_run(tmp_path / "results")
    shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)

    before = snapshot(tmp_path)
    same = make("reproduce", f"RUN={run.name}", results)
    assert same.returncode == 0, same.stdout + same.stderr
    assert "Reproduced" in same.stdout
    assert snapshot(tmp_path) == before

    (tmp_path / "helper.py").write_text(HELPER.replace("    return", "    step += 1\n    return"))
    different = scalelab("reproduce", run)
    assert different.returncode == 1
    assert "helper.py:3: none -> 20" in different.stdout
    assert f"Code file {tmp_path}/helper.py changed" in different.stdout
    assert "train.py changed" not in different.stdout

    (tmp_path / "helper.py").unlink()
    broken = scalelab("reproduce", run)
    assert broken.returncode == 1
    assert "No module named 'helper'" in broken.stdout
    assert "helper.py is gone" in broken.stdout


def test_a_pipeline_reproduces_with_its_recorded_settings_until_its_data_changes(make, tmp_path):
    raw = tmp_path / "data/01_raw/lines"
    raw.mkdir(parents=True)
    (raw / "data.csv").write_text("x,y\n" + "".join(f"{n},{n * 2 + n % 3}\n" for n in range(100)))
    (raw / "dataset.yml").write_text("target: y\ntraining: {epochs: 2, members: 1}\n")
    make(
        "pipeline", "DATASET=lines", f"DATA_DIR={tmp_path}/data", f"RESULTS_DIR={tmp_path}/results"
    )
    run = only_run(tmp_path / "results")
    outputs = json.loads((run / "run.json").read_text())["datasets"]["lines"]["outputs"]
    assert any(path.startswith("06_models/") for path in outputs)

    (raw / "dataset.yml").write_text("target: x\n")
    before = snapshot(tmp_path)
    same = make("reproduce", f"RUN={run}")
    assert same.returncode == 0, same.stdout + same.stderr
    assert f"{len(outputs)} output files are the same" in same.stdout
    assert "dataset.yml changed" in same.stdout
    assert snapshot(tmp_path) == before

    (raw / "data.csv").write_text(
        (raw / "data.csv").read_text().replace("\n50,102\n", "\n50,103\n")
    )
    different = make("reproduce", f"RUN={run}")
    assert different.returncode != 0
    assert "03_primary/lines/data.csv: sha256:" in different.stdout
    assert f"Data file {raw}/data.csv changed" in different.stdout


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({}, "is damaged: it has no"),
        ({"kind": "novel"}, "kind 'novel'"),
        ({"failure": {}}, "no result to reproduce"),
    ],
)
def test_a_record_that_cannot_be_reproduced_is_bad_input(scalelab, tmp_path, extra, message):
    header = {"format": 1, "id": "x", "kind": "profile", "title": "x", "started": "2026"}
    (tmp_path / "run.json").write_text(json.dumps(header | extra))
    finished = scalelab("reproduce", tmp_path)
    assert finished.returncode == 2
    assert message in finished.stderr

"""Comparison, on real records of format 1. Later releases must keep opening these files."""

import copy
import shutil
from pathlib import Path

import pytest
from rich.console import Console

from scalelab.reports.reproduction import show_reproduction
from scalelab.runs.compare import Difference, changes, differences, results
from scalelab.runs.own_changes import own_causes
from scalelab.runs.reproduce import Reproduction, reproduce_run
from scalelab.runs.store import Run, read_run

FORMAT_1 = Path(__file__).with_name("format1")


def two_copies(kind):
    record = read_run(FORMAT_1 / kind).record
    return record, copy.deepcopy(record)


@pytest.mark.parametrize(
    ("kind", "subject", "value"),
    [
        ("profile", "verdict", "grows"),
        ("experiment", "no_grad: verdict", "ok"),
        ("pipeline", "dataset lines", "finished"),
        ("pipeline_edition_2", "dataset two", "finished"),
        ("resolver", "pip install alpha beta, chosen, alpha", "1.0"),
        ("run", "accuracy", 0.9775),
    ],
)
def test_each_kind_opens_and_equals_itself(kind, subject, value):
    record, again = two_copies(kind)
    assert results(record)[subject] == value
    assert (differences(record, again), changes(record, again)) == ([], [])


def test_seconds_and_the_order_of_findings_do_not_count():
    record, again = two_copies("profile")
    other = {"file": "other.py", "line": 1, "cause": "unknown"}
    record["findings"].append(other)
    again["findings"].insert(0, other)
    again["seconds"], again["figures"] = 99, {}
    assert differences(record, again) == []


def test_a_verdict_a_blamed_line_and_a_count_each_count():
    record, again = two_copies("experiment")
    variant = again["variants"]["requires_grad"]
    variant["verdict"] = "inconclusive"
    variant["findings"][0]["line"] += 1
    variant["counts"]["8000"]["tensor_bytes"] += 1
    assert [difference.subject for difference in differences(record, again)] == [
        "requires_grad: verdict",
        "requires_grad: blamed lines",
        "requires_grad: count, 8000, tensor_bytes",
    ]


def test_a_pipeline_is_compared_by_its_files_and_not_by_whether_it_was_up_to_date():
    record, again = two_copies("pipeline")
    record["datasets"]["lines"]["status"] = "up_to_date"
    outputs = again["datasets"]["lines"]["outputs"]
    weights = outputs.pop("06_models/lines/model.pt")
    outputs["new.csv"] = "abc"
    assert differences(record, again) == [
        Difference("06_models/lines/model.pt", f"sha256:{weights}", None),
    ]


def test_searches_that_ran_out_of_time_are_not_compared_by_attempts():
    record, again = two_copies("resolver")
    first, second = (one["parts"][1]["searches"][0] for one in (record, again))
    second["attempts"] += 1
    assert len(differences(record, again)) == 1
    first["outcome"] = second["outcome"] = "timed_out"
    assert differences(record, again) == []


def test_changes_name_the_file_the_platform_and_the_package():
    record, again = two_copies("profile")
    again["digests"]["code"] = dict.fromkeys(record["digests"]["code"], "other")
    again["digests"]["data"]["rows.csv"] = "abc"
    again["platform"]["machine"] = "arm64"
    again["packages"]["torch"] = "3.0"
    assert changes(record, again) == [
        "Code file /project/train.py changed",
        "Data file rows.csv is new",
        "Platform, machine: x86_64 -> arm64",
        "Package torch: 2.13.0+cpu -> 3.0",
    ]


def test_what_was_retired_is_a_cause_only_since_the_run_and_is_named_once():
    record = two_copies("run")[0]
    metrics = [{"notes": ["Retired: x", "Read y"]}, {"notes": ["Retired: x"]}, {"notes": 3}, None]
    again = record | {"trials": [{"metrics": each} for each in metrics]}
    assert own_causes(record, again) == ["Retired: x"]
    assert own_causes(again, again) == []


def test_a_run_from_another_checkout_is_repeated_in_this_one(tmp_path, monkeypatch):
    (tmp_path / "requirements/src/scalelab_env").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "requirements")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")  # so that it is put back afterwards
    run = read_run(shutil.copytree(FORMAT_1 / "pipeline", tmp_path / "results/run"))
    asked = []

    def rerun(record, scratch):
        asked.append((Path.cwd(), Path(record["settings"]["project"])))
        return Run(scratch, record)

    assert reproduce_run(run, rerun).succeeded
    assert asked == [(tmp_path, tmp_path / "kedro_project")]


def test_a_run_copied_to_a_workspace_inside_its_own_is_repeated_there(tmp_path, monkeypatch):
    inner = tmp_path / "worktrees/fix"
    for workspace in (tmp_path, inner):
        (workspace / "requirements/src/scalelab_env").mkdir(parents=True)
    monkeypatch.chdir(inner)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")
    record = two_copies("profile")[0] | {"workspace": str(tmp_path), "cwd": str(tmp_path)}
    run = Run(inner / "results/run", record)
    assert reproduce_run(run, lambda moved, scratch: Run(scratch, moved)).again["cwd"] == str(inner)


def test_parts_that_ran_neither_time_are_not_passed_off_as_reproduced():
    record = two_copies("resolver")[0]
    record["parts"] = [{"title": "The search", "status": status} for status in ("ran", "not_run")]
    console = Console(record=True, width=200)
    show_reproduction(console, Reproduction(record, record, [], []))
    assert "1 of 2 parts did not run, as before" in console.export_text()

"""Parts 1 and 2 with the real pips. Part 3 is given no interpreter."""

import json


def test_the_experiment(make, tmp_path):
    """One test, so that parallel workers do not each pay for the run."""
    finished = make("resolver", f"RESULTS_DIR={tmp_path}", f"INTERPRETER={tmp_path}/no-python")
    assert finished.returncode == 0, finished.stderr
    (folder,) = tmp_path.iterdir()
    parts = json.loads((folder / "run.json").read_text())["parts"]
    assert [part["status"] for part in parts] == ["ran", "ran", "not_run"]
    check_scenarios(parts[0])
    check_searches(parts[1]["searches"])
    page = (folder / "report.html").read_text()
    for shown in ("no-python is not a working Python 3.10", "no version of charts fitted"):
        assert shown in page
        assert shown in " ".join(finished.stdout.split())


def check_scenarios(part):
    # Without a Python that the old pips run on, the current one still gives both resolvers.
    assert len(part["trials"]) == 3 * (5 - len(part["left_out"]))
    assert not part["left_out"] or part["python"] != "3.11"
    assert {(one["case"], one["resolver"], one["outcome"]) for one in part["trials"]} == {
        ("Both in one command", "legacy", "broken"),
        ("Both in one command", "backtracking", "sound"),
        ("One after the other", "legacy", "broken"),
        ("One after the other", "backtracking", "broken"),
        ("One after the other, through a lock", "legacy", "sound"),
        ("One after the other, through a lock", "backtracking", "sound"),
    }
    for trial in part["trials"]:
        is_sound = trial["outcome"] == "sound"
        assert trial["exit_status"] == 0
        assert trial["pip_check"]["passed"] == trial["imports"]["passed"] == is_sound
        assert trial["installed"]["core"] == ("1.0" if is_sound else "2.0")


def check_searches(searches):
    simple, deep, impossible = searches
    assert simple["chosen"] == {"alpha": "1.0", "beta": "1.0", "core": "1.0"}
    undone = simple["tree"][0]
    assert (undone["name"], undone["version"], undone["outcome"]) == ("alpha", "2.0", "undone")
    assert undone["tried"][0]["reason"] == "needs core<2, but alpha 2.0 needs core>=2"
    assert (deep["chosen"]["dashboard"], deep["backtracks"]) == ("1.0", 1)
    assert impossible["outcome"] == "failed"

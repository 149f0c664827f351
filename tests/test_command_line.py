"""Slips that anyone makes at the prompt."""

import json

import pytest


def test_a_mistyped_command_gets_a_suggestion(scalelab):
    done = scalelab("pipline")
    assert (done.returncode, "Did you mean 'pipeline'?" in done.stderr) == (2, True)


def test_a_path_may_start_at_home(scalelab, tmp_path):
    (home := tmp_path / "home").mkdir()
    scalelab("report", "--results-dir=~/runs", cwd=tmp_path, env={"HOME": str(home)})
    assert [*tmp_path.rglob("index.html")] == [home / "runs/index.html"]


@pytest.mark.parametrize(("second", "expected"), [("b=4", {"a": 3, "b": 4}), ("a=4", None)])
def test_no_params_are_dropped_when_the_flag_is_repeated(scalelab, tmp_path, second, expected):
    (tmp_path / "job.py").write_text("")
    (tmp_path / "experiment.toml").write_text(
        'kind = "run"\nscript = "job.py"\nargs = ["{a}", "{b}"]\n[params]\na = 1\nb = 2\n'
    )
    done = scalelab("run", "--json", "--params", "a=3", "--params", second, ".", cwd=tmp_path)
    if expected:
        assert json.loads(done.stdout)["settings"]["params"] == expected
    else:
        assert "gives a twice" in done.stderr


def test_a_failed_profile_is_listed_and_has_nothing_to_view(profile, scalelab, tmp_path):
    assert "failure" in profile("raise ValueError", sizes="", args=[]).record
    listed, viewed = (scalelab(command, cwd=tmp_path) for command in ("report", "view"))
    assert (listed.stdout.startswith("1 run:"), listed.stderr) == (True, "")
    assert "has no profile to show" in viewed.stderr

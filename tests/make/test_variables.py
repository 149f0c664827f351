"""What make hands to scalelab, seen by a stand-in that prints its arguments."""

import json
import re
import shutil
import sys

import pytest

AWKWARD = """it's "a" $HOME $(shell touch by-make) ${X} `touch by-shell` a,b; * #\\ é
touch by-line-break"""
PRINT_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"
VARIABLES = {
    "profile": "AGAINST ALLOW ARGS AT BUDGET DATA DATASET DATA_DIR EXPECT EXPERIMENT GUARD SCRIPT"
    " INTERPRETER MODULE PROJECT RESULTS_DIR SECONDS SET SIZES STEPS SUMMARY TARGET TIMEOUT"
    " TOLERANCE",
    "watch": "ALLOW ARGS INTERPRETER MODULE PID RESULTS_DIR SCRIPT SECONDS",
    "view": "RUN RESULTS_DIR",
    "pipeline": "DATASET TARGET PARAMS INTERPRETER DATA_DIR RESULTS_DIR",
    "sweep": "PARAMS DATASETS EXPERIMENT METRIC GOAL JOBS",
    "restore": "RUN DATASET TRIAL DATA_DIR",
    "space": "KEEP RESULTS_DIR",
    "pipelines": "DATASETS JOBS SCHEDULER",
    "predict": "DATASET INPUT OUTPUT RUN MODEL READ INTERPRETER",
    "split": "SOURCE BY EDGES EVERY",
    "resolver": "REQUIREMENTS INTERPRETER TIMEOUT",
    "run": "EXPERIMENT PARAMS",
    "name": "RUN",
    "unname": "RUN",
    "pack": "RUN OUTPUT",
    "unpack": "INPUT",
    "reproduce": "RUN PARAMS CODE",
    "report": "RESULTS_DIR",
    "env": "VENV SCALELAB_SOURCE",
    "lock": "UPGRADE",
}


@pytest.fixture
def arguments_of(make, repo, tmp_path):
    shutil.copy(repo / "Makefile", tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("scalelab", "python"):
        program = tmp_path / ".venv/bin" / name
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -Sc "{PRINT_ARGUMENTS}" "$@"\n')
        program.chmod(0o755)

    def run(*words, env=None):
        done = make(*words, cwd=tmp_path, env={"PYTHON": ".venv/bin/python", **(env or {})})
        assert done.returncode == 0, done.stderr
        assert not list(tmp_path.glob("by-*"))
        return json.loads(done.stdout.splitlines()[-1])

    return run


@pytest.mark.parametrize("target", VARIABLES)
def test_variables_arrive_as_text(arguments_of, target):
    names = {*VARIABLES[target].split()} - {"MODULE" if target == "profile" else "SCRIPT"}
    values = {name: f"{name}: {AWKWARD}" for name in names}
    on_the_line = arguments_of(target, *(f"{name}={value}" for name, value in values.items()))
    assert arguments_of(target, env=values) == on_the_line
    assert set(values.values()) <= {re.sub(r"^--[a-z-]+=", "", word) for word in on_the_line}


def test_every_variable_is_kept_from_makes_own_expansion(arguments_of, repo):
    recipes = (repo / "Makefile").read_text()
    names = {
        *re.findall(r"call (?:text|option|switch),(?:[a-z-]+,)?([A-Z_]+)", recipes),
        "TORCH_INDEX",
    }
    assert {"SCRIPT", "FORCE", "VENV"} < names
    assert arguments_of("report", env=dict.fromkeys(names, AWKWARD))[0] == "report"


@pytest.mark.parametrize(("target", "name"), [("pipeline", "SET"), ("pipelines", "DATASET")])
def test_a_variable_that_the_target_does_not_use_is_refused(make, target, name):
    done = make("-n", target, f"{name}=x")
    assert done.returncode == 2
    assert f"does not use {name}=" in done.stderr


@pytest.mark.parametrize(("given", "meant"), [("DATSET", "DATASET"), ("dry_run", "DRY_RUN")])
def test_a_misspelt_variable_is_refused(make, given, meant):
    done = make("-n", "pipeline", f"{given}=x")
    assert (done.returncode, f"Did you mean {meant}=?" in done.stderr) == (2, True)


def test_params_without_their_quotes_are_refused(make):
    done = make("-n", "pipeline", "PARAMS=seed=1", "training.epochs=2")
    assert (done.returncode, "Put it in PARAMS" in done.stderr) == (2, True)


def test_a_variable_for_the_job_itself_is_let_through(arguments_of):
    assert arguments_of("run", "EXPERIMENT=a", "CUDA_VISIBLE_DEVICES=0")[0] == "run"


def test_a_script_and_a_module_are_refused_together(make):
    assert "not both" in make("-n", "profile", "SCRIPT=a.py", "MODULE=b").stderr


def test_a_variable_that_a_calling_make_hands_down_is_only_warned_of(make, repo, tmp_path):
    (tmp_path / "outer.mk").write_text(f"train:\n\t$(MAKE) -C '{repo}' help\n")
    done = make("-f", str(tmp_path / "outer.mk"), "DATASET=x")
    assert done.returncode == 0
    assert "does not use DATASET=" in done.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["SCRIPT=a.py", "SIZES=1,2"], ["--args=--size {size}"]),
        (["MODULE=a", "SIZES=1,2"], ["--args=--size {size}"]),
        (["SCRIPT=a.py"], []),
        (["SCRIPT=a.py", "ARGS=-n {size}"], ["--args=-n {size}"]),
        (["SCRIPT=a.py", "SIZES=1,2", "ARGS="], []),
        (["SCRIPT=a.py", "SIZES=1,2", "SET=ROWS"], []),
        (["SCRIPT=a.py", "SIZES=1,2", "DATA=a.csv"], []),
        ([], []),
    ],
)
def test_a_script_gets_a_size_flag_unless_told_otherwise(arguments_of, words, expected):
    assert [word for word in arguments_of("profile", *words) if "--args" in word] == expected


def test_a_switch_takes_yes_and_no_and_nothing_else(arguments_of, make, tmp_path):
    for word in ("1", "yes", "True"):
        assert "--network" in arguments_of("reproduce", f"NETWORK={word}")
    for word in ("0", "n", "False", "off", ""):
        assert "--network" not in arguments_of("profile", f"NETWORK={word}")
    for words in ("never", "no yes"):
        assert "NETWORK= takes 1 or 0" in make("profile", f"NETWORK={words}", cwd=tmp_path).stderr


def test_bare_make_prints_the_targets(make):
    listed = set(re.findall(r"^make (\S+)", make().stdout, re.MULTILINE))
    assert listed >= {*VARIABLES, "help", "env-check", "recover", "test", "lint", "bench"}

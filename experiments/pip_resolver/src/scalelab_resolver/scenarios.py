"""Part 1: what each resolver, and a lock, leaves behind when two packages disagree."""

import re
from contextlib import suppress
from itertools import product
from pathlib import Path

from scalelab.runs.store import Record
from scalelab_env.interpreters import RUNNING, Python
from scalelab_resolver.conclusions import conclude_scenarios
from scalelab_resolver.experiment import Experiment, Installer, Scenario
from scalelab_resolver.interpreters import find_python
from scalelab_resolver.lab import Lab
from scalelab_resolver.processes import NotRunError
from scalelab_resolver.trials import Plan, run_trials

_OLDER_PYTHONS = ("3.11", "3.10")


def run_scenarios(experiment: Experiment, lab: Lab, wheelhouse: Path, named: Path | None) -> Record:
    python = _python_for(experiment.installers, named)
    usable = [one for one in experiment.installers if not python.is_newer_than(one.newest_python)]
    plans = []
    for number, scenario in enumerate(experiment.scenarios):
        steps = scenario.steps
        if scenario.lock:
            steps = _lock_steps(scenario, lab, wheelhouse, wheelhouse.with_name(f"locks-{number}"))
        modules = sorted({_module(wanted) for step in scenario.steps for wanted in step})
        plans += [Plan(scenario.name, one, wheelhouse, steps, modules) for one in usable]
    trials = run_trials(lab, python, plans)
    return {
        "python": python.version,
        "packages": [
            {"name": package.name, "version": package.version, "requires": package.requires}
            for package in experiment.packages
        ],
        "cases": {scenario.name: _commands(scenario) for scenario in experiment.scenarios},
        "trials": trials,
        "left_out": [
            f"pip {one.pip} was not run: it needs Python {one.newest_python} or older, "
            "and none was found. Name one with INTERPRETER= (--python)."
            for one in experiment.installers
            if one not in usable
        ],
        "conclusions": conclude_scenarios(trials),
    }


def _python_for(installers: list[Installer], named: Path | None) -> Python:
    """An interpreter on which every pip runs, if there is one."""
    if any(RUNNING.is_newer_than(one.newest_python) for one in installers):
        for given, version in product((named, None), _OLDER_PYTHONS):
            with suppress(NotRunError):
                return find_python(version, given)
    return RUNNING


def _lock_steps(scenario: Scenario, lab: Lab, wheelhouse: Path, folder: Path) -> list[list[str]]:
    """Compile each step as a user would: edit requirements.in, and update the lock beside it."""
    folder.mkdir()
    steps = []
    with lab.sandbox(RUNNING, "pip-tools") as sandbox:
        for number, wanted in enumerate(scenario.steps):
            (sandbox.folder / "requirements.in").write_text("\n".join(wanted), encoding="utf-8")
            options = ("--generate-hashes", "--no-emit-find-links", "--cache-dir=cache")
            compiled = sandbox.run("-m", "piptools", "compile", *options, wheelhouse=wheelhouse)
            if not compiled.succeeded:
                raise NotRunError(f"pip-tools cannot lock {' '.join(wanted)}: {compiled.excerpt()}")
            lock = folder / f"{number}.txt"
            lock.write_bytes((sandbox.folder / "requirements.txt").read_bytes())
            steps.append(["--require-hashes", "-r", str(lock)])
    return steps


def _module(requirement: str) -> str:
    return re.split(r"[^\w-]", requirement)[0].replace("-", "_")


def _commands(scenario: Scenario) -> str:
    form = "lock and install {}" if scenario.lock else "pip install {}"
    return "; ".join(form.format(" ".join(step)) for step in scenario.steps)

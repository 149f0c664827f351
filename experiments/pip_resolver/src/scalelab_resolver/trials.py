"""One trial: an installer runs its commands in a new environment, and two judges look at it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

from scalelab_env.interpreters import Python
from scalelab_resolver.experiment import Installer
from scalelab_resolver.lab import Lab

Outcome = Literal["sound", "broken", "refused"]


class Judgement(TypedDict):
    passed: bool
    says: str


class Trial(TypedDict):
    case: str
    pip: str
    resolver: str
    outcome: Outcome
    exit_status: int | None
    pip_says: str
    installed: dict[str, str]
    pip_check: Judgement
    imports: Judgement


@dataclass(frozen=True)
class Plan:
    """`steps` holds the arguments of each `pip install`; `modules` must import afterwards."""

    case: str
    installer: Installer
    wheelhouse: Path
    steps: Sequence[Sequence[str]]
    modules: Sequence[str]


def run_trial(lab: Lab, python: Python, plan: Plan) -> Trial:
    installer = plan.installer
    install = ("-m", "pip", "install", "--no-compile", "--only-binary=:all:", *installer.flags)
    with lab.sandbox(python, installer.pins) as sandbox:
        for arguments in plan.steps:
            last = sandbox.run(*install, *arguments, wheelhouse=plan.wheelhouse)
            if not last.succeeded:
                break
        check = sandbox.run("-m", "pip", "check", wheelhouse=plan.wheelhouse)
        statement = f"import {', '.join(plan.modules)}"
        imports = sandbox.run("-B", "-c", statement, wheelhouse=plan.wheelhouse)
        installed = sandbox.installed()
    is_sound = check.succeeded and imports.succeeded
    complained = any(line.startswith("ERROR") for line in last.output.splitlines())
    return Trial(
        case=plan.case,
        pip=installer.pip,
        resolver=installer.resolver,
        outcome="refused" if not last.succeeded else "sound" if is_sound else "broken",
        exit_status=last.exit_status,
        pip_says=last.excerpt() if complained or not last.succeeded else "",
        installed=installed,
        pip_check={"passed": check.succeeded, "says": "" if check.succeeded else check.last_line},
        imports={
            "passed": imports.succeeded,
            # What follows is the module's path in an environment that no longer exists.
            "says": "" if imports.succeeded else imports.last_line.partition(" (/")[0],
        },
    )


def run_trials(lab: Lab, python: Python, plans: Sequence[Plan]) -> list[Trial]:
    for name in dict.fromkeys(plan.installer.pins for plan in plans):
        lab.tools(name)  # fetch each pip once, before the trials race for it
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda plan: run_trial(lab, python, plan), plans))

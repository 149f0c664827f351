"""Part 3: a reported failure with real wheels, and controls that tell resolver from tags."""

import re
from pathlib import Path

from scalelab.runs.store import Record
from scalelab_env.interpreters import Python
from scalelab_resolver.conclusions import PUBLISHED, RENAMED, conclude_wheel_tags
from scalelab_resolver.experiment import Experiment
from scalelab_resolver.interpreters import find_python
from scalelab_resolver.lab import Lab
from scalelab_resolver.processes import NotRunError
from scalelab_resolver.trials import Plan, run_trials


def run_wheel_tags(experiment: Experiment, lab: Lab, scratch: Path, named: Path | None) -> Record:
    case = experiment.tag_case
    python = find_python(case.python, named)
    with lab.sandbox(python, experiment.current.pins) as downloader:
        published = lab.wheels(case.pins, downloader)
    pips = {one.pip: one.pins for one in (*case.installers, *case.renamed)}
    wanted = {pip: _preferred_tag(lab, python, pins, published) for pip, pins in pips.items()}
    steps, modules = [[case.requirement]], [case.module]
    plans = [Plan(PUBLISHED, one, published, steps, modules) for one in case.installers]
    for number, one in enumerate(case.renamed):
        renamed = _rename_wheels(published, wanted[one.pip], scratch / f"renamed-{number}")
        plans.append(Plan(RENAMED, one, renamed, steps, modules))
    trials = run_trials(lab, python, plans)
    return {
        "python": python.version,
        "wheels": sorted(wheel.name for wheel in published.iterdir()),
        "preferred_tags": wanted,
        "cases": {
            PUBLISHED: f"pip install {case.requirement}",
            RENAMED: "the same files, named with the tag that this pip prefers",
        },
        "trials": trials,
        "left_out": [],
        "conclusions": conclude_wheel_tags(trials, case.reported),
    }


def _preferred_tag(lab: Lab, python: Python, pins: str, wheelhouse: Path) -> str:
    with lab.sandbox(python, pins) as sandbox:
        answer = sandbox.run("-m", "pip", "debug", wheelhouse=wheelhouse)
    first = re.search(r"Compatible tags: \d+\s+(\S+)", answer.output)
    if first is None:
        raise NotRunError(f"{pins} does not run on Python {python.version}: {answer.last_line}")
    return first[1]


def _rename_wheels(published: Path, tag: str, folder: Path) -> Path:
    """The same bytes under other names. Pure Python wheels suit every pip, and keep theirs."""
    folder.mkdir()
    for wheel in published.iterdir():
        release = wheel.stem.rsplit("-", 3)[0]
        name = wheel.name if wheel.stem.endswith("-any") else f"{release}-{tag}.whl"
        (folder / name).symlink_to(wheel)
    return folder

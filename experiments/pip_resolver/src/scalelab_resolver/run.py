"""A resolver run, from its settings to its saved record."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.reports.resolver import write_resolver_page
from scalelab.runs.provenance import describe
from scalelab.runs.store import Record, Run, new_run
from scalelab_env.interpreters import RUNNING, probe
from scalelab_resolver.experiment import SETTINGS_FILES, Experiment, load_experiment
from scalelab_resolver.lab import Lab, build_wheelhouse
from scalelab_resolver.processes import NotRunError
from scalelab_resolver.scenarios import run_scenarios
from scalelab_resolver.search import run_own_search, run_searches
from scalelab_resolver.wheel_tags import run_wheel_tags

_FOLDER = "experiments/pip_resolver"


@dataclass(frozen=True)
class Settings:
    workspace: Path
    requirements: Path | None
    python: Path | None
    timeout: float


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    observe: Callable[[], Record]

    def run(self) -> Record:
        heading = {"name": self.name, "title": self.title}
        try:
            return {**heading, "status": "ran", **self.observe()}
        except NotRunError as error:
            return {**heading, "status": "not_run", "reason": str(error)}


def open_lab(workspace: Path) -> tuple[Experiment, Lab]:
    folder = workspace / _FOLDER
    return load_experiment(folder), Lab(folder / "pins", workspace / ".venvs" / "resolver-pins")


def run_resolver(
    settings: Settings,
    results_dir: Path,
    command: list[str],
    announce: Callable[[str], None] = lambda title: None,
) -> Run:
    experiment, lab = open_lab(settings.workspace)
    own = settings.requirements
    with (
        new_run(results_dir, "resolver", own.name if own else experiment.title) as draft,
        tempfile.TemporaryDirectory(prefix="scalelab-") as scratch,
    ):
        if own:
            parts = [_own_part(experiment, lab, own, settings)]
        else:
            parts = _experiment_parts(experiment, lab, Path(scratch), settings)
        observed = []
        for part in parts:
            announce(part.title)
            observed.append(part.run())
        inputs = [*(settings.workspace / _FOLDER / name for name in SETTINGS_FILES), lab.pins]
        record = draft.record(
            settings={
                key: str(value) if isinstance(value, Path) else value
                for key, value in vars(settings).items()
            },
            parts=observed,
            **describe(
                draft,
                command=command,
                code=[],
                data=[],
                settings_files=[own, *inputs] if own else inputs,
            ),
        )
        write_resolver_page(draft.folder, record)
        return draft.save(record)


def rerun(record: Record, results_dir: Path) -> Run:
    saved = record["settings"]
    requirements, python = (
        Path(saved[key]) if saved[key] else None for key in ("requirements", "python")
    )
    settings = Settings(Path(saved["workspace"]), requirements, python, saved["timeout"])
    return run_resolver(settings, results_dir, record["command"])


def _experiment_parts(
    experiment: Experiment, lab: Lab, scratch: Path, settings: Settings
) -> list[Part]:
    wheelhouse = build_wheelhouse(experiment.packages, scratch / "wheelhouse")
    case = experiment.tag_case
    return [
        Part(
            "scenarios",
            "Two packages that disagree",
            lambda: run_scenarios(experiment, lab, wheelhouse, settings.python),
        ),
        Part(
            "search",
            "The search",
            lambda: run_searches(experiment, lab, wheelhouse, settings.timeout),
        ),
        Part(
            "wheel_tags",
            f"{case.requirement} on Python {case.python}",
            lambda: run_wheel_tags(experiment, lab, scratch, settings.python),
        ),
    ]


def _own_part(experiment: Experiment, lab: Lab, requirements: Path, settings: Settings) -> Part:
    if not requirements.is_file():
        raise BadInputError(f"There is no requirements file at {requirements}.")
    python = probe(settings.python) if settings.python else RUNNING
    if python is None:
        raise BadInputError(f"{settings.python} is not a working Python interpreter.")
    if python.is_older_than(oldest := experiment.current.oldest_python):
        raise BadInputError(f"The traced pip needs Python {oldest} or later, not {python.version}.")
    return Part(
        "search",
        "The search",
        lambda: run_own_search(experiment, lab, requirements, python, settings.timeout),
    )

"""One run of a script, from its parameters to its saved record."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from scalelab.errors import BadInputError
from scalelab.inputs.frozen import Frozen
from scalelab.reports.scripts import write_script_page
from scalelab.runs.masking import is_masked, masked
from scalelab.runs.params import flatten, with_params
from scalelab.runs.provenance import describe
from scalelab.runs.store import Draft, Record, Run, new_run
from scalelab.runs.unfinished import freezing
from scalelab.scripts.execute import ScriptInterrupted, run_script
from scalelab.scripts.experiment import ScriptExperiment, interpreter_for, load_script_experiment
from scalelab.scripts.inputs import SETTINGS, freeze_experiment
from scalelab.scripts.outcome import LOG_FILE, OUTPUT_FOLDER, ScriptOutcome
from scalelab.validation import validated
from scalelab.workspace import EXPERIMENT_FILE, find_workspace, outside_mirror


def run_experiment(
    experiment: ScriptExperiment,
    overrides: Mapping[str, Any],
    results_dir: Path,
    echo: IO[bytes] | None = None,
) -> Run:
    """A script that fails or is interrupted gets a record too, with the files it had written."""
    experiment.check_used(overrides)
    python = interpreter_for(experiment)
    with new_run(results_dir, "run", experiment.name) as draft, freezing() as frozen:
        freeze_experiment(experiment, frozen)
        draft.is_worth_keeping = True
        try:
            outcome, _ = run_script(experiment, overrides, draft.folder, python, frozen, echo=echo)
        except ScriptInterrupted as interruption:
            outcome = interruption.outcome
        return _save_run(draft, experiment, overrides, outcome, python, frozen)


def _save_run(
    draft: Draft,
    experiment: ScriptExperiment,
    overrides: Mapping[str, Any],
    outcome: ScriptOutcome,
    python: Path,
    frozen: Frozen,
) -> Run:
    command = [Path(sys.argv[0]).name, *sys.argv[1:]]
    failure = {"failure": {"message": outcome.error, "log": LOG_FILE}} if outcome.error else {}
    record = draft.record(
        status=outcome.status,
        **failure,
        params=with_params(experiment.params, overrides),
        metrics=outcome.metrics,
        outputs=outcome.outputs,
        notes=outcome.notes,
        settings={"experiment": asdict(experiment), "params": dict(overrides)},
        **describe_script(draft, experiment, [outcome], python, command, frozen),
    )
    files = (f"{OUTPUT_FOLDER}/{name}" for name in outcome.outputs)
    record["private"] = [name for name in files if draft.secrets.are_in(draft.folder / name)]
    write_script_page(draft.folder, record)
    return draft.save(record)


def describe_script(
    draft: Draft,
    experiment: ScriptExperiment,
    outcomes: Iterable[ScriptOutcome],
    python: Path,
    command: list[str],
    frozen: Frozen,
) -> Record:
    """The provenance of any number of runs of one experiment."""
    home, workspace, finished = Path(experiment.folder), find_workspace(), list(outcomes)
    settings_files = [home / EXPERIMENT_FILE]
    if workspace and experiment.requirements:
        settings_files.append(workspace / "requirements" / f"{experiment.requirements}.in")
    script = [home / experiment.script] if experiment.script else []
    read = {Path(file): sha256 for each in finished for file, sha256 in each.data.items()}
    settings_files += [file for file in read if file.suffix in SETTINGS and frozen.is_copied(file)]
    for file in read:
        draft.secrets.are_set_in(Path(frozen.source(file)))  # The script may print them.
    return describe(
        draft,
        command=command,
        code=[*script, *(Path(file) for outcome in finished for file in outcome.code)],
        data=[],
        data_read={file: sha256 for file, sha256 in read.items() if file not in settings_files},
        frozen=frozen,
        settings_files=settings_files,
        python=python,
    )


def recorded_experiment(recorded: Record) -> ScriptExperiment:
    """Today's file gives what the record cannot hold: its secrets, what has proved to vary,
    and your leave to use the network."""
    experiment = validated(recorded, ScriptExperiment)
    if not Path(experiment.folder).is_dir():
        raise BadInputError(f"The experiment's folder {experiment.folder} no longer exists.")
    try:
        today = load_script_experiment(str(outside_mirror(Path(experiment.folder))))
    except BadInputError:
        return replace(experiment, network=False)
    hidden = {key for key, value in flatten(experiment.params).items() if is_masked(value)}
    secrets = {key: value for key, value in flatten(today.params).items() if key in hidden}
    return replace(
        experiment,
        params=with_params(experiment.params, secrets),
        args=today.args if masked(today.args) == experiment.args else experiment.args,
        varies=today.varies,
        network=today.network,
    )

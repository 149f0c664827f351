"""Joins plain scripts with the guard."""

from dataclasses import replace
from pathlib import Path

from scalelab.cli.guarded import run_guarded
from scalelab.errors import ScriptFailedError
from scalelab.guard.guard import NOTHING, Allowed
from scalelab.runs.store import Record, Run
from scalelab.scripts.experiment import interpreter_for
from scalelab.scripts.run import recorded_experiment, run_experiment


def rerun(record: Record, results_dir: Path, allowed: Allowed = NOTHING) -> Run:
    experiment = recorded_experiment(record["settings"]["experiment"])
    interpreter_for(experiment)  # What is built under the guard would not stay.

    def again() -> Run:
        run = run_experiment(experiment, record["settings"]["params"], results_dir)
        if failure := run.record.get("failure"):
            raise ScriptFailedError(failure["message"])
        return run

    allowed = replace(allowed, network=allowed.network or experiment.network)
    return run_guarded(again, results_dir, allowed)

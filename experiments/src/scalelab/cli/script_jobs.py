"""Joins plain scripts with the guard: a run that is repeated reaches no real file or server."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scalelab.cli.console import err
from scalelab.errors import ScriptFailedError
from scalelab.guard.guard import NOTHING, Allowed
from scalelab.guard.written import WrittenFiles
from scalelab.profiling.measure.session import Session
from scalelab.profiling.request import Request
from scalelab.reports.paths import printable
from scalelab.reports.profile_wording import kept_from
from scalelab.runs.store import Record, Run, new_run
from scalelab.scripts.execute import script_variables
from scalelab.scripts.experiment import ScriptExperiment, interpreter_for
from scalelab.scripts.outcome import LOG_FILE, OUTPUT_FOLDER, ScriptOutcome, read_outcome
from scalelab.scripts.run import recorded_experiment, save_run

_NO_LIMIT_SECONDS = 30 * 24 * 3600


def rerun(record: Record, results_dir: Path, allowed: Allowed = NOTHING) -> Run:
    settings, root = record["settings"], Path(record["workspace"] or record["cwd"])
    experiment = recorded_experiment(settings["experiment"])
    python = interpreter_for(experiment)
    with new_run(results_dir, "run", experiment.name) as draft:
        outcome = run_guarded(experiment, settings["params"], draft.folder, python, allowed)
        if outcome.error:
            raise ScriptFailedError(outcome.error)
        outcome.data = [str(root / name) for name in record["digests"]["data"]]
        return save_run(draft, experiment, settings["params"], outcome, python)


def run_guarded(
    experiment: ScriptExperiment,
    overrides: Mapping[str, Any],
    folder: Path,
    python: Path,
    allowed: Allowed,
) -> ScriptOutcome:
    """As `run_script`, but only what the script writes in its output folder stays."""
    (output := folder.resolve() / OUTPUT_FOLDER).mkdir(parents=True)
    request = Request(
        experiment.command(overrides, output),
        sizes=[],
        cwd=experiment.folder,
        python=str(python),
        timeout=experiment.timeout or _NO_LIMIT_SECONDS,
        network=allowed.network or experiment.network,
        overwrite=allowed.overwrite,
    )
    written, clock = WrittenFiles(folder, may_leave_files=False), time.monotonic()
    variables = script_variables(python, output)
    with _variables(variables), Session(request, written, shared=[output]) as session:
        ran = session.measure(request, None, watches_torch=False, counted_files=[])
        shutil.copyfile(next(ran.folder.glob("*.log")), folder / LOG_FILE)
    if written.refused and not ran.problem:
        err.print(printable(kept_from(written.refused)), soft_wrap=True)
    error = f"The script {ran.problem}. {ran.advice}".strip() if ran.problem else None
    return read_outcome(folder, experiment.metrics, time.monotonic() - clock, error)


@contextmanager
def _variables(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)

"""One job, in a worker process: lock the dataset, run the pipeline, stamp what it did."""

import json
import os
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kedro.framework.project import settings
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner

from scalelab.datasets.entries import entry_configs, hashed_path, is_versioned, local_path
from scalelab.datasets.failures import explain, root_cause
from scalelab.datasets.files import dataset_lock
from scalelab.datasets.freshness import Stamp, assess, digest_all, read_stamp
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import CONF_FOLDER, Project, Recipe
from scalelab.datasets.worker.session import create_session, imported_code
from scalelab.errors import BadInputError, ScalelabError
from scalelab.runs.provenance import digest

METRICS_FILE = "metrics.json"
_CHECKPOINT_FILE = "CHECKPOINT"


def execute(job: Job) -> Outcome:
    started = time.monotonic()
    try:
        _require_same_files(job)
        with dataset_lock(job.project.data_dir, job.dataset):
            outcome = assess(job)  # Again: another run may have done the work meanwhile.
            if outcome.status == "up_to_date":
                return outcome
            _send_output_to(job.log_file)
            last_outputs = _outputs_on_disk(job)
            stamp = _run(job)
            removed = sorted(last_outputs - _outputs_on_disk(job))
            stamp.save(job)
        outcome = replace(stamp.outcome("ran"), removed=removed)
    except (Exception, SystemExit) as error:
        _log_traceback()
        bad_input = isinstance(root_cause(error), BadInputError)
        outcome = Outcome("failed", error=explain(error, job.project), bad_input=bad_input)
    finally:
        _send_output_to(Path(os.devnull))
    return replace(outcome, seconds=round(time.monotonic() - started, 3))


def _outputs_on_disk(job: Job) -> set[str]:
    """Those of the last finished run."""
    outputs = stamp.outputs if (stamp := read_stamp(job)) else {}
    return {path for path in outputs if (job.project.data_dir / path).exists()}


def _run(job: Job) -> Stamp:
    runner = _TrackingRunner(job)
    with create_session(job.project, job.dataset, job.target) as session:
        session.run(runner=runner)
    outputs = digest_all(job.project, runner.destinations)
    outside_code = imported_code.digests(job.project.package_dir)
    if settings.CONF_SOURCE != CONF_FOLDER:
        files = job.project.conf_files(settings.CONF_SOURCE)
        outside_code |= {file: digest(file) for file in files}
    return Stamp(
        recipe=job.recipe,
        target=job.target,
        env=job.project.env,
        outside_code={job.project.from_root(file): sha for file, sha in outside_code.items()},
        sources=runner.sources,
        unchecked=runner.unchecked,
        inputs=runner.inputs | _checkpoints(job, runner.sources),
        outputs=outputs,
        metrics=_read_metrics([job.project.data_dir / path for path in outputs]),
    )


def _checkpoints(job: Job, sources: list[str]) -> dict[str, str]:
    """An incremental dataset moves its own as it is read. That is no change of its data."""
    return digest_all(job.project, [f"{source}/{_CHECKPOINT_FILE}" for source in sources])


class _TrackingRunner(SequentialRunner):
    """Notes what the pipeline reads and writes, as it stands after the project's own hooks."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._project = job.project
        self.sources = [settings_path(job.dataset)]
        self.unchecked: list[str] = []
        self.destinations: list[str] = []
        # Inputs are hashed before they are read, so an edit made during the run is not missed.
        self.inputs = digest_all(job.project, self.sources)

    def run(self, pipeline: Pipeline, catalog: Any, *arguments: Any, **options: Any) -> Any:
        for name, config in entry_configs(catalog, pipeline.inputs()).items():
            if path := hashed_path(config, catalog[name]):
                self.sources.append(self._project.in_data_dir(path))
            else:
                self.unchecked.append(name)
        for config in entry_configs(catalog, pipeline.all_outputs()).values():
            if path := local_path(config):
                written = path / options["run_id"] if is_versioned(config) else path
                self.destinations.append(self._project.in_data_dir(written))
        self.inputs = digest_all(self._project, self.sources) | self.inputs
        imported_code.digests(self._project.package_dir)  # Likewise the code loaded so far.
        return super().run(pipeline, catalog, *arguments, **options)


def _require_same_files(job: Job) -> None:
    if not job.state_folder.is_dir():
        raise ScalelabError(f"The worker does not share the data folder {job.project.data_dir}.")
    if _recipe_at_start(job.project) != job.recipe:
        raise ScalelabError(
            f"The worker found other files in {job.project.root} than the run began with: "
            "they were edited meanwhile, or its machine has another copy."
        )


@cache
def _recipe_at_start(project: Project) -> Recipe:
    return project.recipe()


def _read_metrics(outputs: list[Path]) -> dict[str, Any]:
    for file in outputs:
        if file.name == METRICS_FILE:
            try:
                return dict(json.loads(file.read_bytes(), parse_constant=lambda _: None))
            except (ValueError, TypeError):
                continue  # A project's own file of this name need not be a JSON object.
    return {}


def _send_output_to(file: Path) -> None:
    """At the level of descriptors, so that native libraries and child processes follow."""
    with file.open("wb") as destination:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # A full disk must not hide the outcome.
                stream.flush()
            os.dup2(destination.fileno(), stream.fileno())


def _log_traceback() -> None:
    with suppress(OSError):
        traceback.print_exc()

"""Joins the profiler with what it knows nothing of: pinned environments and the pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from scalelab.cli.console import err, require_extra
from scalelab.errors import BadInputError, ScriptFailedError
from scalelab.guard.guard import Allowed
from scalelab.profiling.request import Request
from scalelab.profiling.workflow.experiment import (
    DEFAULT_EXPERIMENT,
    SETTINGS_FILE,
    find_experiment,
    load_experiment,
)
from scalelab.profiling.workflow.run import Job, run_job
from scalelab.reports.paths import printable
from scalelab.reports.profile_wording import kept_from
from scalelab.runs.store import Record, Run
from scalelab.workspace import find_workspace, outside_mirror
from scalelab_env.building import ensure_environment


def experiment_job(name: str, options: dict[str, Any]) -> Job:
    """`options` are fields of a `Request`, and override the experiment's own."""
    folder = find_experiment(name)
    experiment = load_experiment(folder, options.get("sizes"))
    requirements = None if "python" in options else experiment.requirements
    options = {**options, **_pinned_python(requirements)}
    if name == DEFAULT_EXPERIMENT and "python" not in options:
        require_extra("train")
    variants = {name: replace(request, **options) for name, request in experiment.variants.items()}
    settings = {"requirements": requirements}
    return Job(folder.name, variants, settings, settings_files=[folder / SETTINGS_FILE])


@contextmanager
def dataset_job(
    project: Path | None,
    data_dir: Path | None,
    name: str,
    target: str | None,
    options: dict[str, Any],
) -> Iterator[Job]:
    require_extra("pipeline")
    from scalelab.datasets.project import find_project
    from scalelab.datasets.scratch import sampled_pipeline

    sizes = options.get("sizes", [])
    if not sizes:
        raise BadInputError("Give the rows to compare: --sizes (SIZES=), such as 500,2000.")
    unfinished = Request(**{**options, "command": ["-m", name, "{size}"], "sizes": sizes})
    found = find_project(project, data_dir)
    with sampled_pipeline(found.root, found.data_dir, name, target, sizes) as pipeline:
        request = replace(unfinished, command=pipeline.argv, source_dirs=[str(pipeline.source_dir)])
        dataset = {"project": str(found.root), "data_dir": str(found.data_dir), "name": name}
        settings = {"dataset": {**dataset, "target": target}}
        yield Job(name, {"": request}, settings, data_files=pipeline.inputs)


def rerun(record: Record, results_dir: Path, allowed: Allowed) -> Run:
    """Run a record's settings again. No file that the script writes is kept."""
    settings = record["settings"]
    changes: dict[str, Any] = {**vars(allowed), **_pinned_python(settings.get("requirements"))}
    changes |= {"guard": "auto"} if allowed.overwrite else {}
    requests = {name: {**fields, **changes} for name, fields in settings["requests"].items()}
    for name in requests.keys() & _variants_with_network(record):
        requests[name]["network"] = True
    if dataset := settings.get("dataset"):
        folders = Path(dataset["project"]), Path(dataset["data_dir"])
        with dataset_job(*folders, dataset["name"], dataset["target"], requests[""]) as job:
            run = run_job(job, results_dir, keep_new_files=False)
    else:
        variants = {name: Request(**fields) for name, fields in requests.items()}
        root = Path(record["workspace"] or record["cwd"])
        files = [root / name for name in record["digests"]["settings"]]
        job = Job(record["title"], variants, settings, settings_files=files)
        run = run_job(job, results_dir, keep_new_files=False)
    if failure := run.record.get("failure"):
        raise ScriptFailedError(failure["message"])
    if run.record["network_refused"]:
        err.print(printable(kept_from(run.record["network_refused"])), soft_wrap=True)
    return run


def _variants_with_network(record: Record) -> set[str]:
    """By today's `experiment.toml`. A record may be someone else's, and gives no leave."""
    folder = outside_mirror(Path(next(iter(record["settings"]["requests"].values()))["cwd"]))
    with suppress(BadInputError, OSError):
        return {name for name, each in load_experiment(folder).variants.items() if each.network}
    return set()


def _pinned_python(requirements: str | None) -> dict[str, str]:
    if not requirements:
        return {}
    if not (workspace := find_workspace()):
        raise BadInputError(f"requirements = {requirements!r} needs a workspace: scalelab new DIR.")
    return {"python": str(ensure_environment(outside_mirror(workspace), requirements))}

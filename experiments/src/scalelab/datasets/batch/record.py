"""The record of a pipeline run, with the page that compares its datasets."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from scalelab.datasets.files import files_at
from scalelab.datasets.freshness import read_stamp
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.layout import Layout
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import Project
from scalelab.runs.provenance import describe
from scalelab.runs.store import PAGE_FILE, Draft, Record, Run

LOGS_FOLDER = "logs"
_LARGEST_FAILED_INPUT = 2 * 2**30
# The folder in which Kedro keeps one version of a versioned entry.
_VERSION = re.compile(r"/\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z/")


def dataset_entries(outcomes: Mapping[str, Outcome]) -> dict[str, Record]:
    """Versions are left out of the outputs' paths, so that two runs can be compared."""
    entries = {name: asdict(outcome) for name, outcome in outcomes.items()}
    for entry in entries.values():
        outputs = entry["outputs"].items()
        entry["page"] = next((path for path, _ in outputs if Path(path).name == PAGE_FILE), None)
        entry["outputs"] = {_VERSION.sub("/<version>/", path): sha256 for path, sha256 in outputs}
        entry["log"] = None
    return entries


def save_run(
    draft: Draft,
    settings: Record,
    jobs: Sequence[Job],
    outcomes: Mapping[str, Outcome],
    layout: Layout,
) -> Run:
    from scalelab.reports.comparison import comparison_page  # Charts are slow to import.

    project, target = jobs[0].project, jobs[0].target
    command = ["scalelab", "pipeline", "--project", str(project.root)]
    command += ["--data-dir", str(project.data_dir), *(["--target", target] if target else [])]
    inputs = [
        path
        for name, outcome in outcomes.items()
        for path in outcome.inputs or _expected_inputs(project, layout, name)
    ]
    data_dir = project.copied_from or project.data_dir
    dataset_settings = [settings_path(name) for name in outcomes]
    entries = dataset_entries(outcomes)
    for job in jobs:
        if outcomes[job.dataset].reasons:
            entries[job.dataset]["log"] = _keep_log(job, draft.folder)
    provenance = describe(
        draft,
        command=[*command, "--", *outcomes],
        code=[*project.code_files(), *_outside_code(jobs, outcomes)],
        data=[data_dir / path for path in inputs if path not in dataset_settings],
        settings_files=[*project.conf_files(), *(data_dir / path for path in dataset_settings)],
    )
    record = draft.record(settings=settings, datasets=entries, **provenance)
    (draft.folder / PAGE_FILE).write_text(comparison_page(record), "utf-8", "backslashreplace")
    return draft.save(record)


def _expected_inputs(project: Project, layout: Layout, dataset: str) -> list[str]:
    """A failed dataset's inputs. It may have been refused for its size, and that must be quick."""
    files = (
        file for path in layout.inputs_of(dataset) for file in files_at(project.data_dir / path)
    )
    return [
        project.in_data_dir(file) for file in files if file.stat().st_size <= _LARGEST_FAILED_INPUT
    ]


def _outside_code(jobs: Sequence[Job], outcomes: Mapping[str, Outcome]) -> list[Path]:
    stamps = (read_stamp(job) for job in jobs if outcomes[job.dataset].status != "failed")
    paths = {path for stamp in stamps if stamp for path in stamp.outside_code}
    return [jobs[0].project.root / path for path in sorted(paths)]


def _keep_log(job: Job, run_folder: Path) -> str | None:
    copy = f"{LOGS_FOLDER}/{job.dataset}.txt"
    (run_folder / LOGS_FOLDER).mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(job.log_file, run_folder / copy)
        return copy
    return None

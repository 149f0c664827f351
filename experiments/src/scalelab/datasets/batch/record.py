"""The record of a pipeline run, with the page that compares its datasets."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scalelab.datasets.batch.request import Work
from scalelab.datasets.batch.snapshot import add_late_settings, loaded_conf_files
from scalelab.datasets.files import files_at
from scalelab.datasets.freshness import read_stamp
from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.layout import Layout
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import Project
from scalelab.runs.kept import Kept
from scalelab.runs.params import format_params
from scalelab.runs.store import PAGE_FILE, Draft, Record, Run

LOGS_FOLDER = "logs"
ANY_VERSION = "<version>"
_LARGEST_FAILED_INPUT = 2 * 2**30
# The folder in which Kedro keeps one version of a versioned entry.
VERSION = re.compile(r"(?<=/)\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z(?=/)")


def entry_of(outcome: Outcome) -> Record:
    """Versions are left out of the outputs' paths, so that two runs can be compared."""
    outputs = outcome.outputs.items()
    return vars(outcome) | {
        "page": next((path for path, _ in outputs if f"/{path}".endswith(f"/{PAGE_FILE}")), None),
        "outputs": {VERSION.sub(ANY_VERSION, path): sha256 for path, sha256 in outputs},
        "log": None,
    }


def dataset_entries(outcomes: Mapping[str, Outcome]) -> dict[str, Record]:
    return {name: entry_of(outcome) for name, outcome in outcomes.items()}


def save_run(draft: Draft, settings: Record, work: Work, outcomes: Mapping[str, Outcome]) -> Run:
    from scalelab.reports.comparison import write_comparison_page  # Jinja is slow to import.

    entries = dataset_entries(outcomes)
    for job in work.jobs:
        outcome, entry = outcomes[job.dataset], entries[job.dataset]
        _keep_outputs(job, outcome)
        add_late_settings(settings, job.project, outcome.inputs)
        if outcome.reasons:
            entry["log"] = keep_log(job.log_file, draft, job.dataset)
        entry["own_page"] = keep_page(job.kept, outcome, draft, job.dataset)
    params = ["--params", format_params(settings["params"])] if settings["params"] else []
    provenance = describe_work(draft, ["pipeline", *params], work, list(outcomes.values()))
    record = draft.record(settings=settings, datasets=entries, **provenance)
    write_comparison_page(draft.folder, record)
    return draft.save(record)


def describe_work(draft: Draft, words: list[str], work: Work, outcomes: list[Outcome]) -> Record:
    """The provenance of the jobs, whose outcomes come in their order."""
    from scalelab.runs.provenance import describe  # A run with nothing to do needs no git.

    project, target = work.jobs[0].project, work.jobs[0].target
    command = ["scalelab", *words, "--project", str(project.root)]
    command += ["--data-dir", str(project.data_dir), *(["--target", target] if target else [])]
    command += ["--python", str(project.python)] if project.python else []
    read = {path: sha for each in outcomes for path, sha in (each.inputs | each.side_files).items()}
    failed = (job for job, outcome in zip(work.jobs, outcomes, strict=True) if not outcome.inputs)
    expected = (
        path for job in failed for path in _expected_inputs(project, work.layout, job.dataset)
    )
    data_dir = project.copied_from or project.data_dir
    own_settings = [settings_path(name) for name in work.datasets]
    code = [*project.code_files(), *_outside_code(work.jobs, outcomes)]
    frozen = {*code, *project.conf_files(), *(data_dir / path for path in own_settings)}
    return describe(
        draft,
        command=[*command, "--", *work.datasets],
        code=code,
        data=[data_dir / path for path in expected if path not in own_settings],
        data_read={
            data_dir / p: sha256 for p, sha256 in read.items() if data_dir / p not in frozen
        },
        frozen=project.frozen,
        settings_files=[
            project.root / "pyproject.toml",
            *loaded_conf_files(project),
            *(data_dir / path for path in own_settings),
        ],
        python=project.python,
    )


def keep_log(log_file: Path, draft: Draft, name: str) -> str | None:
    copy = f"{LOGS_FOLDER}/{name}.txt"
    (draft.folder / LOGS_FOLDER).mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(log_file, draft.folder / copy)
        return copy
    return None


def keep_page(kept: Kept, outcome: Outcome, draft: Draft, name: str) -> str | None:
    """The page as this run left it, with the pictures and styles in its folder."""
    if (page := entry_of(outcome)["page"]) is None or not kept.has(outcome.outputs[page]):
        return None
    folder, text = Path(page).parent, kept.path(outcome.outputs[page]).read_bytes()
    for path, sha256 in outcome.outputs.items():
        is_used = path == page or Path(path).name.encode(errors="replace") in text
        if is_used and Path(path).is_relative_to(folder) and kept.has(sha256):
            kept.link(sha256, draft.folder / "pages" / name / Path(path).relative_to(folder))
    return f"pages/{name}/{PAGE_FILE}"


def _keep_outputs(job: Job, outcome: Outcome) -> None:
    """Those of an up-to-date dataset may be older than the store, or have been pruned."""
    for path, sha256 in outcome.outputs.items():
        if not job.kept.has(sha256):
            with suppress(FileNotFoundError):
                job.kept.add(job.project.data_dir / path)


def _expected_inputs(project: Project, layout: Layout, dataset: str) -> list[str]:
    """A failed dataset's inputs. It may have been refused for its size, and that must be quick."""
    files = (
        file for path in layout.inputs_of(dataset) for file in files_at(project.data_dir / path)
    )
    return [
        project.in_data_dir(file) for file in files if file.stat().st_size <= _LARGEST_FAILED_INPUT
    ]


def _outside_code(jobs: Sequence[Job], outcomes: Sequence[Outcome]) -> list[Path]:
    finished = (job for job, each in zip(jobs, outcomes, strict=True) if each.status != "failed")
    stamps = (read_stamp(job.state_folder) for job in finished)
    paths = {path for stamp in stamps if stamp for path in stamp.outside_code}
    return [jobs[0].project.root / path for path in sorted(paths)]

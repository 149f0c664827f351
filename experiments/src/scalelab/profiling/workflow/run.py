"""A profile run from start to saved record, for one script or for an experiment's variants."""

import pstats
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Thread
from typing import Any

from scalelab.guard.written import WrittenFiles
from scalelab.profiling.measure.code import FrozenCode
from scalelab.profiling.measure.excerpts import Excerpts
from scalelab.profiling.measure.outcome import MeasurementFailedError, Outcome
from scalelab.profiling.measure.session import Progress, Session, program_of
from scalelab.profiling.recorder.protocol import LOG_FILE, PROFILE_FILE
from scalelab.profiling.request import Request
from scalelab.profiling.speedscope import SAMPLES_FILE, save_samples
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.profiling.workflow.one_run import diagnose_steps
from scalelab.profiling.workflow.picking import diagnose_picked_sizes, pick_sizes
from scalelab.profiling.workflow.several_sizes import diagnose_sizes
from scalelab.profiling.workflow.summary import ignored_by_git, summarise
from scalelab.profiling.workflow.training_data import pick_data
from scalelab.profiling.workflow.two_commits import diagnose_change
from scalelab.reports.paths import short_path
from scalelab.reports.profile_page import prepare_page, write_profile_page
from scalelab.runs.provenance import describe
from scalelab.runs.store import Draft, Record, Run, new_run
from scalelab.runs.unfinished import freezing

RECORDING_FILE = "recording.json.gz"
_DATA_FILES = RECORDING_FILE, SAMPLES_FILE
_WORST_FIRST = ("grows", "inconclusive", "ok")
_TABLE_ROWS = 200
_FILES_LISTED = 200


@dataclass(frozen=True)
class Job:
    """`variants` has one request, under the name "", unless the job is an experiment."""

    title: str
    variants: dict[str, Request]
    settings: Record = field(default_factory=dict)
    data_files: Sequence[Path] = ()
    settings_files: Sequence[Path] = ()

    @property
    def is_experiment(self) -> bool:
        return "" not in self.variants


@dataclass
class _Results:
    frozen_code: FrozenCode
    variants: dict[str, Record] = field(default_factory=dict)
    failures: dict[str, Record] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)
    """With the data and the sizes that were picked."""
    notes: list[str] = field(default_factory=list)
    code: list[Path] = field(default_factory=list)
    guard: str = "none"


def script_job(request: Request) -> Job:
    return Job(Path(request.target).name, {"": request})


def run_job(
    job: Job,
    results_dir: Path,
    progress: Progress = lambda _: None,
    keep_new_files: bool = True,
) -> Run:
    """If the script fails, the saved record has a `failure` and no verdict."""
    kind = "experiment" if job.is_experiment else "profile"
    with new_run(results_dir, kind, job.title) as draft, freezing() as frozen:
        results = _Results(FrozenCode(frozen))
        for file in (
            *job.settings_files,
            *(r.path(r.target) for r in job.variants.values() if r.target.endswith(".ipynb")),
        ):
            frozen.add(file)
        # Waiting for the script leaves time to get the page ready.
        Thread(target=prepare_page, daemon=True).start()
        written = WrittenFiles(draft.folder, keep_new_files)
        results.requests = {
            name: _with_data(each, results, progress, draft) for name, each in job.variants.items()
        }
        # Variants of one script share its imports.
        for _, group in groupby([*results.requests.items()], key=_what_is_shared):
            _diagnose(dict(group), draft, results, progress, written)
        outcome, requests = _overall(job, results), [*results.requests.values()]
        python = requests[0].python and shutil.which(requests[0].python)
        record = draft.record(
            **outcome,
            guard=results.guard,
            **_files(written),
            settings={
                **job.settings,
                "requests": {n: asdict(r) for n, r in results.requests.items()},
            },
            **describe(
                draft,
                command=[Path(sys.argv[0]).name, *sys.argv[1:]],
                code=results.code,
                data=[*job.data_files, *(p for r in requests for p in r.data_paths if p.is_file())],
                settings_files=job.settings_files,
                frozen=frozen,
                python=Path(python) if python else None,
            ),
        )
        write_profile_page(draft.folder, record)
        return draft.save(record)


def _what_is_shared(variant: tuple[str, Request]) -> object:
    return program_of(variant[1]), variant[1].data_paths, variant[1].network


def _with_data(request: Request, results: _Results, progress: Progress, draft: Draft) -> Request:
    if not request.picks_data:
        return request
    with Session(
        request, WrittenFiles(draft.folder, may_leave_files=False), results.frozen_code
    ) as session:
        picked = pick_data(Runner(session, request, progress))
        excerpts = Excerpts(picked.data_paths, session.scratch, session.python, request.cwd)
        # Only those that are as long as the first, or that refer to its rows, go with it.
        first, *others = picked.data_paths
        aligned = [
            name
            for name, path in zip(picked.more_data, others, strict=True)
            if path in excerpts.references or excerpts.rows_of(path) == excerpts.rows_of(first)
        ]
    results.notes.append(f"--data auto cut {', '.join([str(picked.data), *aligned])}.")
    return replace(picked, more_data=aligned)


def _diagnose(
    variants: dict[str, Request],
    draft: Draft,
    results: _Results,
    progress: Progress,
    written: WrittenFiles,
) -> None:
    progress("starting")
    with Session(next(iter(variants.values())), written, results.frozen_code) as session:
        results.guard = session.guard.name
        main_file = session.main_file if session.main_is_users else None
        results.code += [main_file] if main_file else []
        for name, request in variants.items():
            runner = Runner(session, request, _under(name, progress), notes=[*results.notes])
            try:
                diagnosis = _answer(runner)
            except MeasurementFailedError as error:
                log = f"{name}-failed.log" if results.failures else "failed.log"
                shutil.copy(error.log, draft.folder / log)
                message = f"Variant {name}: {error}" if name else str(error)
                results.failures[name] = {"size": error.size, "message": message, "log": log}
                continue
            finally:
                results.requests[name] = replace(runner.request, allow=request.allow)
            diagnosis.result.notes += session.code.notes
            files = _keep_files(diagnosis.profiled, name, draft.folder)
            code = [*map(request.path, diagnosis.profiled[-1].measurement.main.user_files)]
            results.code += code
            private = ignored_by_git(code, session)
            summary = summarise(diagnosis, runner.request, main_file, private)
            if notebook := session.notebook:
                results.code = [notebook.file, *(f for f in results.code if f != main_file)]
            recording, samples = (f"{name}-{f}" if name else f for f in _DATA_FILES)
            diagnosis.recording.save(draft.folder / recording, without=private)
            runs = [outcome.measurement for outcome in diagnosis.profiled]
            in_steps = not (diagnosis.result.sizes or diagnosis.result.against)
            save_samples(draft.folder / samples, runs, in_steps, partial(_in_cells, session))
            saved = {"profiles": files, "recording": recording, "samples": samples}
            results.variants[name] = _in_cells(session, summary) | saved


def _in_cells(session: Session, value: Any) -> Any:
    """With a notebook's places for those of the script that was made from it."""
    if not (notebook := session.notebook):
        return value
    return notebook.relocate(value, short_path(session.main_file), short_path(notebook.file))


def _answer(runner: Runner) -> Diagnosis:
    request, session = runner.request, runner.session
    if request.allow:
        runner.notes.append(f"Allowed to grow, and so not judged: {', '.join(request.allow)}.")
    if session.notebook:
        allow = [session.notebook.in_script(each, str(session.main_file)) for each in request.allow]
        runner.request = replace(request, allow=allow)
    if request.has_sizes and not request.sizes:
        if not request.against:
            return diagnose_picked_sizes(runner)
        pick_sizes(runner)
    if request.against:
        return diagnose_change(runner)
    return diagnose_sizes(runner) if runner.request.sizes else diagnose_steps(runner)


def _files(written: WrittenFiles) -> Record:
    by_fate: dict[str, list[str]] = {}
    for path, fate in sorted(written.fates.items()):
        by_fate.setdefault(fate, []).append(path)
    listed = sorted((p, fate) for fate, paths in by_fate.items() for p in paths[:_FILES_LISTED])
    return {
        "guard_notes": list(dict.fromkeys(written.notes)),
        "network_refused": [*written.refused],
        "files_written": [{"path": short_path(path), "fate": fate} for path, fate in listed],
        "files_counted": {fate: len(paths) for fate, paths in by_fate.items()},
    }


def _under(variant: str, progress: Progress) -> Progress:
    return lambda step: progress(f"{variant}: {step}" if variant else step)


def _keep_files(outcomes: Iterable[Outcome], name: str, folder: Path) -> list[str]:
    """Each size's profile, its table and the script's output. Returns the profiles' names."""
    profiles = []
    for outcome in outcomes:
        size = outcome.measurement.size
        stem = (name or "run") if size is None else f"{name or 'size'}-{size}"
        shutil.copy(outcome.folder / LOG_FILE, folder / f"{stem}.log")
        if (outcome.folder / PROFILE_FILE).exists():
            profile = shutil.copy(outcome.folder / PROFILE_FILE, folder / f"{stem}.prof")
            with (folder / f"{stem}.txt").open("w", encoding="utf-8", errors="replace") as table:
                stats = pstats.Stats(str(profile), stream=table)
                stats.files = []  # type: ignore[attr-defined]
                stats.sort_stats("tottime").print_stats(_TABLE_ROWS)
            profiles.append(f"{stem}.prof")
    return profiles


def _overall(job: Job, results: _Results) -> Record:
    """An experiment answers as its worst variant does, and keeps those that did not fail."""
    variants = {"variants": results.variants} if job.is_experiment else {}
    for name, failure in results.failures.items():
        failed = {"failed_variants": results.failures} if job.is_experiment else {}
        return {"sizes": job.variants[name].sizes, "failure": failure, **variants, **failed}
    if not job.is_experiment:
        return results.variants[""]
    worst = min(results.variants.values(), key=lambda each: _WORST_FIRST.index(each["verdict"]))
    return {key: worst[key] for key in ("verdict", "sizes", "findings", "stopped_early")} | variants

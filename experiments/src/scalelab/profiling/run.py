"""A profile run from start to saved record, for one script or for an experiment's variants."""

import pstats
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

from scalelab.profiling.diagnosis import diagnose
from scalelab.profiling.measure.session import (
    Measurement,
    MeasurementFailedError,
    Progress,
    Session,
    program_of,
)
from scalelab.profiling.measure.written import WrittenFiles
from scalelab.profiling.recorder.protocol import LOG_FILE, PROFILE_FILE
from scalelab.profiling.request import Request
from scalelab.profiling.summary import summarise
from scalelab.reports.paths import short_path
from scalelab.reports.profile_page import profile_page
from scalelab.runs.provenance import describe
from scalelab.runs.store import PAGE_FILE, Draft, Record, Run, new_run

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
    variants: dict[str, Record] = field(default_factory=dict)
    code: list[Path] = field(default_factory=list)
    guard: str = "none"


def script_job(request: Request) -> Job:
    return Job(Path(request.target).name, {"": request})


def run_job(
    job: Job,
    results_dir: Path,
    progress: Progress = lambda _: None,
    keep_new_files: bool = True,
    is_kept: bool = True,
) -> Run:
    """If the script fails, the saved record has a `failure` and no verdict."""
    with new_run(results_dir, "experiment" if job.is_experiment else "profile", job.title) as draft:
        results = _Results()
        written = WrittenFiles(draft.folder, keep_new_files, is_kept and keep_new_files)
        requests = list(job.variants.values())
        try:
            # Variants of one script share its imports.
            for _, group in groupby(job.variants.items(), key=lambda item: program_of(item[1])):
                _diagnose(dict(group), draft, results, progress, written)
            outcome = _overall(results.variants) if job.is_experiment else results.variants[""]
        except KeyboardInterrupt:
            print(*written.notes[1:], sep="\n", file=sys.stderr)
            raise
        except MeasurementFailedError as error:
            failure = {"size": error.size, "message": str(error), "log": "failed.log"}
            outcome = {"sizes": requests[0].sizes, "failure": failure}
        python = requests[0].python and shutil.which(requests[0].python)
        record = draft.record(
            **outcome,
            guard=results.guard,
            **_files(written),
            settings={**job.settings, "requests": {n: asdict(r) for n, r in job.variants.items()}},
            **describe(
                draft,
                command=[Path(sys.argv[0]).name, *sys.argv[1:]],
                code=results.code,
                data=[*job.data_files, *(r.path(r.data) for r in requests if r.data)],
                settings_files=job.settings_files,
                python=Path(python) if python else None,
            ),
        )
        (draft.folder / PAGE_FILE).write_text(profile_page(record), encoding="utf-8")
        return draft.save(record)


def _diagnose(
    variants: dict[str, Request],
    draft: Draft,
    results: _Results,
    progress: Progress,
    written: WrittenFiles,
) -> None:
    progress("starting")
    with Session(next(iter(variants.values())), written) as session:
        results.guard = session.guard.name
        main_file = session.main_file if session.main_is_users else None
        results.code += [main_file] if main_file else []
        for name, request in variants.items():
            try:
                diagnosis = diagnose(session, request, _under(name, progress))
            except MeasurementFailedError as error:
                shutil.copy(error.log, draft.folder / "failed.log")
                raise
            files = _keep_files(diagnosis.measurements, name or "size", draft.folder)
            results.code += [
                request.path(file) for file in diagnosis.measurements[-1].outcome["user_files"]
            ]
            results.variants[name] = {**summarise(diagnosis, request, main_file), "profiles": files}


def _files(written: WrittenFiles) -> Record:
    by_fate: dict[str, list[str]] = {}
    for path, fate in sorted(written.fates.items()):
        by_fate.setdefault(fate, []).append(path)
    listed = sorted((p, fate) for fate, paths in by_fate.items() for p in paths[:_FILES_LISTED])
    return {
        "guard_notes": list(dict.fromkeys(written.notes)),
        "files_written": [{"path": short_path(path), "fate": fate} for path, fate in listed],
        "files_counted": {fate: len(paths) for fate, paths in by_fate.items()},
    }


def _under(variant: str, progress: Progress) -> Progress:
    return lambda step: progress(f"{variant}: {step}" if variant else step)


def _keep_files(measurements: Iterable[Measurement], name: str, folder: Path) -> list[str]:
    """Each size's profile, its table and the script's output. Returns the profiles' names."""
    profiles = []
    for measurement in measurements:
        stem = f"{name}-{measurement.size}"
        profile = shutil.copy(measurement.folder / PROFILE_FILE, folder / f"{stem}.prof")
        shutil.copy(measurement.folder / LOG_FILE, folder / f"{stem}.log")
        with (folder / f"{stem}.txt").open("w", encoding="utf-8", errors="replace") as table:
            stats = pstats.Stats(str(profile), stream=table)
            stats.files = []  # type: ignore[attr-defined]
            stats.sort_stats("tottime").print_stats(_TABLE_ROWS)
        profiles.append(f"{stem}.prof")
    return profiles


def _overall(variants: dict[str, Record]) -> Record:
    """An experiment answers as its worst variant does."""
    worst = min(variants.values(), key=lambda variant: _WORST_FIRST.index(variant["verdict"]))
    return {key: worst[key] for key in ("verdict", "sizes", "findings")} | {"variants": variants}

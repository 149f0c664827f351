"""A diagnosis as it stands in a run's record."""

from dataclasses import asdict
from pathlib import Path

from scalelab.profiling.judge.functions import side_by_side
from scalelab.profiling.judge.sizes.projection import project
from scalelab.profiling.measure.session import Session
from scalelab.profiling.model.recording import Both, Measurement
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.protocol import PROFILE_FILE
from scalelab.profiling.request import Request
from scalelab.profiling.workflow.diagnosis import Diagnosis
from scalelab.reports.paths import short_path
from scalelab.runs.git import ignored_among
from scalelab.runs.store import Record

METHOD = 2
"""Counts are comparable only between records of the same method. Format 1 began without it."""

_FUNCTION_ROWS = 40


def ignored_by_git(code: list[Path], session: Session) -> set[str]:
    """Such source may be private, so a run keeps only the statements that it names."""
    origins = {str(file): file for file in [*code, session.main_file]}
    if session.notebook:
        origins[str(session.main_file)] = session.notebook.file
    ignored = ignored_among([*origins.values()], origins[str(session.main_file)])
    return {name for name, file in origins.items() if file in ignored}


def summarise(
    diagnosis: Diagnosis, request: Request, main_file: Path | None, private: set[str]
) -> Record:
    result, sources = diagnosis.result, diagnosis.sources
    runs = [outcome.measurement for outcome in diagnosis.profiled]
    profiles = [outcome.folder / PROFILE_FILE for outcome in diagnosis.profiled]
    seconds = [round(run.main.seconds, 4) for run in runs]
    shown = {line.file for finding in result.findings for line in (finding, finding.time_shows)}
    files = {
        short_path(file): file
        for file in [*sources.texts, *([str(main_file)] if main_file else [])]
    }
    record: Record = asdict(result)
    for finding in record["findings"]:
        if finding["proof"] is None:
            del finding["proof"]
    return record | {
        "method": METHOD,
        "figures": {"seconds": seconds, "peak_memory_bytes": [run.peak_bytes for run in runs]},
        "projection": _projection(diagnosis, request, seconds),
        "functions": side_by_side(profiles, _FUNCTION_ROWS)
        if all(map(Path.exists, profiles))
        else [],
        "counts": _counts(diagnosis, runs),
        "sources": {
            name: sources.lines(file)
            for name, file in sorted(files.items())
            if (name in shown or file == str(main_file)) and file not in private
        },
    }


def _projection(diagnosis: Diagnosis, request: Request, seconds: list[float]) -> Record | None:
    result = diagnosis.result
    if (
        request.at is None
        or request.against
        or result.verdict == "inconclusive"
        or result.stopped_early
    ):
        return None
    exponents = [finding.evidence.exponent or [0, 0] for finding in result.findings]
    is_superlinear = result.expectation.growth == "linear" or any(
        sum(each) > 3 for each in exponents
    )
    sizes = Both(request.sizes[0], request.sizes[-1])
    low, high = project(
        sizes, Both(seconds[0], seconds[-1]), request.at, bool(exponents) and is_superlinear
    )
    return {"size": request.at, "seconds": [round(low, 3), round(high, 3)]}


def _counts(diagnosis: Diagnosis, runs: list[Measurement]) -> Record:
    """What two runs of the same script agree on exactly. One that the clock stopped has none."""
    counts = {}
    for run in (runs[0], runs[-1]):
        if run.size is not None and run.ending == "finished":
            watched = diagnosis.recording.at(run.size, "bytes")
            certain = [each for each in watched if each.ending == "finished" or each.main.passes]
            work = sum(stack.bytes for each in certain for stack in each.main.stacks)
            alone = Measurement(run.size, run.mode, [run.main])
            counts[str(run.size)] = {
                "tensor_bytes": work,
                "executions": _executions(alone, diagnosis.sources),
            }
    return counts


def _executions(run: Measurement, sources: Sources) -> dict[str, int]:
    """In a large project the clock chooses the files to count, so only the first is certain."""
    files = [*dict.fromkeys(site.file for site in run.main.sites if site.file)]
    return {
        f"{short_path(file)}:{statement.line}": count
        for file in (files[:1] if run.main.uncounted_files else sorted(files))
        for statement in sorted(set(sources.statements(file).values()), key=lambda each: each.line)
        if (count := run.executions(statement))
    }

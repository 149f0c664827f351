"""Runs the working tree and an earlier commit in turns, on the same data.

The commit's files stand in for today's as excerpts do, so no file and no index is touched.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab.profiling.judge.change import leaks_more
from scalelab.profiling.judge.drift.answer import drift_in
from scalelab.profiling.judge.drift.suspects import cases_in
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.judge.two_commits import assess_change
from scalelab.profiling.measure.excerpts import is_data
from scalelab.profiling.measure.outcome import Outcome
from scalelab.profiling.model.edit import Edit
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Result
from scalelab.profiling.model.source import Sources
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.profiling.workflow.following import CloserLook
from scalelab.profiling.workflow.not_compared import not_compared
from scalelab.reports.paths import short_path
from scalelab.runs.git import Repository

_SECONDS_A_RUN, _BUDGET_SECONDS = 5.0, 180.0
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 25
_SHALLOW = (
    " This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0` in "
    "CI. There a branch is named as in origin/main."
)
_PROSE = (".md", ".rst")

EarlierFiles = dict[str, str | None]
"""Each file that differs, with a copy of it as it was, or None if the commit lacks it."""


def diagnose_change(runner: Runner) -> Diagnosis:
    request = runner.request
    if sys.platform != "linux":
        raise BadInputError("--against needs Linux, where the script can be shown earlier files.")
    size = request.sizes[-1] if request.sizes else None
    repository, commit = _commit(runner)
    script = runner.session.main_file.resolve()
    is_new = repository.holds(script) and not repository.has(commit, script)
    changed = repository.changed_since(commit)
    earlier = _earlier_files(runner, repository, commit, changed, hides_new_files=not is_new)
    copies = {file: copy for file, copy in earlier.items() if copy and file.endswith(".py")}
    texts = {file: Path(copy).read_text("utf-8", "replace") for file, copy in copies.items()}
    code = [*texts]
    edit = Edit(Sources(texts), runner.sources, code)
    others = [short_path(file) for file in earlier if file not in code]
    seconds = request.seconds or (None if request.steps else _SECONDS_A_RUN)
    first = runner.run_first(
        "running", size, mode="steps", with_cprofile=True, seconds=seconds, keeps_new_files=True
    )
    main = first.checked().measurement.main
    runner.options.setdefault(
        "counted_files", [*{*main.user_files, *code} - {*main.uncounted_files} | {*code}]
    )
    if first.measurement.ending == "stopped" and not request.steps:  # both must do the same work
        if not (steps := steps_of(main)):
            raise BadInputError("--against needs a script that ends, or that has steps to stop at.")
        runner.options |= {"steps": main.counts[steps.site], "seconds": None}
    runs: tuple[list[Measurement], list[Measurement]] = ([], [first.measurement])
    result = assess_change(runs, edit, request, others)
    runs[1].clear()
    deadline = time.monotonic() + (request.budget or _BUDGET_SECONDS)
    for done in range(1, _MOST_ROUNDS + 1) if edit.hunks or others else ():
        for side in (0, 1) if done % 2 else (1, 0):
            ran = runner.run("the working tree", size) if side else _run(runner, size, earlier)
            runs[side].append(runner.keep(ran.checked()).measurement)
        if done >= _LEAST_ROUNDS:
            result = assess_change(runs, edit, request, others)
            if result.verdict != "inconclusive" or time.monotonic() > deadline:
                break
    if runs[0] or is_new:
        _add_new_leaks(result, runner, first.measurement, None if is_new else earlier)
    used = {script, *(Path(file).resolve() for file in (*main.user_files, *main.files_read))}
    notes, doubts = not_compared(used, script if is_new else None, repository, commit, changed)
    result.notes = [*(result.notes if runs[0] or not doubts else ()), *notes]
    result.add_doubts(*doubts)
    result.notes += runner.notes
    runner.request = replace(runner.request, against=commit)  # for a rerun: a branch moves on
    return Diagnosis(result, runner.recording, runner.sources, [first])


def _run(runner: Runner, size: int | None, earlier: EarlierFiles, **options: Any) -> Outcome:
    """As the commit had it."""
    outcome = runner.run(name := str(runner.request.against), size, replaced=earlier, **options)
    outcome.problem = outcome.problem and f"as it is in {name} {outcome.problem}"
    return outcome


def _add_new_leaks(
    result: Result, runner: Runner, new: Measurement, earlier: EarlierFiles | None
) -> None:
    """A test's short run stands for a long job, so it is judged as one that was cut short.
    Without `earlier`, any leak is new."""
    request, new = runner.request, replace(new, ending="stopped")
    if not any(case.leaks for case in cases_in(new, runner.recording, runner.sources)):
        return
    if earlier:
        old = _run(runner, new.size, earlier, mode="steps").checked()
        if not leaks_more(old.measurement, new, request.tolerance):
            result.notes.append(f"Its memory grows, but no more than in {request.against}.")
            return
    CloserLook(runner, new).at_leaks()
    drift = drift_in(new, runner.recording, request, runner.sources)
    leaks = [finding for finding in drift.findings if finding.kind == "memory"]
    others = [each for each in result.findings if not each.evidence.more_bytes]
    if leaks:
        result.findings, result.verdict = [*others, *leaks], "grows"
    else:
        result.add_doubts(*drift.doubts)


def _commit(runner: Runner) -> tuple[Repository, str]:
    request = runner.request
    repository = Repository.around(runner.session.main_file.parent) or Repository.around(
        Path(request.cwd)
    )
    commit = repository and repository.resolve(str(request.against))
    if not (repository and commit):
        hint = _SHALLOW if repository and repository.is_shallow() else ""
        raise BadInputError(f"--against: git knows no commit {request.against!r} here.{hint}")
    return repository, commit


def _earlier_files(
    runner: Runner, repository: Repository, commit: str, changed: list[Path], hides_new_files: bool
) -> EarlierFiles:
    """Data stays as it is today, and so does a new file that the command names."""
    words = (word.rpartition("=")[2] for word in runner.request.command)
    named = {Path(runner.request.cwd, word).resolve() for word in words if word}
    earlier: EarlierFiles = {}
    for number, file in enumerate(changed):
        if is_data(file.name) or file.suffix in _PROSE or file.is_symlink():
            continue
        if repository.has(commit, file):
            copy = earlier[str(file)] = str(runner.session.scratch / f"earlier-{number}")
            Path(copy).write_bytes(repository.content(commit, file))
        elif hides_new_files and file.is_file() and named.isdisjoint([file, file.parent]):
            earlier[str(file)] = None
    return earlier

"""Runs the working tree and an earlier commit in turns, on the same data.

The commit's files stand in for today's as excerpts do, so no file and no index is touched.
"""

import sys
import time
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.profiling.detect.stretches import main_timeline
from scalelab.profiling.explain.by_change import assess_change
from scalelab.profiling.measure.excerpts import is_data
from scalelab.profiling.model.edit import Edit
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.source import Sources
from scalelab.profiling.workflow.diagnosis import Diagnosis, Runner
from scalelab.reports.paths import short_path
from scalelab.runs.git import Repository

_SECONDS_A_RUN, _BUDGET_SECONDS = 5.0, 180.0
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 25
_PROSE = (".md", ".rst")


def diagnose_change(runner: Runner) -> Diagnosis:
    request = runner.request
    if sys.platform != "linux":
        raise BadInputError("--against needs Linux, where the script can be shown earlier files.")
    size = request.sizes[-1] if request.sizes else None
    earlier = _earlier_files(runner)
    code = [file for file in earlier if file.endswith(".py")]
    texts = {file: Path(earlier[file]).read_text("utf-8", "replace") for file in code}
    edit = Edit(Sources(texts), runner.sources, code)
    others = [short_path(file) for file in earlier if file not in code]
    seconds = request.seconds or (None if request.steps else _SECONDS_A_RUN)
    first = runner.run_first(
        "running", size, with_cprofile=True, seconds=seconds, keeps_new_files=True
    )
    main = first.checked().measurement.main
    runner.options.setdefault(
        "counted_files", [*{*main.user_files, *code} - {*main.uncounted_files} | {*code}]
    )
    if first.measurement.ending == "stopped" and not request.steps:  # both must do the same work
        if not (timeline := main_timeline(main)):
            raise BadInputError("--against needs a script that ends, or that has steps to stop at.")
        runner.options |= {"steps": main.counts[timeline.site], "seconds": None}
    runs: tuple[list[Measurement], list[Measurement]] = ([], [first.measurement])
    result = assess_change(runs, edit, request, others)
    runs[1].clear()
    deadline = time.monotonic() + (request.budget or _BUDGET_SECONDS)
    for done in range(1, _MOST_ROUNDS + 1) if edit.hunks or others else ():
        for side in (0, 1) if done % 2 else (1, 0):
            label, replaced = ("the working tree", {}) if side else (str(request.against), earlier)
            runs[side].append(
                runner.keep(runner.run(label, size, replaced=replaced).checked()).measurement
            )
        if done >= _LEAST_ROUNDS:
            result = assess_change(runs, edit, request, others)
            if result.verdict != "inconclusive" or time.monotonic() > deadline:
                break
    result.notes += runner.notes
    return Diagnosis(result, runner.recording, runner.sources, [first])


def _earlier_files(runner: Runner) -> dict[str, str]:
    """Each file that differs, with a copy of it as it was. Data stays as it is today."""
    request = runner.request
    repository = Repository.around(runner.session.main_file.parent) or Repository.around(
        Path(request.cwd)
    )
    commit = repository and repository.resolve(str(request.against))
    if not (repository and commit):
        raise BadInputError(f"--against: git knows no commit {request.against!r} here.")
    earlier = {}
    for number, file in enumerate(repository.changed_since(commit)):
        if not (is_data(file.name) or file.suffix in _PROSE or file.is_symlink()):
            copy = earlier[str(file)] = str(runner.session.scratch / f"earlier-{number}")
            Path(copy).write_bytes(repository.content(commit, file))
    return earlier

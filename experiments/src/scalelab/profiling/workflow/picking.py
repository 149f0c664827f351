"""Picks the data to cut and the sizes to compare, where the user has not."""

import os
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.profiling.measure.excerpts import can_cut
from scalelab.profiling.recorder.recording import Process
from scalelab.profiling.request import Request
from scalelab.profiling.workflow.diagnosis import Runner
from scalelab.reports.paths import short_path

BUDGET_SECONDS = 60.0
_FIRST_SIZE, _FACTOR, _LARGEST_SIZE = 250, 4, 100_000_000
# Enough to judge: the size accounts for this many seconds, or the next would take too much memory.
_ENOUGH_SECONDS, _SHARE_OF_MEMORY = 1.0, 1 / 32
_LEAST_SAMPLE_FILES, _WATCHED_STEPS = 20, 50


def pick_sizes(runner: Runner) -> None:
    """Starts small, and goes on for as long as the size makes little difference."""
    request, started = runner.request, time.monotonic()
    most = runner.session.excerpts.rows() if request.data else _LARGEST_SIZE
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    size, budget = max(1, min(_FIRST_SIZE, most // _FACTOR)), request.budget or BUDGET_SECONDS
    tried: list[tuple[int, float, int]] = []
    while True:
        began = time.monotonic()
        outcome = runner.run("trying", size)
        run, now = outcome.measurement, time.monotonic()
        if not outcome.problem:
            tried.append((size, run.main.seconds, run.peak_bytes))
        elif len(tried) >= 2:
            break
        elif tried or run.ending == "timed_out" or size >= min(most, _FIRST_SIZE * _FACTOR**2):
            outcome.checked()  # it may only have wanted more rows than a batch
        if len(tried) >= 2:
            slower, larger = (tried[-1][at] - tried[-2][at] for at in (1, 2))
            # The next size may take sixteen times as much longer, and is run several times.
            is_spent = now - started + 3 * (now - began + _FACTOR**2 * max(0, slower)) > budget
            if slower > _ENOUGH_SECONDS or larger > _SHARE_OF_MEMORY * memory or is_spent:
                break
        if size >= most:
            break
        size = min(size * _FACTOR, most)
    largest = tried[-1][0]
    sizes = [max(tried[0][0], largest // _FACTOR), largest]
    if sizes[0] == largest:
        raise BadInputError(f"The script ran only at size {largest:,}. Give --sizes (SIZES=).")
    runner.request = replace(request, sizes=sizes)
    runner.notes.append(
        f"The sizes were picked within {budget:g} s. Give --sizes to choose others."
    )


def pick_data(runner: Runner) -> Request:
    """Runs the first steps, to see what the script reads."""
    request = runner.request
    outcome = runner.run(
        "watching what it reads", None, steps=_WATCHED_STEPS, seconds=5.0
    ).checked()
    chosen = training_data(outcome.measurement.processes, request)
    if not chosen:
        raise BadInputError(
            "--data auto saw the script read no file that can be cut. Name it with --data PATH."
        )
    return replace(request, data=chosen[0], more_data=chosen[1:])


def training_data(processes: list[Process], request: Request) -> list[str]:
    """The largest data that was read or named, unless some is called training data."""
    named = [
        request.path(word.rpartition("=")[2]) for word in request.command[1:] if len(word) < 256
    ]
    read = {Path(file) for process in processes for file in process.files_read} | {*named}
    files = {file: file.stat().st_size for file in read if file.is_file()}
    folders = Counter(file.parent.parent for file in files) + Counter(file.parent for file in files)
    crowded = [folder for folder, count in folders.items() if count >= _LEAST_SAMPLE_FILES]
    samples = [file for file in files if not {file.parent, file.parent.parent}.isdisjoint(crowded)]
    if samples:
        training = [file for file in samples if "train" in str(file).lower()] or samples
        return [short_path(os.path.commonpath([file.parent for file in training]))]
    cuttable = [file for file in files if can_cut(file.name)]
    training = [file for file in cuttable if "train" in file.name.lower()]
    if not (largest := max(training or cuttable, key=lambda file: files[file], default=None)):
        return []
    # Labels lie beside their features, in the same format. Those of another length are left whole.
    beside = [
        f for f in training or cuttable if (f.parent, f.suffix) == (largest.parent, largest.suffix)
    ]
    return [*map(short_path, [largest, *sorted(set(beside) - {largest})])]

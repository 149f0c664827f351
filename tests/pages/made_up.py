"""The record of a watched job that never ran, so that its page is tested without a clock."""

import json
from dataclasses import asdict
from pathlib import Path

from scalelab.profiling.judge.drift.books import books_of
from scalelab.profiling.judge.drift.summary import add_books
from scalelab.profiling.judge.drift.suspects import Case
from scalelab.profiling.judge.flame import flame
from scalelab.profiling.judge.time_spent import hot_lines
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Expectation, Result
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import (
    Frame,
    HeapPath,
    Process,
    Reading,
    Stack,
    Usage,
    Weight,
)

SAMPLES = Path(__file__).parents[1] / "runs" / "format1"
HOSTILE = "</script><b>%{x}&amp;"
SCRIPT = f"while True:\n    load()\n    score(history, '{HOSTILE}')\n"
DAY, LEAK, REST = 86400, 900e6, 100e6


def sample(kind):
    return json.loads((SAMPLES / kind / "run.json").read_text("utf-8"))


def watched_process(readings=60, branches=2, depth=3, holders=1):
    """Over a day line 3 goes from no time to four fifths, and memory rises by `LEAK + REST`."""
    process = Process(True, seconds=DAY, ending="stopped")
    for line, package in ((2, "loading"), (3, "scoring")):
        for branch in range(branches):
            file, first = f"/site-packages/{package}/part{branch}.py", len(process.frames)
            process.frames.append(Frame("/job.py", line, "<module>", 1, True))
            process.frames += [Frame(file, 9, f"{package}{n}", n, False) for n in range(depth)]
            process.stacks.append(Stack([*range(first, len(process.frames))], []))
    before = 0.0
    for at in range(readings + 1):
        done = (at / readings) ** 0.7  # old readings are longer
        late, seconds = 0.8 * (before + done) / 2, (done - before) * DAY / branches
        walls = [seconds * (1 - late)] * branches + [seconds * late] * branches
        held = round(300e6 + done * (LEAK + REST))
        spent = {index: (wall, 0.0, wall) for index, wall in enumerate(walls)}
        process.readings.append(Reading(done * DAY, {}, Usage(held, held), spent))
        for stack, wall in zip(process.stacks, walls, strict=True):
            stack.wall += wall
        before = done
    process.weighed_at = [DAY * at / 60 for at in range(61)]
    for number in range(holders):
        weights = {at: Weight(round(LEAK / holders * at / 60), 0, 1, at + 1, 1) for at in range(61)}
        path = "__main__", f".kept{number}", f"[{HOSTILE!r}]"
        process.paths.append(HeapPath(path, "list", True, [], None, weights))
    return process


def watch_record(process, **changes):
    sources = Sources({"/job.py": SCRIPT}, may_read=False)
    result = Result("inconclusive", [], Expectation("constant", True, [0], None), [], [])
    result.hot_lines = hot_lines(Measurement(None, "steps", [process]), sources, in_steps=True)
    result.flame = flame(process, sources, in_steps=True)
    add_books(result, [Case(process, [*books_of(process, was_cut_short=True)])])
    own = {
        "kind": "watch",
        "title": "job.py",
        "watching": False,
        "figures": {"seconds": [DAY], "peak_memory_bytes": [1300e6]},
        "sources": {"/job.py": SCRIPT.splitlines()},
        "functions": [],
        "projection": None,
    }
    shared = {key: value for key, value in sample("profile").items() if key != "guard"}
    return shared | asdict(result) | own | changes

"""How long the largest pages take to open, and the room that the chart library takes."""

import json
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import run_timed

sys.path.append(str(Path(__file__).parents[1] / "pages"))

from browsing import Browser
from made_up import sample, watch_record, watched_process

from scalelab.reports.profile_page import write_profile_page
from scalelab.runs.sharing import LIBRARY_FILE

RUNS, COPIES, REPEATS, GOAL_SECONDS = 5000, 100, 5, 2
KINDS = ("run", "pipeline_edition_2", "profile", "experiment", "pipeline")
_PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"


def write_runs(results):
    """Each has its own settings and metrics, so that the index cannot store them once for all."""
    samples = [json.dumps(sample(kind)) for kind in KINDS]
    for number in range(RUNS):
        record = json.loads(samples[number % len(KINDS)]) | {"id": f"run-{number:06}"}
        for part in (record, *record.get("datasets", {}).values()):
            for settings in filter(None, map(part.get, ("params", "parameters"))):
                settings["seed"] = number
            part.get("metrics", {})["accuracy"] = number / RUNS
        (results / record["id"]).mkdir()
        (results / record["id"] / "run.json").write_text(json.dumps(record))


def seconds_to_open(file, shown):
    """In a new browser each time, until all is drawn and painted: wall time, and the tab's CPU."""
    times = []
    for _ in range(REPEATS):
        with Browser() as browser:
            browser.open(file)
            wall = browser.execute_async_script(_PAINTED)
            browser.execute_cdp_cmd("Performance.enable", {})
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            times.append((wall, next(m["value"] for m in metrics if m["name"] == "ProcessTime")))
            assert browser.all(shown)
            assert not browser.errors()
    return [*map(median, zip(*times, strict=True))]


def in_words(wall, cpu):
    return f"opens in {wall:.2f} s (goal: {GOAL_SECONDS} s), with {cpu:.2f} s of CPU"


def main() -> bool:
    with TemporaryDirectory() as scratch:
        write_runs(results := Path(scratch))
        scalelab = Path(sys.executable).with_name("scalelab")
        report = run_timed([scalelab, "report", "--results-dir", results])
        index = seconds_to_open(results / "index.html", "#runs input")
        size = (results / "index.html").stat().st_size
        print(f"The index of {RUNS:,} runs {in_words(*index)}")
        print(f"  It has {size / 1e6:.1f} MB, and make report writes it in {report.wall:.1f} s")

    with TemporaryDirectory() as scratch:
        process = watched_process(readings=400, branches=25, depth=12, holders=6)
        record, writing = watch_record(process, watching=True), []
        for number in range(COPIES):
            (folder := Path(scratch, str(number))).mkdir()
            start = time.perf_counter()
            write_profile_page(folder, record)
            writing.append(time.perf_counter() - start)
        watch = seconds_to_open(folder / "report.html", ".slice")
        stored = {
            s.st_ino: s.st_size for s in map(Path.stat, Path(scratch).glob(f"*/{LIBRARY_FILE}"))
        }
        print(f"The page of a day-long watch {in_words(*watch)}")
        print(f"  It is written in {1000 * median(writing):.0f} ms")
        print(
            f"{COPIES} runs hold {len(stored)} copy of plotly: {sum(stored.values()) / 1e6:.1f} MB"
        )
    return max(index[0], watch[0]) <= GOAL_SECONDS and len(stored) == 1

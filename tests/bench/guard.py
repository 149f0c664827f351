"""What each guard adds to one measurement, against a plain run of the same script."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from timing import run_timed

from scalelab.guard.written import WrittenFiles
from scalelab.inputs.frozen import Frozen
from scalelab.profiling.measure.code import FrozenCode
from scalelab.profiling.measure.session import Session
from scalelab.profiling.request import Request

UNGUARDED = {"overwrite": True, "network": True}
MANY_FILES = """
import os
os.mkdir("out")
for n in range(20_000):
    with open(f"out/{n}.txt", "w") as file:
        file.write(str(n))
"""


def measurements(folder, repeats, **options):
    """The wall time of each, with the guard's work before and after it."""
    request = Request(["job.py"], [1, 2], cwd=folder, **options)
    with Session(request, WrittenFiles(Path(folder, "run")), FrozenCode(Frozen())) as session:
        for _ in range(repeats):
            started = time.perf_counter()
            session.measure(request, 1)
            yield time.perf_counter() - started


def sessions(folder, repeats, **options):
    """The same, with choosing the guard and trying it out."""
    for _ in range(repeats):
        started = time.perf_counter()
        sum(measurements(folder, 1, **options))
        yield time.perf_counter() - started


def plain_runs(folder, repeats):
    for _ in range(repeats):
        seconds = run_timed([sys.executable, "job.py"], folder).wall
        shutil.rmtree(Path(folder, "out"))
        yield seconds


def main():
    met = True
    for guard in ("overlay", "journal"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "job.py").write_text("import json; open('out.json', 'w').write('1')")
            added, to_first = (
                median(times(folder, 15, guard=guard)) - median(times(folder, 15, **UNGUARDED))
                for times in (measurements, sessions)
            )
            Path(folder, "job.py").write_text(MANY_FILES)
            # In turns, since a disk that has just freed many files is slow to make more.
            pairs = zip(measurements(folder, 5, guard=guard), plain_runs(folder, 5), strict=True)
            ratio = median(guarded / plain for guarded, plain in pairs)
        print(
            f"{guard}: adds {added:.3f} s to a small run, and {to_first:.3f} s to the first (goal "
            f"0.1); 20,000 small files take {ratio:.2f} times a plain run"
        )
        met &= max(added, to_first) < 0.1
    return met

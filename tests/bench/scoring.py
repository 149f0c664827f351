"""Profiles a folder of cases: each has a `case.json`, and a `faulty.py`, a `fixed.py` or both."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from rewriting import moved
from timing import run_timed

SCALELAB = Path(sys.executable).with_name("scalelab")
MARK = "  # blame"


def diagnose(folder, sizes, command, options=()):
    sizes = ["--sizes", ",".join(map(str, sizes))] if sizes else []
    cost = run_timed([SCALELAB, "profile", "--json", *sizes, *options, "--", *command], folder)
    return json.loads(cost.output), cost


def under_cprofile(folder, sizes, command, constant=None):
    """The wall time of `python -m cProfile` at each size."""
    script, seconds = Path(folder, command[0]), 0
    source = script.read_text().splitlines()
    for size in sizes:
        if constant:
            lines = [f"{constant} = {size}" if s.startswith(f"{constant} =") else s for s in source]
            script.write_text("\n".join(lines))
        words = [str(word).replace("{size}", str(size)) for word in command]
        seconds += run_timed(
            [sys.executable, "-m", "cProfile", "-o", "p.prof", *words], folder
        ).wall
    return seconds


def stage(script, case, folder):
    """Copy a script and its helpers without their marks, and return the accepted lines."""
    helpers = [file for file in script.parent.glob("*.py") if file.stem not in ("faulty", "fixed")]
    marked = {(b["file"].replace("faulty", "job"), b["line"]) for b in case.get("blame", [])}
    for file, name in [(script, "job.py"), *((helper, helper.name) for helper in helpers)]:
        text = file.read_text()
        marked |= {(name, n) for n, line in enumerate(text.splitlines(), 1) if MARK in line}
        Path(folder, name).write_text(text.replace(MARK, ""))
    return marked


def try_case(script, shrink=1, one_size=False, rewrite=None, is_timed=False):
    """Whether the answer was right and, if timed, its time as a multiple of cProfile's."""
    case = json.loads(script.with_name("case.json").read_text())
    sizes, options = [size // shrink for size in case.get("sizes", [])], case.get("options", [])
    command = ["job.py", *(case.get("args", ["--size", "{size}"]) if sizes else [])]
    if one_size:
        command, sizes = [word.replace("{size}", str(sizes[-1])) for word in command], []
    with tempfile.TemporaryDirectory() as folder:
        marked = stage(script, case, folder)
        if rewrite:
            source = Path(folder, "job.py").read_text()
            Path(folder, "job.py").write_text(rewritten := rewrite(source))
            lines = moved([line for _, line in marked], source, rewritten)
            marked = {("job.py", line) for line in lines}
        record, cost = diagnose(folder, sizes, command, options)
        first = next(((found["file"], found["line"]) for found in record["findings"]), None)
        right, ratio = record["verdict"] == "ok", None
        if script.stem == "faulty":
            right = first in marked
        if is_timed:
            constant = options[options.index("--set") + 1] if "--set" in options else None
            ratio = cost.wall / under_cprofile(folder, sizes, command, constant)
    name, speed = (
        f"{script.parent.name}/{script.stem}",
        f"{ratio:.2f} of cProfile's time" if ratio else "",
    )
    print(f"  {'right' if right else 'WRONG'} {name:32} {record['verdict']:12} {speed}", flush=True)
    return right, ratio


def score(folder, label=None, names=None, is_timed=False, goal=1.0, **options):
    cases = [case for case in sorted(folder.glob("*/")) if not names or case.name in names]
    scripts = [
        [*filter(Path.exists, (case / name for case in cases))]
        for name in ("faulty.py", "fixed.py")
    ]
    faults = [try_case(script, is_timed=is_timed, **options) for script in scripts[0]]
    sound = [try_case(script, **options) for script in scripts[1]]
    blamed, cleared = (sum(right for right, _ in results) for results in (faults, sound))
    print(f"{label or folder.name}: {blamed}/{len(faults)} blamed, {cleared}/{len(sound)} cleared")
    is_right = blamed >= goal * len(faults) and cleared >= goal * len(sound)
    if not is_timed:
        return is_right
    ratios = [ratio for _, ratio in faults]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"  time {geometric_mean(ratios):.2f} of cProfile's ({spread}; goal 1.2)")
    return is_right and geometric_mean(ratios) <= 1.2

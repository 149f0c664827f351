"""The profiler's accuracy on the cases, its time against plain cProfile, and its memory."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from timing import run_timed

CASES = Path(__file__).with_name("cases")
FOUNDING = Path(__file__).parents[2] / "experiments" / "dataset_size" / "train.py"
SCALELAB = Path(sys.executable).with_name("scalelab")
MARK = "  # blame"


def diagnose(folder, sizes, command, options=()):
    sizes = ",".join(map(str, sizes))
    cost = run_timed(
        [SCALELAB, "profile", "--json", "--sizes", sizes, *options, "--", *command], folder
    )
    return json.loads(cost.output), cost


def baseline(folder, sizes, command, constant=None):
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


def stage(script, folder):
    """Copy a script and its helpers without their marks, and return the marked lines."""
    helpers = [file for file in script.parent.glob("*.py") if file.stem not in ("faulty", "fixed")]
    marked = set()
    for file, name in [(script, "job.py"), *((helper, helper.name) for helper in helpers)]:
        text = file.read_text()
        marked |= {(name, n) for n, line in enumerate(text.splitlines(), 1) if MARK in line}
        Path(folder, name).write_text(text.replace(MARK, ""))
    return marked


def try_case(script):
    """Whether the answer was right and, for a fault, the time as a multiple of the baseline's."""
    case = json.loads(script.with_name("case.json").read_text())
    options, command = case.get("options", []), ["job.py", *case.get("args", ["--size", "{size}"])]
    with tempfile.TemporaryDirectory() as folder:
        marked = stage(script, folder)
        record, cost = diagnose(folder, case["sizes"], command, options)
        first = next(((found["file"], found["line"]) for found in record["findings"]), None)
        right, ratio = record["verdict"] == "ok", None
        if script.stem == "faulty":
            constant = options[options.index("--set") + 1] if "--set" in options else None
            right = first in marked
            ratio = cost.wall / baseline(folder, case["sizes"], command, constant)
    speed = f"{ratio:.2f} of cProfile's time" if ratio else ""
    name = f"{script.parent.name}/{script.stem}"
    print(f"  {'right' if right else 'WRONG'} {name:32} {record['verdict']:12} {speed}", flush=True)
    return right, ratio


def score(group, least_blamed):
    faults = [try_case(script) for script in sorted((CASES / group).glob("*/faulty.py"))]
    sound = [try_case(script) for script in sorted((CASES / group).glob("*/fixed.py"))]
    blamed, cleared = (sum(right for right, _ in results) for results in (faults, sound))
    ratios = [ratio for _, ratio in faults]
    print(
        f"{group}: {blamed}/{len(faults)} faults blamed, {cleared}/{len(sound)} sound scripts "
        f"cleared; time {geometric_mean(ratios):.2f} of cProfile's (geometric mean, goal 2; "
        f"{min(ratios):.2f} to {max(ratios):.2f})"
    )
    accurate = blamed >= least_blamed * len(faults) and cleared == len(sound)
    return accurate and geometric_mean(ratios) <= 2


def founding_case():
    sizes, command = [8000, 25000], [FOUNDING, "--size", "{size}", "--requires-grad"]
    ratios, growths = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            record, cost = diagnose(folder, sizes, command)
            ratios.append(cost.wall / baseline(folder, sizes, command))
            [times] = [
                r["tottime"] for r in record["functions"] if ".run_backward" in r["function"]
            ]
            growths.append(times[1] / times[0])
    print(
        f"requires_grad: run_backward grows {median(growths):.1f} times; diagnosis and proof take "
        f"{median(ratios):.2f} of cProfile's time (medians of 3, goal 1)"
    )
    return median(ratios) <= 1


def memory():
    """The peak of the largest process, which is the probed script's, as the steps multiply."""
    peaks = []
    for steps in (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            source = FOUNDING.read_text().replace("BATCH_SIZE = 20,", f"BATCH_SIZE = {steps},")
            Path(folder, "job.py").write_text(source)
            record, cost = diagnose(folder, [2000, 8000], ["job.py", "--size", "{size}"])
            assert record["expectation"]["steps"] == [steps, steps]
            peaks.append(cost.peak_mib)
    print(f"memory at ten times the steps: {peaks[1] / peaks[0]:.2f} times (goal 1.05)")
    return peaks[1] <= 1.05 * peaks[0]


def main():
    return all([founding_case(), memory(), score("reported", 1), score("varied", 0.85)])

"""The profiler's accuracy on the cases, and its time against plain cProfile."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from rewriting import REWRITES
from scoring import SCALELAB, diagnose, score, under_cprofile

CASES = Path(__file__).with_name("cases")
FOUNDING = Path(__file__).parents[2] / "experiments" / "dataset_size" / "train.py"
IN_TORCH = ["tabular_regression", "heat_equation", "node_classifier", "linear_probe"]
IN_TORCH += ["sensor_epochs", "image_autoencoder"]
REWRITTEN = ["numpy_softmax", "spam_perceptron", "census_columns", "clinic_join", "orbit_trace"]
REWRITTEN += ["exam_annealing", "wine_standardise"]


def founding_case():
    sizes, command = [8000, 25000], [FOUNDING, "--size", "{size}", "--requires-grad"]
    ratios, growths = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            record, cost = diagnose(folder, sizes, command)
            ratios.append(cost.wall / under_cprofile(folder, sizes, command))
            [times] = [
                r["tottime"] for r in record["functions"] if ".run_backward" in r["function"]
            ]
            growths.append(times[1] / times[0])
    print(
        f"requires_grad: run_backward grows {median(growths):.1f} times; diagnosis and proof take "
        f"{median(ratios):.2f} of cProfile's time (medians of 3, goal 1)"
    )
    return median(ratios) <= 1


def further_cases():
    """Those in the folder that SCALELAB_BENCH_CASES names, which the repository does not hold."""
    if not (given := os.environ.get("SCALELAB_BENCH_CASES")):
        return True
    met = [score(Path(given, name)) for name in ("hard-cases", "drift-cases", "leak-cases")]
    libraries = [
        Path(given, "score-libraries"),
        "--tool",
        SCALELAB,
        "--blamed",
        "0.875",
        "--time",
        "3",
    ]
    return subprocess.run([sys.executable, *libraries]).returncode == 0 and all(met)


def main():
    return all(
        [
            founding_case(),
            score(CASES / "reported", is_timed=True),
            score(CASES / "varied", is_timed=True),
            score(CASES / "reported", "at a tenth of the sizes", IN_TORCH, shrink=10),
            score(CASES / "reported", "at one size", IN_TORCH, one_size=True),
            *(score(CASES / "varied", r.__name__, REWRITTEN, rewrite=r) for r in REWRITES),
            further_cases(),
        ]
    )

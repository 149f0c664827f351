"""`make bench`: every published figure beside its baseline. Fails when a goal is missed."""

import sys
from importlib import import_module

BENCHMARKS = (
    "environments",
    "guard",
    "profiler",
    "drift",
    "one_run",
    "released_leaks",
    "watching",
    "pipelines",
    "scores",
    "pages",
)

chosen = sys.argv[1:] or BENCHMARKS
if unknown := set(chosen) - set(BENCHMARKS):
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
missed = [name for name in chosen if not import_module(name).main()]
sys.exit(f"Goals missed in: {', '.join(missed)}" if missed else 0)

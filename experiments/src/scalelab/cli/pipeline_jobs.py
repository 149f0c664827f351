"""Joins the pipeline with the guard: a node that is run again reaches no real file or server."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from scalelab.cli.console import err
from scalelab.datasets import scratch
from scalelab.guard.calling import call_guarded
from scalelab.guard.guard import Allowed
from scalelab.reports.paths import printable
from scalelab.runs.store import Record, Run


def rerun(record: Record, results_dir: Path, allowed: Allowed) -> Run:
    return run_guarded(partial(scratch.rerun, record, results_dir), results_dir, allowed)


def run_guarded(again: Callable[[], Run], results_dir: Path, allowed: Allowed) -> Run:
    run, advice = call_guarded(again, results_dir, allowed)
    if advice:
        err.print(printable(advice), soft_wrap=True)
    return run

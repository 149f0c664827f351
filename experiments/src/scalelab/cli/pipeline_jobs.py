"""Joins the pipeline with the guard."""

from functools import partial
from pathlib import Path

from scalelab.cli.guarded import run_guarded
from scalelab.datasets import scratch
from scalelab.guard.guard import Allowed
from scalelab.runs.store import Record, Run


def rerun(record: Record, results_dir: Path, allowed: Allowed) -> Run:
    return run_guarded(partial(scratch.rerun, record, results_dir), results_dir, allowed)

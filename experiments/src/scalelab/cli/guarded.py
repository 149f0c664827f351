"""A run that is repeated reaches no real file or server."""

from collections.abc import Callable
from pathlib import Path

from scalelab.cli.console import err
from scalelab.guard.calling import call_guarded
from scalelab.guard.guard import Allowed
from scalelab.reports.paths import printable
from scalelab.runs.store import Run


def run_guarded(again: Callable[[], Run], results_dir: Path, allowed: Allowed) -> Run:
    run, advice = call_guarded(again, results_dir, allowed)
    if advice:
        err.print(printable(advice), soft_wrap=True)
    return run

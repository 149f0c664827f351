"""Trials are ranked together only if they had the same inputs."""

from collections.abc import Callable
from typing import TypeVar

from scalelab.datasets.batch.dispatch import Observer
from scalelab.reports.paths import some

Trial = TypeVar("Trial")


def run_on_the_same_inputs(
    trials: list[Trial],
    run: Callable[[list[Trial]], None],
    outdated: Callable[[], list[tuple[Trial, str]]],
    observer: Observer,
) -> list[tuple[Trial, str]]:
    """`outdated` gives each trial of the sweep with an input that has changed since it was read.
    Those run once more. Returns the ones that are outdated again, each with its error."""
    run(trials)
    if not (again := outdated()):
        return []
    names = some(sorted({name for _, name in again}))
    observer.notice(f"{names} changed during the sweep, so {len(again)} of its trials run again.")
    run([trial for trial, _ in again])
    return [(trial, f"{name} keeps changing during the sweep.") for trial, name in outdated()]

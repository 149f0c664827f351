"""A sweep's record, its page and its table of trials."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import prod
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab.reports.sweep_page import write_sweep_pages
from scalelab.runs.params import flatten, format_value
from scalelab.runs.store import Draft, Record, Run
from scalelab.runs.sweep import TRIALS_FILE
from scalelab.sweeps.ranking import Criterion, summarise

MOST_TRIALS = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_size(grid: Mapping[str, Sequence[Any]], datasets: int = 1) -> None:
    if not grid:
        raise BadInputError("Say what to sweep, as in PARAMS='seed=0,1,2 training.width=32,64'.")
    if (count := datasets * prod(map(len, grid.values()))) > MOST_TRIALS:
        raise BadInputError(f"That is {count:,} trials, and a sweep takes up to {MOST_TRIALS:,}.")


def check_distinct(grid: Mapping[str, Sequence[Any]]) -> None:
    """`0.1,1e-1` would count one trial as two seeds, or set a setting against itself."""
    for key, values in grid.items():
        if len({format_value(value) for value in values}) < len(values):
            raise BadInputError(f"PARAMS: {key} has the same value twice.")


def save_sweep(
    draft: Draft, settings: Record, trials: list[Record], criterion: Criterion, **provenance: Any
) -> Run:
    summary = summarise(trials, settings["grid"], criterion)
    record = draft.record(
        settings=settings | vars(criterion),
        trials=trials,
        summary=asdict(summary),
        **provenance,
    )
    _write_trials(record, draft.folder / TRIALS_FILE)
    write_sweep_pages(draft.folder, record)
    return draft.save(record)


def _write_trials(record: Record, file: Path) -> None:
    rows = []
    for trial in record["trials"]:
        first = {"trial": trial["trial"], "dataset": trial["dataset"], **trial["params"]}
        status = "failed" if trial["status"] == "failed" else "ok"
        last = {"status": status, "error": trial["error"]}
        metrics = {
            f"metrics.{key}" if key in first or key in last else key: value
            for key, value in flatten(trial["metrics"]).items()
            if not isinstance(value, list | dict)
        }
        rows.append((first, metrics, last))
    columns = dict.fromkeys(
        key for group in zip(*rows, strict=True) for row in group for key in row
    )
    with file.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.DictWriter(stream, columns)
        writer.writerow({key: _cell(key) for key in columns})
        for first, metrics, last in rows:
            writer.writerow({key: _cell(value) for key, value in (last | metrics | first).items()})


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return format_value(value) if isinstance(value, list | bool) else value

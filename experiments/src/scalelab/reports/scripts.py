"""A plain script's run, in the terminal and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from scalelab.reports.paths import printable, short_path, some
from scalelab.reports.plots import Chart, worth_drawing
from scalelab.reports.publishing import Belonging, write_run_page
from scalelab.runs.params import flatten, format_params, format_value
from scalelab.runs.store import PAGE_FILE, Record, Run

_MOST_SHOWN = 12
_MOST_POINTS = 1000
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")


def show_script_run(console: Console, run: Run) -> None:
    record = run.record
    console.print(
        f"{record['title']}: {record['status']} in {record['seconds']:.1f} s",
        style="bold red" if "failure" in record else "bold",
    )
    figures = [f"{name} {_figure(value)}" for name, value in flatten(record["metrics"]).items()]
    lines = [
        record.get("failure", {}).get("message"),
        record["params"] and f"Parameters  {format_params(record['params'])}",
        f"Metrics     {some(figures, _MOST_SHOWN) or 'none: write $SCALELAB_OUTPUT/metrics.json'}",
        record["outputs"] and f"Files       {some([*record['outputs']])}",
        *_notes(record),
    ]
    for line in filter(None, lines):
        console.print(printable(f"  {line}"), soft_wrap=True)
    console.print(f"Report: {short_path(run.folder / PAGE_FILE)}", soft_wrap=True)


def write_script_page(folder: Path, record: Record) -> None:
    run = {
        "error": record.get("failure", {}).get("message"),
        "parameters": record["params"],
        "params": record["settings"]["params"],
        "files": record["outputs"],
    }
    write_outcome_page(folder, record, record | run, notes=_notes(record))


def write_outcome_page(
    folder: Path,
    record: Record,
    run: Record,
    part: Belonging | None = None,
    notes: Sequence[str] = (),
) -> None:
    """`run` has the keys of a sweep's trial."""
    metrics = flatten(run["metrics"])
    series = [name for name, value in metrics.items() if _is_series(value)][:_MOST_SHOWN]
    charts = worth_drawing(_chart(name, metrics[name]) for name in series)
    pictures = [name for name in run["files"] if Path(name).suffix.lower() in _PICTURES]
    write_run_page(
        folder,
        "script.html",
        record,
        has_charts=bool(charts),
        part=part,
        run=run,
        notes=notes,
        params={name: format_value(value) for name, value in flatten(run["parameters"]).items()},
        metrics={name: _figure(value) for name, value in metrics.items()},
        charts=charts,
        pictures=pictures[:_MOST_SHOWN],
    )


def _notes(record: Record) -> list[str]:
    private = (
        f"A secret that the script was given is in {some(record['private'])}: no pack takes it."
    )
    return [*record["notes"], *([private] if record["private"] else [])]


def _is_series(value: Any) -> bool:
    numbers = isinstance(value, list) and {*map(type, value)} - {type(None)}
    return bool(numbers and numbers <= {int, float})


def _chart(name: str, values: list[float | None]) -> Chart:
    every = -(-len(values) // _MOST_POINTS)
    entries = [*range(len(values), 0, -every)][::-1]
    note = f"One entry in {every:,} is shown." * (every > 1)
    series = {name: [values[entry - 1] for entry in entries]}
    return Chart("lines", name, series, entries, axis="entry", note=note)


def _figure(value: Any) -> str:
    if _is_series(value):
        return f"{_figure(value[-1])} (the last of {len(value):,})"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "not a number" if value is None else str(value)[:200]

"""Pipeline runs in the terminal."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scalelab.reports.paths import short_path
from scalelab.runs.kinds.pipeline import metric_name as metric_name
from scalelab.runs.store import Record
from scalelab.tables.wording import count, listing

Datasets = Mapping[str, Record]

STATUS_WORDS = {
    "ran": "ran",
    "up_to_date": "up to date",
    "failed": "failed",
    "would_run": "would run",
}
_STATUS_STYLES = {"ran": "green", "up_to_date": "dim", "failed": "red", "would_run": "yellow"}


def number(metrics: Record, key: str) -> float | None:
    """A project writes its own `metrics.json`, so any key may be absent or of another type."""
    value = metrics.get(key)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def figure(metrics: Record, key: str) -> str:
    value = number(metrics, key)
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:z,.3f}"


def notes(metrics: Record) -> list[str]:
    found = metrics.get("notes")
    return [str(note) for note in found] if isinstance(found, list) else []


def removal(entry: Record) -> str:
    removed = entry.get("removed")
    return f"Removed {listing(removed)}: made by the last run, not by this one." if removed else ""


def tally(datasets: Datasets) -> str:
    counts = Counter(entry["status"] for entry in datasets.values())
    parts = [f"{counts[key]} {words}" for key, words in STATUS_WORDS.items() if counts[key]]
    return f"{count(len(datasets), 'dataset')}: {', '.join(parts)}"


def show_dataset(console: Console, name: str, entry: Record, data_dir: Path) -> None:
    metrics = entry["metrics"]
    reasons = f" ({'; '.join(entry['reasons'])})" if entry["reasons"] else ""
    heading = Text.assemble((name, "bold"), ": ", _status(entry), reasons)
    console.print(heading, soft_wrap=True)
    sizes = [f"{figure(metrics, key)} {key}" for key in ("rows", "columns") if figure(metrics, key)]
    for line in filter(None, [", ".join(sizes), *notes(metrics), removal(entry)]):
        console.print(f"  {line}", soft_wrap=True)
    for label, score, baseline in (
        (metric_name(metrics), "score", "baseline"),
        ("balanced accuracy", "balanced_accuracy", "balanced_baseline"),
    ):
        if figure(metrics, score):
            against = figure(metrics, baseline) and f", baseline {figure(metrics, baseline)}"
            console.print(f"  {label} {figure(metrics, score)}{against}", style="bold")
    if entry["page"]:
        console.print(f"Page: {short_path(data_dir / entry['page'])}", soft_wrap=True)


def show_table(console: Console, datasets: Datasets) -> None:
    columns = {
        key: [figure(entry["metrics"], key) for entry in datasets.values()]
        for key in ("rows", "columns", "score", "baseline")
    }
    columns["metric"] = [
        metric_name(entry["metrics"]) if figure(entry["metrics"], "score") else ""
        for entry in datasets.values()
    ]
    shown = {key: cells for key, cells in columns.items() if any(cells)}
    table = Table(box=None, pad_edge=False)
    table.add_column("dataset", overflow="fold")
    table.add_column("status", no_wrap=True)
    for key in shown:
        table.add_column(key, justify="left" if key == "metric" else "right", no_wrap=True)
    for (name, entry), *cells in zip(datasets.items(), *shown.values(), strict=True):
        table.add_row(Text(name), _status(entry), *map(Text, cells))
    console.print(table)
    _show_reasons(console, datasets)
    for name, entry in datasets.items():
        if removal(entry):
            console.print(f"{name}: {removal(entry)}", soft_wrap=True)
    console.print(tally(datasets), style="bold")


def show_failures(console: Console, datasets: Datasets, run_folder: Path | None) -> None:
    for name, entry in datasets.items():
        if entry["status"] == "failed":
            console.print(
                Text.assemble((f"{name} failed: ", "red"), entry["error"]), soft_wrap=True
            )
            if run_folder and entry["log"] and not entry["bad_input"]:
                console.print(f"  Log: {short_path(run_folder / entry['log'])}", soft_wrap=True)


def _show_reasons(console: Console, datasets: Datasets) -> None:
    """One line a reason: an edit to the code is the same reason for every dataset."""
    names: dict[str, list[str]] = {}
    for name, entry in datasets.items():
        if entry["reasons"]:
            names.setdefault("; ".join(entry["reasons"]), []).append(name)
    for reason, alike in names.items():
        who = "All" if len(alike) == len(datasets) > 1 else ", ".join(alike)
        console.print(f"{who}: {reason}", soft_wrap=True)


def _status(entry: Record) -> Text:
    return Text(STATUS_WORDS[entry["status"]], _STATUS_STYLES[entry["status"]])

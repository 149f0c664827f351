"""Pipeline runs in the terminal."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scalelab.reports.paths import short_path
from scalelab.runs.kinds.pipeline import metric_name as metric_name
from scalelab.runs.metric_names import own_metrics
from scalelab.runs.metric_names import warnings_in as warnings_in
from scalelab.runs.store import Record
from scalelab.tables.wording import count, listing, score_text

Datasets = Mapping[str, Record]

STATUS_WORDS = {
    "ran": "ran",
    "up_to_date": "up to date",
    "failed": "failed",
    "would_run": "would run",
}
_MOST_LISTED, _MOST_COLUMNS = 10, 4
_SMALLEST_FIXED = 0.01
_SCORES = (
    "score",
    "trees",
    "baseline",
    "random_score",
    "balanced_accuracy",
    "balanced_trees",
    "balanced_baseline",
)
_STATUS_STYLES = {"ran": "green", "up_to_date": "dim", "failed": "red", "would_run": "yellow"}


def number(metrics: Record, key: str) -> float | None:
    """A project writes its own `metrics.json`, so any key may be absent or of another type."""
    value = metrics.get(key)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def figure(metrics: Record, key: str) -> str:
    value = number(metrics, key)
    if value is None:
        return ""
    if isinstance(value, int):
        return f"{value:,}"
    return score_text(metrics, key) if key in _SCORES else rounded(value)


def rounded(value: float) -> str:
    return f"{value:.3g}" if 0 < abs(value) < _SMALLEST_FIXED else f"{value:z,.3f}"


def notes(metrics: Record) -> list[str]:
    found = metrics.get("notes")
    return [str(note) for note in found] if isinstance(found, list) else []


def removal(entry: Record) -> str:
    if not (removed := entry.get("removed")):
        return ""
    if entry["status"] == "would_run":
        return f"Would no longer make, and may remove, {listing(removed)}. A copy is kept."
    return f"Removed {listing(removed)}: made by the last run, not by this one."


def node_summary(entry: Record) -> str:
    nodes, reused = entry.get("nodes") or {}, entry.get("reused") or []
    if entry["status"] == "up_to_date" or not (nodes or reused):
        return ""
    verb = "Would run" if entry["status"] == "would_run" else "Ran"
    if not reused:
        return f"{verb} every node."
    if not nodes:
        return f"{verb} no node: these outputs were kept from an earlier run."
    return f"{verb} {len(nodes)} of {len(nodes) + len(reused)} nodes: {', '.join(nodes)}."


def _plan(entry: Record) -> list[str]:
    if entry["status"] != "would_run":
        return []
    lines = [f"  {node}: {reason}" for node, reason in entry["nodes"].items()]
    return lines + ([f"It would fail: {entry['error']}"] if entry["error"] else [])


def own_figures(metrics: Record) -> list[str]:
    """Those of the user's own nodes, or all, if none is called `score`."""
    keys = [key for key in metrics if key not in ("rows", "columns", "baseline")]
    keys = keys if number(metrics, "score") is None else own_metrics(metrics)
    return [key for key in keys if number(metrics, key) is not None]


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
    lines = [node_summary(entry), *_plan(entry), ", ".join(sizes), *notes(metrics), removal(entry)]
    for line in filter(None, lines):
        style = "yellow" if line.startswith("Warning: ") else None
        console.print(f"  {line}", style=style, soft_wrap=True)
    for label, score, trees, baseline in (
        (metric_name(metrics), "score", "trees", "baseline"),
        ("balanced accuracy", "balanced_accuracy", "balanced_trees", "balanced_baseline"),
    ):
        if figure(metrics, score):
            named = {label: score, "boosted trees": trees, "baseline": baseline}
            known = (
                f"{n} {figure(metrics, key)}" for n, key in named.items() if figure(metrics, key)
            )
            console.print(f"  {', '.join(known)}", style="bold", soft_wrap=True)
    if own := [f"{key} {figure(metrics, key)}" for key in own_figures(metrics)[:_MOST_LISTED]]:
        console.print(f"  {', '.join(own)}", style="bold", soft_wrap=True)
    if entry["page"]:
        console.print(f"Page: {short_path(data_dir / entry['page'])}", soft_wrap=True)


def show_table(console: Console, datasets: Datasets) -> None:
    own = dict.fromkeys(key for entry in datasets.values() for key in own_figures(entry["metrics"]))
    columns = {
        key: [figure(entry["metrics"], key) for entry in datasets.values()]
        for key in ("rows", "columns", "score", "trees", "baseline", *list(own)[:_MOST_COLUMNS])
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
        table.add_column(Text(key), justify="left" if key == "metric" else "right", no_wrap=True)
    for (name, entry), *cells in zip(datasets.items(), *shown.values(), strict=True):
        table.add_row(Text(name), _status(entry), *map(Text, cells))
    if not console.is_terminal:  # a log has no edge at which to break a name
        table.width = console.measure(table, options=console.options.update_width(1000)).maximum
    console.print(table, crop=False)
    _show_reasons(console, datasets)
    for name, entry in datasets.items():
        if removal(entry):
            console.print(f"{name}: {removal(entry)}", soft_wrap=True)
        for warning in warnings_in(entry["metrics"]):
            console.print(f"{name}: {warning}", style="yellow", soft_wrap=True)
    console.print(tally(datasets), style="bold")


def show_failures(console: Console, datasets: Datasets, run_folder: Path | None) -> None:
    for name, entry in datasets.items():
        if entry["status"] == "failed":
            console.print(
                Text.assemble((f"{name} failed: ", "red"), entry["error"]), soft_wrap=True
            )
            if run_folder and entry["log"] and not entry["bad_input"]:
                console.print(f"  Log: {short_path(run_folder / entry['log'])}", soft_wrap=True)


def show_rescued(console: Console, results_dir: Path, rescued: list[str]) -> None:
    if rescued:
        place = short_path(results_dir.absolute() / os.path.commonpath(rescued))
        what = count(len(rescued), "file")
        message = f"Replaced {what} that no recorded run had made. A copy is in {place}"
        console.print(message, style="yellow", soft_wrap=True)


def _show_reasons(console: Console, datasets: Datasets) -> None:
    """One line a reason: an edit to the code is the same reason for every dataset."""
    names: dict[str, list[str]] = {}
    for name, entry in datasets.items():
        if entry["reasons"]:
            lines = ["; ".join(entry["reasons"]), node_summary(entry), *_plan(entry)]
            names.setdefault("\n  ".join(filter(None, lines)), []).append(name)
    for reason, alike in names.items():
        who = "All" if len(alike) == len(datasets) > 1 else ", ".join(alike)
        console.print(f"{who}: {reason}", soft_wrap=True)


def _status(entry: Record) -> Text:
    return Text(STATUS_WORDS[entry["status"]], _STATUS_STYLES[entry["status"]])

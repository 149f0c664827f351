"""A profile record on one screen."""

from itertools import accumulate

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scalelab.reports import profile_wording as words
from scalelab.reports.paths import printable
from scalelab.runs.store import Record

_COLOURS = {"ok": "green", "grows": "red", "inconclusive": "yellow"}
_FINDINGS_SHOWN, _FUNCTIONS_SHOWN, _FILES_SHOWN, _HOT_LINES_SHOWN = 3, 3, 6, 5
_PATHS_SHOWN, _FILES_WIDTH = 3, 160


def show_profile(console: Console, record: Record) -> None:
    results = words.variants_of(record)
    # What leads one variant's table is shown for all, so that they can be compared.
    leaders = {row["function"] for result in results.values() for row in result["functions"][:1]}
    for name, result in results.items():
        verdict = (result["verdict"], f"bold {_COLOURS[result['verdict']]}")
        title = (printable(f"{name or record['title']}: "), "bold")
        console.print(Text.assemble(title, verdict, " ", words.headline(result)), soft_wrap=True)
        for finding in result["findings"][:_FINDINGS_SHOWN]:
            _show_finding(console, finding)
        if hidden := result["findings"][_FINDINGS_SHOWN:]:
            console.print(f"  Also: {', '.join(map(words.place, hidden))}")
        for remark in words.remarks(result):
            console.print(printable(f"  {remark}"))
        console.print()
        if result["sizes"]:
            console.print(_side_by_side(result, leaders))
        else:
            _show_books(console, result)
            _show_hot_lines(console, result)
        console.print()


def show_files_written(console: Console, record: Record) -> None:
    for line in words.guard_lines(record):
        console.print(printable(line), soft_wrap=True)
    for fate, count in record["files_counted"].items():
        paths = [file["path"] for file in record["files_written"] if file["fate"] == fate]
        lengths = accumulate(map(len, paths[:_FILES_SHOWN]))
        shown = paths[: max(1, sum(length < _FILES_WIDTH for length in lengths))]
        more = f" and {count - len(shown):,} more" if count > len(shown) else ""
        label = words.FATES[fate]
        console.print(printable(f"Files {label}: {', '.join(shown)}{more}"))


def _show_finding(console: Console, finding: Record) -> None:
    line = printable(f"  {words.place(finding)}  {finding['source']}")
    console.print("\n" + line, style="bold", soft_wrap=True)
    rows = Table.grid(padding=(0, 2), pad_edge=True)
    rows.add_column(style="cyan", no_wrap=True)
    rows.add_column(overflow="fold")
    for label, text in words.finding_rows(finding):
        rows.add_row(label, Text(printable(text)))
    console.print(rows)


def _show_books(console: Console, result: Record) -> None:
    if result["books"]:
        console.print(f"  {words.books(result)}", style="dim")
        for path in result["grown"][:_PATHS_SHOWN]:
            grew = (
                f"  {words.byte_size(path['bytes']):>8}  {path['name']}  ({words.grown_rate(path)})"
            )
            console.print(printable(grew), soft_wrap=True)
        console.print()


def _show_hot_lines(console: Console, result: Record) -> None:
    if result["hot_lines"]:
        whose = "a step's" if any(result["expectation"]["steps"] or ()) else "the"
        console.print(f"  Where {whose} time goes", style="dim")
    for line in result["hot_lines"][:_HOT_LINES_SHOWN]:
        aside = f"  ({text})" if (text := words.circumstances(line)) else ""
        share = words.percent(line["share"])
        text = printable(f"  {share:>4}  {words.place(line)}  {line['source'][:70]}{aside}")
        console.print(text, soft_wrap=True)
        for function in line["inside"]:
            text = f"        {words.percent(function['share']):>4}  {words.hot_function(function)}"
            console.print(printable(text), soft_wrap=True)
    if result["phases"]:
        console.print(f"  {words.phases(result)}")


def _side_by_side(result: Record, leaders: set[str]) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim")
    table.add_column("cProfile tottime, without imports", overflow="ellipsis", max_width=44)
    for heading in ["calls", *(f"{size:,}" for size in result["sizes"]), "growth"]:
        table.add_column(heading, justify="right", no_wrap=True)
    for rank, row in enumerate(result["functions"]):
        if rank >= _FUNCTIONS_SHOWN and row["function"] not in leaders:
            continue
        times, calls = row["tottime"], words.change([row["calls"][0], row["calls"][-1]])
        name = Text(printable(row["function"]), no_wrap=True)
        table.add_row(name, calls, *map(words.duration, times), words.growth(times))
    seconds, memory = result["figures"]["seconds"], result["figures"]["peak_memory_bytes"]
    table.add_row("whole script", "", *map(words.duration, seconds), words.growth(seconds))
    table.add_row("peak memory", "", *map(words.byte_size, memory), words.growth(memory))
    return table

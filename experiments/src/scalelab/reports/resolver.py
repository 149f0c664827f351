"""A resolver run, in the terminal and as a page."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from scalelab.reports.publishing import write_run_page
from scalelab.reports.search_tree import branches, terminal_tree
from scalelab.runs.store import Record

_COLOURS = {"sound": "green", "broken": "red", "refused": "yellow"}
_MOST_PACKAGES = 5


def write_resolver_page(folder: Path, record: Record) -> None:
    write_run_page(folder, "resolver.html", record, branches=branches, summarise=summarise_search)


def summarise_search(search: Record) -> str:
    ending = {
        "resolved": f"Resolved to {len(search['chosen'])} packages",
        "failed": "Failed",
        "timed_out": f"Stopped at the limit of {search['time_limit']:g} s (TIMEOUT= raises it)",
    }[search["outcome"]]
    counts = ", ".join(f"{key}: {search[key]:,}" for key in ("attempts", "rejected", "backtracks"))
    cut = f" The tree leaves out the last {search['not_drawn']:,}." if search["not_drawn"] else ""
    return f"{ending}. {counts.capitalize()}.{cut}"


def show_resolver(console: Console, record: Record) -> None:
    for part in record["parts"]:
        console.print()
        console.rule(Text(part["title"], "bold"), align="left", style="dim")
        if part["status"] == "not_run":
            console.print(f"Not run. {part['reason']}", style="yellow")
        elif "searches" in part:
            for search in part["searches"]:
                _show_search(console, search, is_own=bool(record["settings"]["requirements"]))
        else:
            _show_trials(console, part)


def _show_trials(console: Console, part: Record) -> None:
    for case, commands in part["cases"].items():
        table = Table(
            "pip",
            "resolver",
            "exit",
            "pip check",
            "import",
            "outcome",
            box=box.SIMPLE_HEAD,
            show_edge=False,
        )
        tags = part.get("preferred_tags")
        table.add_column("pip's own tag" if tags else "installed", overflow="fold")
        for trial in (trial for trial in part["trials"] if trial["case"] == case):
            judges = [
                "ok" if trial[judge]["passed"] else "fails" for judge in ("pip_check", "imports")
            ]
            installed = ", ".join(" ".join(pin) for pin in trial["installed"].items())
            table.add_row(
                trial["pip"],
                trial["resolver"],
                str(trial["exit_status"]),
                *judges,
                Text(trial["outcome"], _COLOURS[trial["outcome"]]),
                tags[trial["pip"]].rpartition("-")[0] if tags else installed,
            )
        console.print(Text.assemble("\n", (case, "bold"), f": {commands}"), table)
    console.print()
    for note in part["left_out"]:
        console.print(note, style="yellow")
    for conclusion in part["conclusions"]:
        console.print(f"• {conclusion}")


def _show_search(console: Console, search: Record, *, is_own: bool) -> None:
    console.print()
    console.print(terminal_tree(Text(f"pip install {search['request']}", "bold"), search["tree"]))
    console.print(summarise_search(search))
    if search["pip_says"]:
        console.print(Padding.indent(Text(search["pip_says"], "dim"), 2))
    if is_own and search["effort"]:
        table = Table("Most attempts", box=box.SIMPLE_HEAD, show_edge=False)
        for heading in ("attempts", "rejected", "seconds"):
            table.add_column(heading, justify="right")
        for row in search["effort"][:_MOST_PACKAGES]:
            table.add_row(
                row["name"], f"{row['attempts']:,}", f"{row['rejected']:,}", f"{row['seconds']:.1f}"
            )
        console.print("", table)

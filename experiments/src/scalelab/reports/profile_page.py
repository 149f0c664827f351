"""A profile record as a page."""

from importlib import import_module
from pathlib import Path

from scalelab.reports import profile_wording as words
from scalelab.reports.pages import load_templates, render_page
from scalelab.reports.publishing import write_whole
from scalelab.runs.store import PAGE_FILE, Record

Chart = tuple[str, dict[str, list[tuple[float, float]]], str]


def prepare_page() -> None:
    import_module("scalelab.reports.charts")
    load_templates("profile.html", "base.html", "provenance.html")


def write_profile_page(folder: Path, record: Record) -> None:
    """With all that it needs. It may be written again and again while a browser shows it."""
    results = words.variants_of(record)
    page = render_page(
        "profile.html", record=record, results=results, words=words, charts=_charts, marks=_marks
    )
    write_whole(folder / PAGE_FILE, page)


def _charts(result: Record) -> dict[str, str]:
    """Cost against the size or the step, by a description of each chart."""
    from scalelab.reports.charts import line_chart  # slow to import

    charts = _by_size(result) if result["sizes"] else _by_step(result["course"])
    axis = "size" if result["sizes"] else "step"
    return {
        f"{title}, against {axis}": line_chart(title, lines, axis, unit)
        for title, lines, unit in charts
    }


def _by_size(result: Record) -> list[Chart]:
    sizes = result["sizes"]
    whole = {"measured": list(zip(sizes, result["figures"]["seconds"], strict=True))}
    charts: list[Chart] = [("Whole script, without imports", whole, "seconds")]
    for finding in [each for each in result["findings"] if each["kind"] == "size"][:1]:
        costs = {"as written": finding["evidence"], "with the fix": finding.get("proof", {})}
        series = {
            name: [(size, 1000 * s) for size, s in zip((sizes[0], sizes[-1]), each, strict=False)]
            for name, figures in costs.items()
            if (each := figures.get("seconds_per_execution"))
        }
        charts.append((f"One execution of line {finding['time_shows']['line']}", series, "ms"))
    return charts


def _by_step(course: Record | None) -> list[Chart]:
    if not (course and course["steps"]):
        return []
    times = zip(course["steps"], course["seconds_per_step"], strict=True)
    memory = zip(course["steps"], course["memory_bytes"], strict=True)
    return [
        ("Time a step", {"measured": [(step, 1000 * s) for step, s in times if s]}, "ms"),
        ("Memory", {"measured": [(step, held / 1e6) for step, held in memory]}, "MB"),
    ]


def _marks(result: Record, file: str) -> dict[int, str]:
    """The lines of a file to mark, each with its kind."""
    shows = [finding["time_shows"] for finding in result["findings"]]
    kinds = (("shows", shows), ("blamed", result["findings"]))
    return {
        line.get("script_line", line["line"]): kind
        for kind, lines in kinds
        for line in lines
        if line["file"] == file
    }

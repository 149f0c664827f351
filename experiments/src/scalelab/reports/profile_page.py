"""A profile record as a page."""

from scalelab.reports import profile_wording as words
from scalelab.reports.charts import line_chart
from scalelab.reports.pages import render_page
from scalelab.runs.store import Record


def profile_page(record: Record) -> str:
    results = {} if "failure" in record else words.variants_of(record)
    return render_page(
        "profile.html", record=record, results=results, words=words, charts=_charts, marks=_marks
    )


def _charts(result: Record) -> dict[str, str]:
    """Cost against size, by each chart's title."""
    sizes = result["sizes"]
    whole = {"measured": list(zip(sizes, result["figures"]["seconds"], strict=True))}
    charts = [("Whole script, without imports", whole, "seconds")]
    for finding in result["findings"][:1]:
        costs = {"as written": finding["evidence"], "with the fix": finding.get("proof", {})}
        series = {
            name: [(size, 1000 * s) for size, s in zip((sizes[0], sizes[-1]), each, strict=True)]
            for name, figures in costs.items()
            if (each := figures.get("seconds_per_execution"))
        }
        charts.append((f"One execution of line {finding['time_shows']['line']}", series, "ms"))
    return {title: line_chart(title, series, "size", unit) for title, series, unit in charts}


def _marks(result: Record, file: str) -> dict[int, str]:
    """The lines of a file to mark, each with its kind."""
    shows = [finding["time_shows"] for finding in result["findings"]]
    kinds = (("shows", shows), ("blamed", result["findings"]))
    return {line["line"]: kind for kind, lines in kinds for line in lines if line["file"] == file}

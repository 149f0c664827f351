"""A profile's or a watch's record as a page."""

from datetime import datetime, timedelta
from pathlib import Path

from scalelab.reports import profile_wording as words
from scalelab.reports.pages import load_templates
from scalelab.reports.profile_charts import memory_charts, time_charts
from scalelab.reports.publishing import write_run_page
from scalelab.runs.store import Record

_TEMPLATES = ("profile", "run", "scripted", "base", "figure", "way_back", "provenance")


def prepare_page() -> None:
    load_templates(*(f"{name}.html" for name in _TEMPLATES))


def write_profile_page(folder: Path, record: Record) -> None:
    """With all that it needs. It may be written again and again while a browser shows it."""
    results = words.variants_of(record)
    as_of = datetime.fromisoformat(record["started"]) + timedelta(seconds=record["seconds"])
    write_run_page(
        folder,
        "profile.html",
        record,
        scripts=["flame"],
        has_charts=bool(results),
        results=results,
        charts={name: (memory_charts(each), time_charts(each)) for name, each in results.items()},
        as_of=f"{as_of:%Y-%m-%d %H:%M:%S}",
        words=words,
        marks=_marks,
        clock_of=_clock_of,
        sampled=_sampled,
        periods=_periods,
    )


def _clock_of(finding: Record) -> str:
    evidence = finding["evidence"]
    if not (evidence["seconds_per_execution"] or evidence["seconds"]):
        return ""
    if evidence["is_wall_time"]:
        return "the wall time of the backward pass alone"
    waiting = "" if finding["kind"] == "size" else " and waiting"
    return f"the CPU time{waiting} of that line alone, and not wall time as below"


def _sampled(result: Record) -> str:
    if result["sizes"] or result["against"]:
        return f"at size {result['sizes'][-1]:,}" if result["sizes"] else "in the working tree"
    return "in the steps" if result["course"] else "over the whole run"


def _periods(flame: Record) -> str:
    def span(period: Record) -> str:
        if period["unit"] == "step":
            return f"steps {period['start'] + 1:,.0f} to {period['end']:,.0f}"
        return f"{words.duration(period['start'])} to {words.duration(period['end'])}"

    spans = [*map(span, flame["periods"])]
    return "Early is {} and late is {}, drawn to one scale.".format(*spans) if spans else ""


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

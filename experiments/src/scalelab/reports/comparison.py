"""The page that compares the datasets of a pipeline run."""

from pathlib import Path

from scalelab.reports import pipelines
from scalelab.reports.banner import add_banner
from scalelab.reports.listing import named_values
from scalelab.reports.pipelines import Datasets, metric_name, number
from scalelab.reports.plots import Chart, worth_drawing
from scalelab.reports.publishing import Belonging, write_run_page
from scalelab.runs.kinds.pipeline import KIND
from scalelab.runs.params import format_params
from scalelab.runs.store import Record

_SCORES = ("score", "trees", "baseline")
_FIRST_FIGURES = ("rows", "columns", *_SCORES)
_MOST_FIGURES = 10


def write_comparison_page(folder: Path, record: Record) -> None:
    datasets, params = record["datasets"], format_params(record["settings"].get("params") or {})
    charts = worth_drawing(_charts(datasets))
    write_run_page(
        folder,
        "comparison.html",
        record,
        scripts=["filter", "table"],
        has_charts=bool(charts),
        view=pipelines,
        params=params,
        figures=_figure_keys(datasets),
        charts=charts,
        values=named_values(KIND.parts(record)),
    )
    for name, entry in datasets.items():
        if entry["own_page"]:
            add_banner(folder, record, Belonging(entry["own_page"], name, params))


def _figure_keys(datasets: Datasets) -> list[str]:
    """Every number that some dataset reports, so a project's own figures get a column too."""
    reports = [entry["metrics"] for entry in datasets.values()]
    own = (key for metrics in reports for key in pipelines.own_figures(metrics))
    rest = (key for each in reports for key in each if key not in ("score_low", "score_high"))
    keys = dict.fromkeys([*_FIRST_FIGURES, *own, *rest])
    numeric = [key for key in keys if any(number(each, key) is not None for each in reports)]
    return numeric[:_MOST_FIGURES]


def _charts(datasets: Datasets) -> list[Chart]:
    reports = {name: entry["metrics"] for name, entry in datasets.items()}
    by_metric: dict[str, dict[str, Record]] = {}
    for name, metrics in reports.items():
        if number(metrics, "score") is not None:
            by_metric.setdefault(metric_name(metrics), {})[name] = metrics
    scores = [key for key in _SCORES if key in _figure_keys(datasets)]
    charts = [
        _bars(f"{metric} against the baseline", scored, scores)
        for metric, scored in by_metric.items()
    ]
    for key in _figure_keys(datasets):
        if key not in _SCORES and (key in _FIRST_FIGURES or not by_metric):
            known = {name: each for name, each in reports.items() if number(each, key) is not None}
            charts.append(_bars(key, known, [key]))
    return charts


def _bars(title: str, reports: Datasets, keys: list[str]) -> Chart:
    series = {key: [number(metrics, key) for metrics in reports.values()] for key in keys}
    return Chart("bars", title, series, labels=list(reports), axis="dataset")

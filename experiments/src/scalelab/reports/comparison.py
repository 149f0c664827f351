"""The page that compares the datasets of a pipeline run."""

from scalelab.reports import pipelines
from scalelab.reports.charts import bar_chart
from scalelab.reports.pages import render_page
from scalelab.reports.pipelines import Datasets, metric_name, number
from scalelab.runs.params import format_params
from scalelab.runs.store import Record

_SCORES = ("score", "trees", "baseline")
_FIRST_FIGURES = ("rows", "columns", *_SCORES)
_MOST_FIGURES = 10


def comparison_page(record: Record) -> str:
    datasets = record["datasets"]
    return render_page(
        "comparison.html",
        record=record,
        view=pipelines,
        params=format_params(record["settings"].get("params") or {}),
        figures=_figure_keys(datasets),
        charts=_charts(datasets),
    )


def _figure_keys(datasets: Datasets) -> list[str]:
    """Every number that some dataset reports, so a project's own figures get a column too."""
    reports = [entry["metrics"] for entry in datasets.values()]
    own = (key for metrics in reports for key in pipelines.own_figures(metrics))
    rest = (key for each in reports for key in each if key not in ("score_low", "score_high"))
    keys = dict.fromkeys([*_FIRST_FIGURES, *own, *rest])
    numeric = [key for key in keys if any(number(each, key) is not None for each in reports)]
    return numeric[:_MOST_FIGURES]


def _charts(datasets: Datasets) -> dict[str, str]:
    reports = {name: entry["metrics"] for name, entry in datasets.items()}
    by_metric: dict[str, dict[str, Record]] = {}
    for name, metrics in reports.items():
        if number(metrics, "score") is not None:
            by_metric.setdefault(metric_name(metrics), {})[name] = metrics
    charts = {}
    for metric, scored in by_metric.items():
        title = f"{metric} against the baseline"
        charts[title] = _bars(
            title, scored, [key for key in _SCORES if key in _figure_keys(datasets)]
        )
    for key in _figure_keys(datasets):
        if key not in _SCORES and (key in _FIRST_FIGURES or not by_metric):
            known = {name: each for name, each in reports.items() if number(each, key) is not None}
            charts[key] = _bars(key, known, [key])
    return charts


def _bars(title: str, reports: Datasets, keys: list[str]) -> str:
    series = {key: [number(metrics, key) for metrics in reports.values()] for key in keys}
    return bar_chart(title, list(reports), series, horizontal=True)

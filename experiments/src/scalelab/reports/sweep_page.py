"""A sweep's page, and those of its trials."""

from pathlib import Path

from scalelab.reports import sweep as words
from scalelab.reports.banner import add_banner
from scalelab.reports.plots import Chart
from scalelab.reports.publishing import Belonging, write_run_page
from scalelab.reports.scripts import write_outcome_page
from scalelab.runs.kinds.pipeline import main_first
from scalelab.runs.metric_names import score_name
from scalelab.runs.params import format_params, format_value
from scalelab.runs.store import Record
from scalelab.runs.sweep import Ranking, summary_of

_MOST_CHARTED, _MOST_METRICS = 30, 50


def write_sweep_pages(folder: Path, record: Record) -> None:
    summary, trials = summary_of(record), record["trials"]
    charts = [_chart(ranking) for ranking in summary.rankings]
    numbers = [_numbers(trial) for trial in trials]
    leading = [summary.metric] if summary.metric else []
    write_run_page(
        folder,
        "sweep.html",
        record,
        scripts=["filter", "table"],
        has_charts=any(charts),
        summary=summary,
        charts=charts,
        settings=[*record["settings"]["grid"]],
        metrics=[*dict.fromkeys([*leading, *(k for each in numbers for k in each)])][
            :_MOST_METRICS
        ],
        numbers=numbers,
        remarks=words.remarks(record, summary),
        tally=words.tally(record),
        figure=words.figure,
        verdict=words.verdict,
        value=format_value,
        score_name=score_name,
    )
    for trial in (each for each in trials if each["own_page"]):
        label = f"trial {trial['trial']} of {len(trials)}"
        part = Belonging(trial["own_page"], label, format_params(trial["params"]))
        if "project" in record["settings"]:
            add_banner(folder, record, part._replace(label=f"{label}, {trial['dataset']}"))
        else:
            write_outcome_page(folder, record, trial, part)


def _numbers(trial: Record) -> dict[str, float]:
    """A series, such as the loss of each epoch, stands as its last value."""
    metrics = main_first(trial["metrics"]).items()
    last = {
        key: value[-1] if isinstance(value, list) and value else value for key, value in metrics
    }
    return {key: value for key, value in last.items() if type(value) in (int, float)}


def _chart(ranking: Ranking) -> Chart | None:
    settings = [setting for setting in ranking.settings if setting.scores][:_MOST_CHARTED]
    if sum(len(setting.scores) for setting in settings) < 2:
        return None
    by = ", ".join(settings[0].params)
    return Chart(
        "dots",
        f"{ranking.metric}, by {by}" if by else ranking.metric,
        {"one seed": [each.scores for each in settings], "mean": [each.mean for each in settings]},
        labels=[", ".join(map(format_value, each.params.values())) for each in settings],
        axis=by,
        note="On the half of the held-out rows that it was chosen by."
        * (settings[0].tested is not None),
    )

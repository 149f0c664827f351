"""A sweep's page, and those of its trials."""

from collections import defaultdict
from pathlib import Path

from scalelab.reports import sweep as words
from scalelab.reports.banner import add_banner
from scalelab.reports.listing import flat, named_values
from scalelab.reports.plots import Chart
from scalelab.reports.publishing import Belonging, write_run_page
from scalelab.reports.scripts import write_outcome_page
from scalelab.runs.kinds.kind import Part
from scalelab.runs.kinds.sweep import KIND
from scalelab.runs.params import format_params, format_value
from scalelab.runs.store import Record
from scalelab.runs.sweep import Ranking, summary_of

_MOST_CHARTED, _MOST_METRICS = 30, 6


def write_sweep_pages(folder: Path, record: Record) -> None:
    summary, trials = summary_of(record), record["trials"]
    charts = [_chart(ranking) for ranking in summary.rankings]
    parts = KIND.trials(record)
    write_run_page(
        folder,
        "sweep.html",
        record,
        scripts=["filter", "table"],
        has_charts=any(charts),
        summary=summary,
        charts=charts,
        settings=[*record["settings"]["grid"]],
        metrics=_shown_metrics(summary.metric, parts),
        values=named_values(parts),
        remarks=words.remarks(record, summary),
        tally=words.tally(record),
        figure=words.figure,
        verdict=words.verdict,
        value=format_value,
    )
    for trial in (each for each in trials if each["own_page"]):
        label = f"trial {trial['trial']} of {len(trials)}"
        part = Belonging(trial["own_page"], label, format_params(trial["params"]))
        if "project" in record["settings"]:
            add_banner(folder, record, part._replace(label=f"{label}, {trial['dataset']}"))
        else:
            write_outcome_page(folder, record, trial, part)


def _shown_metrics(ranked_by: str | None, parts: list[Part]) -> list[str]:
    """Those that it was ranked by, and then some that differ. A filter brings in any other."""
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    for at, part in enumerate(parts):
        for key, value in flat(part).metrics.items():
            columns[key][at] = value
    leading = [
        key for half in ("", "validation.", "test.") if (key := f"{half}{ranked_by}") in columns
    ]
    differing = (
        key
        for key, column in columns.items()
        if len({*column.values()}) > 1 and all(column != columns[each] for each in leading)
    )
    return [*leading, *differing][:_MOST_METRICS]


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

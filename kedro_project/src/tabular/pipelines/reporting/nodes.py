import logging
from pathlib import Path
from typing import Any

import pandas as pd

from scalelab.kit import render_page, score_text
from tabular.pipelines.reporting.summaries import first_rows, summarise

logger = logging.getLogger(__name__)

MOST_COLUMNS_SHOWN = 200


def collect_metrics(
    table: pd.DataFrame,
    reading_notes: list[str],
    cleaning_notes: list[str],
    evaluation: dict[str, Any],
) -> dict[str, Any]:
    figures = evaluation["figures"]
    notes = [*reading_notes, *cleaning_notes, *evaluation["notes"]]
    for note in notes:
        logger.info(note)
    if figures:
        scores = (score_text(figures, key) for key in ("score", "baseline"))
        logger.info("Held-out %s: %s, trivial baseline %s", figures["metric"], *scores)
    if "trees" in figures:
        logger.info("Boosted trees on the same rows: %s", score_text(figures, "trees"))
    return {"rows": len(table), "columns": len(table.columns), **figures, "notes": notes}


def render_report(
    dataset: str, table: pd.DataFrame, metrics: dict[str, Any], evaluation: dict[str, Any]
) -> str:
    shown = table.iloc[:, :MOST_COLUMNS_SHOWN]
    return render_page(
        "dataset.html",
        own_templates=Path(__file__).parent,
        dataset=dataset,
        metrics=metrics,
        score_text=score_text,
        columns=[summarise(values) for _, values in shown.items()],
        rows=first_rows(shown),
        classes=evaluation.get("classes"),
        charts=_model_charts(evaluation) if evaluation["figures"] else [],
    )


def _model_charts(evaluation: dict[str, Any]) -> list[str]:
    from scalelab.kit import line_chart  # its library is slow to import

    curve = list(enumerate(evaluation["history"], start=1))
    charts = [line_chart("Validation loss", {"loss": curve}, "epoch", "loss", inline=True)]
    if points := evaluation.get("calibration"):
        title = "Held-out rows, in tenths by prediction"
        lines = {"model": points, "perfect": [(x, x) for x, _ in (points[0], points[-1])]}
        charts.append(line_chart(title, lines, "mean prediction", "mean actual value", inline=True))
    return charts

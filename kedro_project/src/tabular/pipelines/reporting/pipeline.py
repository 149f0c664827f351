from kedro.pipeline import Node, Pipeline

from tabular.pipelines.reporting.nodes import collect_metrics, render_report


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                collect_metrics,
                ["primary", "reading_notes", "cleaning_notes", "evaluation"],
                "metrics",
                name="collect_metrics",
            ),
            Node(
                render_report,
                ["params:dataset", "primary", "metrics", "evaluation"],
                "report",
                name="render_report",
            ),
        ]
    )

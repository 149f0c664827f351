from kedro.pipeline import Node, Pipeline

from scalelab.kit import formulas_as_text
from tabular.pipelines.data.nodes import clean, read_raw


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                read_raw,
                ["raw", "params:drop"],
                ["intermediate", "reading_notes", "conventions"],
                name="type_columns",
            ),
            Node(
                clean,
                ["intermediate", "params:drop", "params:target"],
                ["primary", "cleaning_notes"],
                name="clean",
            ),
            Node(formulas_as_text, "primary", "primary_csv", name="export_csv"),
        ]
    )

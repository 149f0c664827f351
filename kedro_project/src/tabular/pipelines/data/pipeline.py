from kedro.pipeline import Node, Pipeline

from tabular.pipelines.data.nodes import clean, type_columns
from tabular.spreadsheet import formulas_as_text


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                type_columns,
                ["raw", "params:drop"],
                ["intermediate", "reading_notes"],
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

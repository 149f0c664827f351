"""One dataset as a Snakemake or DVC job: the project's node functions, without a Kedro session.

It runs in the data folder, and writes the files that the pipeline writes when it has no target.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "kedro_project" / "src"))

from scalelab.kit import formulas_as_text
from tabular.datasets import RawTable
from tabular.pipelines.data.nodes import clean, read_raw
from tabular.pipelines.reporting.nodes import collect_metrics, render_report
from tabular.pipelines.training.nodes import explain_no_target


def run(name):
    def output(layer, file):
        Path(layer, name).mkdir(parents=True, exist_ok=True)
        return Path(layer, name, file)

    typed, reading_notes, conventions = read_raw(RawTable(f"01_raw/{name}/data.csv").load(), [])
    typed.to_parquet(output("02_intermediate", "data.parquet"))
    output("02_intermediate", "notes.json").write_text(json.dumps(reading_notes))
    output("02_intermediate", "conventions.json").write_text(json.dumps(conventions))
    table, cleaning_notes = clean(typed, [])
    table.to_parquet(output("03_primary", "data.parquet"))
    formulas_as_text(table).to_csv(output("03_primary", "data.csv"), index=False)
    output("03_primary", "notes.json").write_text(json.dumps(cleaning_notes))
    evaluation = explain_no_target(table)
    metrics = collect_metrics(table, reading_notes, cleaning_notes, evaluation)
    output("08_reporting", "metrics.json").write_text(json.dumps(metrics))
    page = render_report(name, table, metrics, evaluation)
    output("08_reporting", "report.html").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    run(sys.argv[1])

"""Each kind of dataset that the locks install gives what plain `kedro run` gives."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import yaml

TABLE = {"type": "pandas.CSVDataset"}
DATABASE = {"credentials": "db"}
APPEND = {"open_args_save": {"mode": "a"}}
GZIP = {"open_args_save": {"mode": "wt", "compression": "infer"}}
# A node saves each of these, and the next loads it again.
OUTPUTS = {
    "csv": TABLE | {"filepath": "a.csv"},
    "gzip": TABLE | {"filepath": "a.csv.gz", "fs_args": GZIP},
    "parquet": {"type": "pandas.ParquetDataset", "filepath": "a.parquet"},
    "feather": {"type": "pandas.FeatherDataset", "filepath": "a.feather"},
    "excel": {"type": "pandas.ExcelDataset", "filepath": "a.xlsx"},
    "frame_json": {"type": "pandas.JSONDataset", "filepath": "frame.json"},
    "generic": {"type": "pandas.GenericDataset", "filepath": "generic.csv", "file_format": "csv"},
    "delta": {"type": "pandas.DeltaTableDataset", "filepath": "delta"},
    "delta_log": {"type": "pandas.DeltaTableDataset", "filepath": "deltas"},
    "sql_table": {"type": "pandas.SQLTableDataset", "table_name": "copy", **DATABASE},
    "versioned": TABLE | {"filepath": "versions.csv", "versioned": True},
    "cached": {"type": "CachedDataset", "dataset": TABLE | {"filepath": "data/cached.csv"}},
    "pickle": {"type": "pickle.PickleDataset", "filepath": "a.pkl"},
    "memory": {"type": "MemoryDataset"},
    "json": {"type": "json.JSONDataset", "filepath": "a.json"},
    "yaml": {"type": "yaml.YAMLDataset", "filepath": "a.yml"},
    "text": {"type": "text.TextDataset", "filepath": "a.txt"},
    "text_log": {"type": "text.TextDataset", "filepath": "log.txt", "fs_args": APPEND},
    "parts": {"type": "partitions.PartitionedDataset", "path": "data/parts", "dataset": TABLE},
    "parts_anew": {"type": "partitions.PartitionedDataset", "path": "data/anew", "dataset": TABLE},
}
OUTPUTS["delta"]["save_args"] = {"mode": "overwrite"}
OUTPUTS["delta_log"]["save_args"] = {"mode": "append"}
OUTPUTS["sql_table"]["save_args"] = {"if_exists": "replace"}
OUTPUTS["parts_anew"]["overwrite"] = True
INPUTS = {
    "source": TABLE | {"filepath": "source.csv"},
    "query": {"type": "pandas.SQLQueryDataset", "filepath": "query.sql", **DATABASE},
    "glob": {"type": "dask.CSVDataset", "filepath": "arrivals/*.csv"},
    "new": {"type": "partitions.IncrementalDataset", "path": "data/increments", "dataset": TABLE},
}
NODES = """
from functools import partial, update_wrapper
import pandas as pd
from kedro.pipeline import Node, Pipeline

def make(kind, table):
    table = table.assign(day=pd.Timestamp("2024-01-02"))
    if kind.startswith("text"):
        return f"{table.x.sum()}\\n"
    if kind.startswith("parts"):
        return {f"p{table.x.sum()}": table}
    return {"x": table.x.tolist()} if kind in ("json", "yaml") else table

def show(data):
    if isinstance(data, dict):
        return {key: show(part() if callable(part) else part) for key, part in data.items()}
    if hasattr(data, "columns"):
        data = data.compute() if hasattr(data, "compute") else data
        return [str(data.dtypes.to_dict()), sorted(data.x.tolist())]
    return data

def register_pipelines():
    nodes = [Node(update_wrapper(partial(make, k), make), "source", k) for k in OUTPUTS]
    nodes += [Node(show, k, f"{k}_seen", confirms=["new"] * (k == "new")) for k in OUTPUTS + INPUTS]
    return {"__default__": Pipeline(nodes)}
"""


def project_with(new_project, name, inputs, outputs):
    entries = {
        key: entry | ({"filepath": f"data/{entry['filepath']}"} if "filepath" in entry else {})
        for key, entry in (inputs | outputs).items()
    }
    entries["{name}_seen"] = {"type": "json.JSONDataset", "filepath": "data/seen/{name}.json"}
    names = f"INPUTS, OUTPUTS = {[*inputs]}, {[*outputs]}\n"
    files = {
        "src/shops/pipeline_registry.py": names + NODES,
        "conf/base/catalog.yml": yaml.safe_dump(entries),
        "conf/local/credentials.yml": "db: {con: 'sqlite:///data/shop.db'}",
        "data/query.sql": "select x from sales",
    }
    return new_project(files, name)


def deliver(project, round_, amount):
    for path in ("source.csv", f"arrivals/{round_}.csv", f"increments/{round_}.csv"):
        project.write(f"data/{path}", f"x\n{amount}\n{amount + 1}\n")
    with closing(sqlite3.connect(project.data / "shop.db")) as database:
        pd.DataFrame({"x": [amount]}).to_sql("sales", database, if_exists="append")


def seen(project):
    return {path: json.loads(content) for path, content in project.files("seen").items()}


def test_three_runs_on_changing_data_match_plain_kedro(new_project):
    plain, ours = (project_with(new_project, name, INPUTS, OUTPUTS) for name in ("plain", "ours"))
    # The third is the first again: an entry that appends must not be put back as it was then.
    for round_, amount in enumerate((10, 20, 10)):
        for project in (plain, ours):
            deliver(project, round_, amount)
        for result in (plain.kedro("run"), ours.run()):
            assert result.returncode == 0, result.stdout + result.stderr
        assert seen(ours) == seen(plain)
        assert len(seen(ours)) == len(INPUTS) + len(OUTPUTS)
    assert seen(ours)["seen/text_log.json"] == "21\n41\n21\n"
    assert "input cannot be checked: glob, query" in ours.datasets()["shops"]["reasons"]

"""The model's held-out score beside a linear model's and boosted trees', on the same rows.

It scores data sets that scikit-learn ships and, if SCALELAB_BENCH_TABLES names a folder, each
`<name>/data.csv` in it, whose `dataset.yml` must name a target.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import pandas as pd
import yaml
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from scalelab.datasets.settings import load_settings

PROJECT = Path(__file__).parents[2] / "kedro_project"
sys.path.insert(0, str(PROJECT / "src"))

from tabular.datasets import RawTable  # noqa: E402
from tabular.pipelines.data.nodes import clean, type_columns  # noqa: E402
from tabular.pipelines.training import evaluation, holdout, nodes  # noqa: E402

SEEDS = range(5)
ALLOWED_SHORTFALL = 0.03
SHIPPED = {"wine": "classification", "breast_cancer": "classification", "diabetes": "regression"}


def write_shipped(folder):
    for name, task in SHIPPED.items():
        (folder / name).mkdir()
        table = getattr(datasets, f"load_{name}")(as_frame=True).frame
        table.to_csv(folder / name / "data.csv", index=False)
        (folder / name / "dataset.yml").write_text(f"target: target\ntask: {task}\n")


def plain_features(rows, problem):
    """What a reference gets: the columns, with each date as its year, month and weekday."""
    columns = {}
    for name, kind in problem["kinds"].items():
        if kind == "date":
            for part in ("year", "month", "weekday"):
                columns[f"{name} {part}"] = getattr(rows[name].dt, part)
        else:
            columns[name] = rows[name].astype("float64" if kind == "number" else "str")
    return pd.DataFrame(columns)


def reference_score(estimator, train_rows, holdout_rows, problem):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = make_pipeline(encoder, estimator)
    model.fit(plain_features(train_rows, problem), train_rows[problem["target"]])
    return model.score(plain_features(holdout_rows, problem), holdout_rows[problem["target"]])


def score_table(folder):
    """The mean over the seeds of each figure."""
    parameters = yaml.safe_load((PROJECT / "conf/base/parameters.yml").read_text())
    parameters |= load_settings(folder)
    table, _ = type_columns(RawTable(folder / "data.csv").load(), parameters["drop"])
    table, _ = clean(table, parameters["drop"])
    keys = ("target", "task", "drop", "holdout_by")
    problem = nodes.define_problem(table, *(parameters[key] for key in keys))
    features = nodes.build_features(table, problem)
    if problem["task"] == "classification":
        linear, trees = LogisticRegression(max_iter=1000), HistGradientBoostingClassifier()
    else:
        linear, trees = Ridge(), HistGradientBoostingRegressor()

    runs = []
    for seed in SEEDS:
        rows = holdout.hold_out(features, problem, parameters["holdout_fraction"], seed)
        start = time.process_time()
        model = nodes.train(rows[0], problem, parameters["training"], seed)
        seconds = time.process_time() - start
        figures = evaluation.evaluate(model, *rows, problem, features)[1]["figures"]
        with threadpool_limits(1):
            figures["linear"] = reference_score(linear, *rows, problem)
            figures["trees"] = reference_score(trees.set_params(random_state=seed), *rows, problem)
        shown = {key: value for key, value in figures.items() if isinstance(value, str | float)}
        runs.append(shown | {"seconds": seconds})
    return {
        key: value if isinstance(value, str) else mean(run[key] for run in runs)
        for key, value in runs[0].items()
    }


def main() -> bool:
    print(f"Mean of {len(SEEDS)} seeds. Goal: at most {ALLOWED_SHORTFALL} below the linear model.")
    columns = ("baseline", "linear", "trees", "score", "balanced_accuracy", "seconds")
    headings = ("trivial", "linear", "trees", "model", "balanced", "CPU s")
    print(f"{'table':<18}{'metric':<9}" + "".join(f"{heading:>9}" for heading in headings))
    met = True
    with tempfile.TemporaryDirectory() as shipped:
        write_shipped(Path(shipped))
        parents = filter(None, (shipped, os.environ.get("SCALELAB_BENCH_TABLES")))
        for table in (
            path for parent in parents for path in sorted(Path(parent).glob("*/data.csv"))
        ):
            figures = score_table(table.parent)
            close = figures["score"] >= figures["linear"] - ALLOWED_SHORTFALL
            met &= close
            cells = "".join(
                f"{figures[key]:9.3f}" if key in figures else " " * 9 for key in columns
            )
            verdict = "" if close else "  MISSED"
            print(f"{table.parent.name:<18}{figures['metric']:<9}{cells}{verdict}", flush=True)
    return met

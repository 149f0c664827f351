"""A Kedro pipeline's run on some datasets."""

from collections import Counter

from scalelab.runs.kinds.kind import Headline, Kind, Part, Results, gaps
from scalelab.runs.metric_names import main_metric, own_metrics, score_name, warnings_in
from scalelab.runs.params import flatten
from scalelab.runs.store import Record
from scalelab.tables.wording import score_text

_METRIC_NAMES = {"r2": "R²"}


def metric_name(metrics: Record) -> str:
    name = str(metrics.get("metric", "score"))
    return _METRIC_NAMES.get(name, name)


def _results(record: Record) -> Results:
    for name, dataset in record["datasets"].items():
        yield f"dataset {name}", "failed" if dataset["status"] == "failed" else "finished"
        for path, digest in sorted(dataset["outputs"].items()):
            yield path, f"sha256:{digest}"
        # A node of the user's may report these and save them to no file.
        metrics = dataset.get("metrics") or {}
        flat = flatten(metrics)
        yield from ((f"dataset {name}, {key}", flat.get(key)) for key in own_metrics(metrics))


def _matched(record: Record) -> str:
    datasets = record["datasets"].values()
    outputs = sum(len(dataset["outputs"]) for dataset in datasets)
    failed = gaps(datasets, "failed", "datasets failed")
    return f"{outputs} output files are the same, bit for bit{failed}"


def _headlines(record: Record) -> list[Headline]:
    datasets = record["datasets"]
    warnings = warning_headlines([*datasets.items()], is_named=len(datasets) > 1)
    if len(datasets) > 1:
        counts = Counter(dataset["status"] for dataset in datasets.values())
        return [
            *(Headline(word, f"{n} of {len(datasets)}") for word, n in counts.items()),
            *warnings,
        ]
    (dataset,) = datasets.values()
    metrics = dataset.get("metrics") or {}
    figures = [key for key in ("score", "baseline") if isinstance(metrics.get(key), int | float)]
    labels = {"score": metric_name(metrics), "baseline": "baseline"}
    scores = ", ".join(f"{labels[key]} {score_text(metrics, key)}" for key in figures)
    detail = (dataset.get("error") or scores).partition("\n")[0]
    return [Headline(dataset["status"], detail), *warnings]


def warning_headlines(entries: list[tuple[str, Record]], *, is_named: bool) -> list[Headline]:
    found = (
        f"{name}: " * is_named + warning.removeprefix("Warning: ")
        for name, entry in entries
        for warning in warnings_in(entry.get("metrics") or {})
    )
    return [Headline("warning", text) for text in dict.fromkeys(found)]


def main_first(metrics: Record) -> Record:
    flat, own = flatten(metrics), own_metrics(metrics)
    main = main_metric([key for key, value in flat.items() if type(value) in (int, float)])
    return {key: flat[key] for key in sorted(flat, key=lambda key: (key != main, key not in own))}


def listed_metrics(metrics: Record) -> Record:
    """The score also stands under the name of its metric."""
    name = score_name(metrics)
    return main_first(metrics) | ({name: metrics["score"]} if name and "score" in metrics else {})


def _parts(record: Record) -> list[Part]:
    target = record["settings"]["target"]
    given = {"target": target} if target else {}
    return [
        Part(
            name,
            listed_metrics(entry.get("metrics") or {}),
            given | entry.get("parameters", {}),
            entry.get("own_page"),
            entry["status"],
            entry.get("seconds"),
        )
        for name, entry in record["datasets"].items()
    ]


KIND = Kind(
    rerun="scalelab.cli.pipeline_jobs:rerun",
    results=_results,
    matched=_matched,
    headlines=_headlines,
    parts=_parts,
    may_add_results=True,
    extra="pipeline",
)

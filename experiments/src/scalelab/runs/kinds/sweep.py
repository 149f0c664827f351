"""Every combination of some parameters, on a pipeline's datasets or a script."""

from scalelab.runs.kinds.kind import Headline, Kind, Part, Results, gaps
from scalelab.runs.kinds.pipeline import listed_metrics, warning_headlines
from scalelab.runs.params import flatten
from scalelab.runs.store import Record


def _results(record: Record) -> Results:
    for trial in record["trials"]:
        name = f"trial {trial['trial']}"
        yield name, "failed" if trial["status"] == "failed" else "finished"
        for path, sha256 in (trial["outputs"] | trial.get("files", {})).items():
            if path != "metrics.json" or "files" not in trial:
                yield f"{name}, {path}", f"sha256:{sha256}"
        for key, value in flatten(trial["metrics"]).items():
            if isinstance(value, int | float):
                yield f"{name}, {key}", value


def _matched(record: Record) -> str:
    failed = gaps(record["trials"], "failed", "trials failed")
    return f"{len(record['trials'])} trials gave the same metrics and files, bit for bit{failed}"


def _headlines(record: Record) -> list[Headline]:
    total = len(record["trials"])
    failed = sum(trial["status"] == "failed" for trial in record["trials"])
    counts = {"ran": total - failed, "failed": failed}
    lines = [Headline(word, f"{n} of {total} trials") for word, n in counts.items() if n]
    return [*lines, *warning_headlines(best_trials(record), is_named=True)]


def best_trials(record: Record) -> list[tuple[str, Record]]:
    """Those of each dataset's best setting."""
    rankings = record["summary"]["rankings"]
    return [
        (r["dataset"], record["trials"][n - 1])
        for r in rankings
        for n in r["settings"][0]["trials"]
    ]


def _parts(record: Record) -> list[Part]:
    summary, parts = record["summary"], []
    for ranking in summary["rankings"]:
        if (best := ranking["settings"][0])["trials"]:
            first = record["trials"][best["trials"][0] - 1]
            seeds = {key: record["settings"]["grid"][key] for key in summary["seed_keys"]}
            metrics = {
                summary["metric"]: best["mean"] if best.get("tested") is None else best["tested"]
            }
            parts.append(Part(ranking["dataset"], metrics, first["parameters"] | seeds))
    return parts


def _trials(record: Record) -> list[Part]:
    has_several = len({trial["dataset"] for trial in record["trials"]}) > 1
    return [
        Part(
            f"{trial['dataset']}, " * has_several + f"trial {trial['trial']}",
            listed_metrics(trial["metrics"]),
            trial["parameters"] or trial["params"],
            trial.get("own_page"),
            trial["status"],
            trial.get("seconds"),
        )
        for trial in record["trials"]
    ]


def _varies(record: Record) -> list[str]:
    patterns = record["settings"].get("experiment", {}).get("varies", [])
    return [f"trial *, {pattern}" for pattern in patterns]


KIND = Kind(
    rerun="scalelab.cli.sweep:rerun",
    results=_results,
    matched=_matched,
    headlines=_headlines,
    may_add_results=True,
    parts=_parts,
    trials=_trials,
    varies=_varies,
)

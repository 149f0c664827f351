"""The page that lists every run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scalelab.reports.pages import render_page
from scalelab.reports.pipelines import metric_name
from scalelab.runs.store import PAGE_FILE, RECORD_FILE, Record, Run, UnreadableRunError, reading

_TONES = {"ok": "good", "grows": "bad", "failed": "bad", "ran": "good", "resolved": "good"}


@dataclass(frozen=True)
class Result:
    """One line of a run's outcome: a word, and what it applies to."""

    word: str
    detail: str = ""

    @property
    def tone(self) -> str:
        return _TONES.get(self.word, "unsure")


@dataclass(frozen=True)
class Row:
    record: Record
    link: str
    seconds: float
    commit: str
    warnings: list[str]
    results: list[Result]


def index_rows(runs: Sequence[Run]) -> tuple[list[Row], list[str]]:
    """A row for each run, and a message for each whose record is too damaged to give one."""
    rows, problems = [], []
    for run in runs:
        try:
            with reading(run):
                rows.append(_row(run))
        except UnreadableRunError as error:
            problems.append(str(error))
    return rows, problems


def index_page(rows: Sequence[Row], problems: Sequence[str]) -> str:
    return render_page("index.html", rows=rows, problems=problems)


def _row(run: Run) -> Row:
    record = run.record
    git = record["git"] or {}
    page = PAGE_FILE if (run.folder / PAGE_FILE).exists() else RECORD_FILE
    flags = {"dirty": git.get("dirty"), "drift": record["drift"]}
    return Row(
        record=record,
        link=f"{run.folder.name}/{page}",
        seconds=float(record["seconds"]),
        commit=(git.get("commit") or "")[:7],
        warnings=[name for name, raised in flags.items() if raised],
        results=_results(record),
    )


def _results(record: Record) -> list[Result]:
    match record["kind"]:
        case _ if "failure" in record:
            return [
                Result("failed", f"at size {size}" if (size := record["failure"]["size"]) else "")
            ]
        case "profile":
            return [_verdict(record, "")]
        case "experiment":
            return [_verdict(variant, name) for name, variant in record["variants"].items()]
        case "pipeline":
            return _datasets(record["datasets"])
        case "resolver" if record["settings"]["requirements"]:
            (part,) = record["parts"]
            searches = part.get("searches", [])
            found = [Result(one["outcome"], f"{one['attempts']:,} attempts") for one in searches]
            return found or [Result(part["status"])]
        case "resolver":
            return [Result(part["status"], part["title"]) for part in record["parts"]]
    return []


def _verdict(profile: Record, name: str) -> Result:
    blamed = [f"{one['file']}:{one['line']}" for one in profile["findings"]]
    return Result(profile["verdict"], " ".join([name, *blamed[:1]]))


def _datasets(datasets: Record) -> list[Result]:
    if len(datasets) > 1:
        counts = Counter(dataset["status"] for dataset in datasets.values())
        return [Result(status, f"{count} of {len(datasets)}") for status, count in counts.items()]
    (dataset,) = datasets.values()
    metrics = dataset.get("metrics") or {}
    figures = [key for key in ("score", "baseline") if isinstance(metrics.get(key), int | float)]
    labels = {"score": metric_name(metrics), "baseline": "baseline"}
    scores = ", ".join(f"{labels[key]} {metrics[key]:.3f}" for key in figures)
    return [Result(dataset["status"], (dataset.get("error") or scores).partition("\n")[0])]

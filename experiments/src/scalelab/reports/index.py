"""The page that lists every run."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import UndefinedError

from scalelab.reports.pages import render_page
from scalelab.runs.kinds import KINDS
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
                index_page([row := _row(run)], [])  # a value of the wrong type may show only here
                rows.append(row)
        except UnreadableRunError as error:
            problems.append(str(error))
        except UndefinedError as error:
            problems.append(f"{run.folder / RECORD_FILE} is damaged: {error}.")
    return rows, problems


def index_page(rows: Sequence[Row], problems: Sequence[str]) -> str:
    return render_page("index.html", rows=rows, problems=problems)


def _row(run: Run) -> Row:
    record = run.record
    kind = KINDS.get(record["kind"])
    git = record["git"] or {}
    page = PAGE_FILE if (run.folder / PAGE_FILE).exists() else RECORD_FILE
    flags = {"dirty": git.get("dirty"), "drift": record["drift"]}
    return Row(
        record=record,
        link=f"{run.folder.name}/{page}",
        seconds=float(record["seconds"]),
        commit=(git.get("commit") or "")[:7],
        warnings=[name for name, raised in flags.items() if raised],
        results=[Result(*headline) for headline in kind.headlines(record)] if kind else [],
    )

"""The page that lists every run. Its script sorts, filters and compares them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scalelab.reports.listing import flat
from scalelab.reports.publishing import render_scripted
from scalelab.runs.envelope import envelope_of
from scalelab.runs.kinds import KINDS
from scalelab.runs.kinds.kind import Part
from scalelab.runs.store import PAGE_FILE, RECORD_FILE, Record, Run, UnreadableRunError, reading

_TONES = {
    "ok": "good",
    "grows": "bad",
    "failed": "bad",
    "ran": "good",
    "resolved": "good",
    "up_to_date": "good",
}
_LONGEST_DETAIL = 160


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
    name: str | None = None
    parts: list[Part] = field(default_factory=list)
    """Flat: the metrics are numbers, and the settings are text."""
    trials: list[Part] = field(default_factory=list)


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
    scripts = ["filter", "side_by_side", "index"] if rows else []
    return render_scripted("index.html", scripts, rows=rows, problems=problems, facts=_facts(rows))


def _row(run: Run) -> Row:
    """All that can be wrong with a record shows here, so that the page itself cannot fail."""
    shared = envelope_of(run.record)
    kind = KINDS.get(shared.kind)
    page = PAGE_FILE if (run.folder / PAGE_FILE).exists() else RECORD_FILE
    flags = {"dirty": shared.git and shared.git.dirty, "drift": shared.drift}
    headlines = kind.headlines(run.record) if kind else []
    return Row(
        record=run.record,
        link=f"{run.folder.name}/{page}",
        seconds=shared.seconds,
        commit=((shared.git and shared.git.commit) or "")[:7],
        warnings=[name for name, raised in flags.items() if raised],
        results=[Result(str(word), str(detail)[:_LONGEST_DETAIL]) for word, detail in headlines],
        name=run.name,
        parts=[*map(flat, kind.parts(run.record))] if kind else [],
        trials=[*map(flat, kind.trials(run.record))] if kind else [],
    )


def _facts(rows: Sequence[Row]) -> str:
    """JSON for the script. Most runs have the same packages and code, so each table stands once."""
    tables: dict[tuple[tuple[str, Any], ...], int] = {}

    def number_of(table: Mapping[str, Any]) -> int:
        return tables.setdefault(tuple(table.items()), len(tables))

    def listed(parts: list[Part]) -> list[list[Any]]:
        return [
            [p.name, [*p.metrics.items()], number_of(p.settings), p.page, p.status, p.seconds]
            for p in parts
        ]

    runs = []
    for row in rows:
        shared = envelope_of(row.record)
        digests = shared.digests.by_role().values()
        runs.append(
            {
                "id": shared.id,
                "kind": shared.kind,
                "title": shared.title,
                "name": row.name,
                "started": shared.started,
                "seconds": row.seconds if math.isfinite(row.seconds) else None,
                "commit": row.commit,
                "parts": listed(row.parts),
                "trials": listed(row.trials),
                "files": [number_of({k: v[:8] for k, v in one.items()}) for one in digests],
                "machine": number_of(shared.machine()),
            }
        )
    text = json.dumps({"runs": runs, "tables": [*tables], "tones": _TONES}, separators=(",", ":"))
    return text.replace("<", "\\u003c")  # or a user's `</script>` would end the element

"""Which of scalelab's own changes explain why a run no longer gives the same results."""

from collections.abc import Sequence

from scalelab.runs.compare import Difference
from scalelab.runs.store import Record

_BASE_PAGE = "scalelab/reports/templates/base.html"
_RETIRED = "Retired: "
"""How a project's note starts when it was asked for something that it no longer has."""


def own_causes(recorded: Record, again: Record, different: Sequence[Difference]) -> list[str]:
    causes = sorted(_retirements(again) - _retirements(recorded))
    then, now = _base_page(recorded), _base_page(again)
    if then and now and then != now and any(one.subject.endswith(".html") for one in different):
        causes.append("The layout that pages share has changed, and with it their bytes.")
    return causes


def _base_page(record: Record) -> str | None:
    """Its digest, wherever scalelab was installed."""
    code = record["digests"]["code"]
    return next((code[name] for name in code if name.endswith(_BASE_PAGE)), None)


def _retirements(record: Record) -> set[str]:
    entries = [*record.get("datasets", {}).values(), *record.get("trials", [])]
    # A project's metrics may have anything under that key.
    lists = [(entry.get("metrics") or {}).get("notes") for entry in entries]
    notes = [str(note) for each in lists if isinstance(each, list) for note in each]
    return {note for note in notes if note.startswith(_RETIRED)}

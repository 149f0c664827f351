"""Which of scalelab's own changes explain why a run no longer gives the same results."""

from scalelab.runs.store import Record

_RETIRED = "Retired: "
"""How a project's note starts when it was asked for something that it no longer has."""


def own_causes(recorded: Record, again: Record) -> list[str]:
    return sorted(_retirements(again) - _retirements(recorded))


def _retirements(record: Record) -> set[str]:
    entries = [*record.get("datasets", {}).values(), *record.get("trials", [])]
    # A project's metrics may have anything under that key.
    lists = [(entry.get("metrics") or {}).get("notes") for entry in entries]
    notes = [str(note) for each in lists if isinstance(each, list) for note in each]
    return {note for note in notes if note.startswith(_RETIRED)}

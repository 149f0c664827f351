"""Which of scalelab's own changes explain why a run no longer gives the same results."""

from scalelab.runs.store import Record

_RETIRED = "Retired: "
"""How a project's note starts when it was asked for something that it no longer has."""
_OFFERED = "Perhaps: its reader of tables, or its pages, are no longer the same."


def own_causes(recorded: Record, again: Record) -> list[str]:
    causes = sorted(_retirements(again) - _retirements(recorded))
    has_changed = recorded.get("scalelab") not in (None, again.get("scalelab"))
    return causes + [_OFFERED] * (has_changed and "conf_files" in recorded["settings"])


def _retirements(record: Record) -> set[str]:
    entries = [*record.get("datasets", {}).values(), *record.get("trials", [])]
    # A project's metrics may have anything under that key.
    lists = [(entry.get("metrics") or {}).get("notes") for entry in entries]
    notes = [str(note) for each in lists if isinstance(each, list) for note in each]
    return {note for note in notes if note.startswith(_RETIRED)}

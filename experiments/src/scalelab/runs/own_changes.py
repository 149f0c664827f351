"""Which of scalelab's own changes explain why a run no longer gives the same results."""

from scalelab.runs.store import Record

_RETIRED = "Retired: "
"""How a project's note starts when it was asked for something that it no longer has."""
_SPLIT = (
    "The example project now chooses its held-out rows so that they do not flatter the score, uses "
    "free text, and reports more."
)
_OFFERED = "Perhaps: its reader of tables, or its pages, are no longer the same."


def own_causes(recorded: Record, again: Record) -> list[str]:
    causes = sorted(_retirements(again) - _retirements(recorded))
    has_changed = recorded.get("scalelab") not in (None, again.get("scalelab"))
    causes += [_SPLIT] if _states_its_split(again) and not _states_its_split(recorded) else []
    return causes + [_OFFERED] * (has_changed and "conf_files" in recorded["settings"])


def _entries(record: Record) -> list[Record]:
    return [*record.get("datasets", {}).values(), *record.get("trials", [])]


def _states_its_split(record: Record) -> bool:
    return any("split_by" in (entry.get("metrics") or {}) for entry in _entries(record))


def _retirements(record: Record) -> set[str]:
    entries = _entries(record)
    # A project's metrics may have anything under that key.
    lists = [(entry.get("metrics") or {}).get("notes") for entry in entries]
    notes = [str(note) for each in lists if isinstance(each, list) for note in each]
    return {note for note in notes if note.startswith(_RETIRED)}

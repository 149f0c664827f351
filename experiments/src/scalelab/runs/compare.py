"""Whether two runs gave the same result, and what changed between them. Pure functions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from scalelab.runs.envelope import envelope_of
from scalelab.runs.kinds import kind_of
from scalelab.runs.offered import is_scalelabs
from scalelab.runs.store import Record

Results = dict[str, Any]

_FILE_ROLES = {"code": "Code", "data": "Data", "settings": "Settings", "locks": "Lock"}


@dataclass(frozen=True)
class Difference:
    """One result, as recorded and as it is now. None stands for a result that is absent."""

    subject: str
    recorded: Any
    now: Any


def results(record: Record) -> Results:
    """What must come out the same again, by name. Times are never part of it."""
    return dict(kind_of(record).results(record))


def differences(recorded: Record, again: Record) -> list[Difference]:
    kind = kind_of(recorded)
    return [
        one
        for one in _differences(results(recorded), results(again))
        if not (kind.may_add_results and one.recorded is None)
        and not any(fnmatchcase(one.subject, pattern) for pattern in kind.varies(again))
    ]


def is_measured_alike(recorded: Record, again: Record) -> bool:
    return kind_of(recorded).method(recorded) == kind_of(again).method(again)


def has_same_inputs(recorded: Record, again: Record) -> bool:
    """Whether no code, data or settings file of the recorded run has changed."""
    files = [(recorded["digests"][r], again["digests"][r]) for r in ("code", "data", "settings")]
    return all(then.items() <= now.items() for then, now in files)


def changes(recorded: Record, again: Record) -> list[str]:
    """A sentence for each file, package or part of the machine that is not as it was."""
    sentences = []
    for role, label in _FILE_ROLES.items():
        for file in _differences(recorded["digests"][role], again["digests"][role]):
            if not file.recorded and file.subject.endswith("pyproject.toml"):
                continue  # the first release did not record it
            if is_scalelabs(file.subject):
                continue  # earlier releases recorded those
            fate = "is gone or unused" if not file.now else "changed" if file.recorded else "is new"
            sentences.append(f"{label} file {file.subject} {fate}")
    then, now = envelope_of(recorded), envelope_of(recorded | again)  # it may have no header
    for change in _differences(then.machine(), now.machine()):
        sentences.append(f"{change.subject}: {change.recorded or 'none'} -> {change.now or 'none'}")
    return sentences


def _differences(recorded: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[Difference]:
    for key in {**recorded, **now}:
        if recorded.get(key) != now.get(key):
            yield Difference(key, recorded.get(key), now.get(key))

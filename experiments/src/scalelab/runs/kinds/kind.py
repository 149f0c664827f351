"""What every kind of run can do: run again, be compared, and stand in the list of runs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from scalelab.runs.store import Record

Results = Iterator[tuple[str, Any]]


class Headline(NamedTuple):
    """One line of a run's outcome: a word, and what it applies to."""

    word: str
    detail: str = ""


class Part(NamedTuple):
    """What the list of runs shows of one dataset, variant or trial. Both mappings may be nested."""

    name: str
    metrics: Mapping[str, Any]
    settings: Mapping[str, Any]
    page: str | None = None
    """Its own, in the run's folder."""
    status: str = ""
    seconds: float | None = None


@dataclass(frozen=True)
class Kind:
    rerun: str | None
    """`module:function`, if it can be. It is imported late, since it may need an extra."""
    results: Callable[[Record], Results]
    """What must come out the same again, by name. Times are never part of it."""
    matched: Callable[[Record], str]
    """Those results, in words."""
    headlines: Callable[[Record], list[Headline]]
    method: Callable[[Record], int] = lambda record: 1
    """Its way of measuring. Results may differ between two of those for that reason alone."""
    may_add_results: bool = False
    """Whether a result that the record lacks, such as a new node's output, is no difference."""
    extra: str | None = None
    """The one that running it needs."""
    parts: Callable[[Record], list[Part]] = lambda record: []
    """Its metrics, the main one first, and all the settings that it ran with."""
    trials: Callable[[Record], list[Part]] = lambda record: []
    """Where its parts only sum up finer ones, those. A filter looks at them instead."""
    varies: Callable[[Record], list[str]] = lambda record: []
    """Patterns of the results that the user expects to differ."""
    is_guarded: bool = True
    """Whether `rerun` runs the user's code, and so also takes what that is `allowed` to do."""
    advice: str = ""
    """What else to try when results differ."""

    def varying(self, record: Record) -> set[str]:
        patterns = self.varies(record)
        names = (name for name, _ in self.results(record))
        return {name for name in names if any(fnmatchcase(name, one) for one in patterns)}


def leaves(name: str, value: Any) -> Results:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(f"{name}, {key}", member)
    else:
        yield name, value


def gaps(entries: Collection[Record], status: str, wording: str) -> str:
    """What gave no result either time, and so was not compared."""
    count = sum(entry["status"] == status for entry in entries)
    return f"; {count} of {len(entries)} {wording}, as before" if count else ""

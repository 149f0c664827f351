"""From resolvelib's events to a tree of attempts. Pure functions.

The pins that stand are siblings, in the order they were made. A pin that was undone holds
everything that was tried on top of it, so depth in the tree means wasted work.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Event = Mapping[str, Any]


class Attempt(TypedDict):
    name: str
    version: str
    outcome: Literal["pinned", "rejected", "undone", "replaced"]
    reason: str
    tried: list["Attempt"]


class Effort(TypedDict):
    name: str
    attempts: int
    rejected: int
    seconds: float


def is_attempt(event: Event) -> bool:
    return event["event"] in ("pin", "reject")


def build_tree(events: Sequence[Event]) -> list[Attempt]:
    path: list[Attempt] = []
    dead_end = ""
    for event in events:
        if event["event"] == "pin":
            path.append(_pinned(event["name"], event["version"]))
        elif event["event"] == "reject":
            path.append(_rejected(event["name"], event["version"], event["demands"]))
            dead_end = event["name"]
        elif event["event"] == "back_up":
            _back_up(path, event["pins"], dead_end)
    _mark_replaced(path)
    return path


def explain(candidate: str, demands: Sequence[Mapping[str, str]]) -> str:
    """Why a candidate was rejected, given everyone's demands on the package that ran out."""
    own = " and ".join(demand["needs"] for demand in demands if demand["by"] == candidate)
    others = [
        f"{demand['by']} {'asked for' if demand['by'] == 'you' else 'needs'} {demand['needs']}"
        for demand in demands
        if demand["by"] != candidate
    ]
    if not others:
        return f"needs {own}, and no usable version is left"
    return f"needs {own}, but {' and '.join(others)}" if own else " and ".join(others)


def tally(events: Sequence[Event]) -> list[Effort]:
    """The work spent on each package, most attempts first."""
    attempts: Counter[str] = Counter()
    rejected: Counter[str] = Counter()
    seconds: dict[str, float] = defaultdict(float)
    for event in filter(is_attempt, events):
        attempts[event["name"]] += 1
        rejected[event["name"]] += event["event"] == "reject"
        seconds[event["name"]] += event["seconds"]
    return [
        Effort(name=name, attempts=count, rejected=rejected[name], seconds=round(seconds[name], 2))
        for name, count in attempts.most_common()
    ]


def _pinned(name: str, version: str) -> Attempt:
    return Attempt(name=name, version=version, outcome="pinned", reason="", tried=[])


def _rejected(name: str, version: str, demands: Sequence[Mapping[str, str]]) -> Attempt:
    reason = explain(f"{name} {version}", demands)
    return Attempt(name=name, version=version, outcome="rejected", reason=reason, tried=[])


def _back_up(path: list[Attempt], kept: Mapping[str, str], dead_end: str) -> None:
    """Undo the fewest latest pins that leave only `kept`, and fold what followed under them."""
    positions = [index for index, attempt in enumerate(path) if attempt["outcome"] == "pinned"]
    start = len(path)
    while not _pins(path[:start]).items() <= kept.items():
        start = positions.pop()
    if start < len(path):
        undone = path[start]
        undone["outcome"] = "undone"
        undone["reason"] = f"no version of {dead_end} fitted after it"
        undone["tried"] = path[start + 1 :]
        del path[start + 1 :]
    # When a long jump back leads nowhere, resolvelib returns to the pins it had before the jump.
    standing = _pins(path)
    path += [_pinned(*pin) for pin in kept.items() if pin not in standing.items()]


def _pins(path: Sequence[Attempt]) -> dict[str, str]:
    return {step["name"]: step["version"] for step in path if step["outcome"] == "pinned"}


def _mark_replaced(path: Sequence[Attempt]) -> None:
    """When a later demand rules a pin out, resolvelib pins another without backing up."""
    latest = _pins(path)
    for attempt in path:
        if attempt["outcome"] == "pinned" and latest[attempt["name"]] != attempt["version"]:
            attempt["outcome"] = "replaced"
            attempt["reason"] = f"a later requirement ruled it out, for {latest[attempt['name']]}"
        _mark_replaced(attempt["tried"])

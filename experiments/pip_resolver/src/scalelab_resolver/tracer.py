"""Runs pip with a reporter that writes down resolvelib's search: `tracer.py EVENTS PIP_ARGUMENTS`.

It runs in the pinned pip's environment, so it imports nothing of scalelab and may rely on that
pip's internals. pip's own trace (PIP_RESOLVER_DEBUG) listens to the same hooks, but leaves out
why the search backed up and how far.
"""

import json
import sys
import time
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

from pip._internal.cli.main import main as pip_main
from pip._internal.resolution.resolvelib import resolver
from pip._internal.resolution.resolvelib.candidates import REQUIRES_PYTHON_IDENTIFIER
from pip._vendor.resolvelib.reporters import BaseReporter


class Tracer(BaseReporter[Any, Any, str]):
    def __init__(self, constraints: Mapping[str, Any]) -> None:
        self.constraints = constraints
        self.backing_up = False
        self.last_time = time.monotonic()

    def starting(self) -> None:
        self.write("start")

    def pinning(self, candidate: Any) -> None:
        if candidate.name != REQUIRES_PYTHON_IDENTIFIER:
            self.write("pin", name=candidate.name, version=str(candidate.version))

    def rejecting_candidate(self, criterion: Any, candidate: Any) -> None:
        demands = self.demands(criterion.information)
        self.write("reject", name=candidate.name, version=str(candidate.version), demands=demands)

    def resolving_conflicts(self, causes: Iterable[Any]) -> None:
        self.backing_up = True

    def ending_round(self, index: int, state: Any) -> None:
        if self.backing_up:
            self.backing_up = False
            self.write("back_up", pins=_pins(state))

    def ending(self, state: Any) -> None:
        self.write("end", pins=_pins(state))

    def demands(self, information: Iterable[Any]) -> list[dict[str, str]]:
        """Who needs what of one package, narrowed to the demands that contradict each other."""
        ranges: dict[tuple[str, str], Any] = {}
        for requirement, parent in information:
            by = f"{parent.name} {parent.version}" if parent else "you"
            needs, versions = _describe(requirement)
            ranges[by, needs] = versions
            if constraint := self.constraints.get(requirement.project_name):
                needs = f"{requirement.project_name}{constraint.specifier}"
                ranges["a constraint", needs] = constraint.specifier
        bounded = [(demand, versions) for demand, versions in ranges.items() if versions]
        clashing = {
            demand
            for (one, first), (other, second) in combinations(bounded, 2)
            if (first & second).is_unsatisfiable()
            for demand in (one, other)
        }
        return [
            {"by": by, "needs": needs}
            for by, needs in ranges
            if not clashing or (by, needs) in clashing
        ]

    def write(self, event: str, **details: object) -> None:
        now = time.monotonic()
        line = json.dumps({"event": event, "seconds": now - self.last_time, **details})
        self.last_time = now
        # Closed after each event, so that a search stopped at its time limit can still be read.
        with Path(sys.argv[1]).open("a", encoding="utf-8") as events:
            print(line, file=events)


def _describe(requirement: Any) -> tuple[str, Any]:
    """The requirement without its markers, and its range of versions if it has one."""
    candidate, install = requirement.get_candidate_lookup()
    if install:
        return f"{requirement.name}{install.specifier}", install.specifier
    if candidate and requirement.name != REQUIRES_PYTHON_IDENTIFIER:
        return f"{candidate.name}=={candidate.version}", None
    return str(requirement), None


def _pins(state: Any) -> dict[str, str]:
    pins = state.mapping.items()
    return {name: str(pin.version) for name, pin in pins if name != REQUIRES_PYTHON_IDENTIFIER}


if __name__ == "__main__":
    vars(resolver).update(PipReporter=Tracer, PipDebuggingReporter=lambda: Tracer({}))
    sys.exit(pip_main(sys.argv[2:]))

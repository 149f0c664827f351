"""Part 2: trace the current pip's search for a set of versions. Nothing is installed."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.runs.store import Record
from scalelab_env.interpreters import RUNNING, Python
from scalelab_resolver.experiment import Experiment
from scalelab_resolver.lab import Lab, Sandbox, offline_environment
from scalelab_resolver.processes import NotRunError, run_process
from scalelab_resolver.tree import build_tree, is_attempt, tally

_TRACER = Path(__file__).with_name("tracer.py")
_MOST_EVENTS_DRAWN = 5000


def run_searches(experiment: Experiment, lab: Lab, wheelhouse: Path, timeout: float) -> Record:
    """The experiment's own requests, on its wheelhouse."""
    environment = offline_environment(wheelhouse)
    with lab.sandbox(RUNNING, experiment.current.pins) as sandbox:
        searches = [
            _trace(sandbox, request, environment, timeout) for request in experiment.requests
        ]
    return {"pip": experiment.current.pip, "python": RUNNING.version, "searches": searches}


def run_own_search(
    experiment: Experiment, lab: Lab, requirements: Path, python: Python, timeout: float
) -> Record:
    """A user's requirements file, with the user's own index and pip settings."""
    with lab.sandbox(python, experiment.current.pins) as sandbox:
        search = _trace(sandbox, ["-r", str(requirements)], os.environ, timeout)
    return {"pip": experiment.current.pip, "python": python.version, "searches": [search]}


def _trace(
    sandbox: Sandbox, request: Sequence[str], environment: Mapping[str, str], timeout: float
) -> Record:
    log = sandbox.folder / "events.jsonl"
    log.write_bytes(b"")
    install = ("install", "--dry-run", "--ignore-installed", "--no-input", "--progress-bar=off")
    command = [*sandbox.python, "-u", _TRACER, log, *install, *request]
    finished = run_process(command, timeout=timeout, environment=environment)
    # The last piece is empty, or a line that the time limit cut short.
    events = [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]
    if not finished.succeeded and finished.could_not_connect and not any(map(is_attempt, events)):
        raise NotRunError(f"The package index is out of reach.\n{finished.excerpt()}")
    if not events and finished.exit_status is not None:
        raise BadInputError(f"pip could not start on {' '.join(request)}:\n{finished.excerpt()}")
    # resolvelib pins `name[extra]` as if it were a package of its own, beside `name`.
    pins = events[-1]["pins"] if events and events[-1]["event"] == "end" else {}
    outcomes = {0: "resolved", None: "timed_out"}
    return {
        "request": " ".join(request),
        "outcome": outcomes.get(finished.exit_status, "failed"),
        "time_limit": timeout,
        "pip_says": "" if finished.succeeded else finished.excerpt(),
        "chosen": {name: version for name, version in pins.items() if "[" not in name},
        "attempts": sum(map(is_attempt, events)),
        "rejected": sum(event["event"] == "reject" for event in events),
        "backtracks": sum(event["event"] == "back_up" for event in events),
        "effort": tally(events),
        "tree": build_tree(events[:_MOST_EVENTS_DRAWN]),
        "not_drawn": sum(map(is_attempt, events[_MOST_EVENTS_DRAWN:])),
    }

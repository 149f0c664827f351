"""Whether two runs gave the same result, and what changed between them. Pure functions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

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
    return dict(_RESULTS[record["kind"]](record))


def differences(recorded: Record, again: Record) -> list[Difference]:
    return list(_differences(results(recorded), results(again)))


def changes(recorded: Record, again: Record) -> list[str]:
    """A sentence for each file, package or part of the machine that is not as it was."""
    sentences = []
    for role, label in _FILE_ROLES.items():
        for file in _differences(recorded["digests"][role], again["digests"][role]):
            fate = "is gone or unused" if not file.now else "changed" if file.recorded else "is new"
            sentences.append(f"{label} file {file.subject} {fate}")
    for change in _differences(_machine(recorded), _machine(again)):
        sentences.append(f"{change.subject}: {change.recorded or 'none'} -> {change.now or 'none'}")
    return sentences


def _differences(recorded: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[Difference]:
    for key in {**recorded, **now}:
        if recorded.get(key) != now.get(key):
            yield Difference(key, recorded.get(key), now.get(key))


def _machine(record: Record) -> dict[str, Any]:
    return {
        "Python": record["python"]["version"],
        **{f"Platform, {key}": value for key, value in record["platform"].items()},
        **{f"Threads, {key}": value for key, value in record["threads"].items()},
        **{f"Package {name}": version for name, version in record["packages"].items()},
    }


def _profile(record: Record) -> Iterator[tuple[str, Any]]:
    yield "verdict", record["verdict"]
    yield "sizes", record["sizes"]
    # Findings are ranked by time, so their order may vary.
    findings = record["findings"]
    yield (
        "blamed lines",
        sorted(f"{one['file']}:{one['line']} ({one['cause']})" for one in findings),
    )
    yield from _leaves("count", record["counts"])


def _experiment(record: Record) -> Iterator[tuple[str, Any]]:
    for name, variant in record["variants"].items():
        yield from ((f"{name}: {key}", value) for key, value in _profile(variant))


def _pipeline(record: Record) -> Iterator[tuple[str, Any]]:
    for name, dataset in record["datasets"].items():
        yield f"dataset {name}", "failed" if dataset["status"] == "failed" else "finished"
        for path, digest in sorted(dataset["outputs"].items()):
            yield path, f"sha256:{digest}"


def _resolver(record: Record) -> Iterator[tuple[str, Any]]:
    for part in record["parts"]:
        yield part["title"], part["status"]
        for trial in part.get("trials", []):
            name = f"{trial['case']}, pip {trial['pip']} {trial['resolver']}"
            yield from _leaves(name, {key: trial[key] for key in ("outcome", "installed")})
        for search in part.get("searches", []):
            # How far a search gets before its time limit depends on the clock.
            counted = () if search["outcome"] == "timed_out" else ("attempts", "rejected")
            facts = {key: search[key] for key in ("outcome", "chosen", *counted)}
            yield from _leaves(f"pip install {search['request']}", facts)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(f"{name}, {key}", member)
    else:
        yield name, value


_RESULTS: dict[str, Callable[[Record], Iterator[tuple[str, Any]]]] = {
    "profile": _profile,
    "experiment": _experiment,
    "pipeline": _pipeline,
    "resolver": _resolver,
}

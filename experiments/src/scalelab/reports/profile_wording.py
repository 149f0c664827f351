"""A profile record in words, shared by the terminal, the page and the pytest check."""

from collections.abc import Callable, Sequence
from typing import Any

from scalelab.runs.store import Record

_CHANGES = {
    "detached": "with this tensor detached",
    "gradients_on_batches": "with gradients on each batch and not on the whole tensor",
    "no_grad": "with this line under no_grad",
}
_FATES = {
    "new": "written, new",
    "moved": "written, then moved to the run's folder",
    "restored": "written, then put back",
    "overwritten": "written, overwritten",
    "changed": "changed by another program or a native library, and not put back",
}
_GUARDS = {
    "overlay": "Guard: overlay. The script wrote into a private view, not into your files.",
    "journal": "Guard: journal.",
    "none": "Guard: none, because of --overwrite.",
}
_LOSSES = {
    True: "the losses are identical",
    False: "the losses differ, so the gradients were in use",
    None: "the losses cannot be compared, as they differ from run to run",
}


def variants_of(record: Record) -> dict[str, Record]:
    """An experiment's variants, or a script's one result under no name."""
    return dict(record.get("variants") or {"": record})


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3)):
        if seconds >= length * (2 if length > 1 else 1):
            return f"{_three_digits(seconds / length)} {unit}"
    return f"{_three_digits(seconds * 1e6)} µs" if seconds else "0"


def byte_size(count: float) -> str:
    for unit, length in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= length:
            return f"{_three_digits(count / length)} {unit}"
    return f"{count:.0f} B"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def change(values: Sequence[Any], show: Callable[[Any], str] = "{:,}".format) -> str:
    """`a → b`, or just `a` where nothing changed."""
    shown = [show(value) for value in values]
    return shown[0] if len(set(shown)) == 1 else " → ".join(shown)


def growth(values: Sequence[float]) -> str:
    return f"{values[-1] / values[0]:.1f}x" if values[0] else ""


def place(line: Record) -> str:
    return f"{line['file']}:{line['line']}"


def headline(result: Record) -> str:
    sizes, expectation = result["sizes"], result["expectation"]
    steps = expectation["steps"]
    counted = f"{change(steps)} steps" if steps else "no repeated steps"
    basis = counted if expectation["inferred"] else "as asked"
    return (
        f"at sizes {sizes[0]:,} to {sizes[-1]:,}; {expectation['growth']} cost expected ({basis})"
    )


def finding_rows(finding: Record) -> list[tuple[str, str]]:
    """Everything that is said under a finding's line, as labelled rows."""
    evidence, shows = finding["evidence"], finding["time_shows"]
    rows = [("Cause", finding["explanation"])]
    if place(shows) != place(finding):
        rows.append(("Time shows", f"{place(shows)}  {shows['source']}"))
    if finding["called_from"]:
        rows.append(("Called from", " ← ".join(map(place, finding["called_from"][:3]))))
    facts = [_cost(evidence)]
    if evidence["tensor_shapes"]:
        facts.append(f"tensor {change(evidence['tensor_shapes'], str)}")
    else:
        facts += [
            f"{o['name']} ({o['type']}) {change(o['shapes'], str)}"
            for o in evidence["operands"][:2]
        ]
    if evidence["growing_calls"]:
        facts.append(f"time in {evidence['growing_calls'][0]}")
    rows += [("Evidence", "; ".join(facts)), ("Fix", finding["fix"])]
    if proof := finding.get("proof"):
        rows.append(("Proof", _proof(proof)))
    return rows


def _cost(figures: Record) -> str:
    executions = figures["executions"]
    cost = change(figures["seconds_per_execution"], duration)
    if any(figures["bytes_per_execution"]):
        cost += f" and {change(figures['bytes_per_execution'], byte_size)}"
    return (
        f"1 execution, {cost}"
        if max(executions) == 1
        else f"{change(executions)} executions, each {cost}"
    )


def _proof(proof: Record) -> str:
    tried = f"Run again {_CHANGES[proof['change']]}"
    if proof["verdict"] == "failed":
        return f"{tried}, the script failed: {proof['error']}"
    cost = f", {_cost(proof)}" if "executions" in proof else ""
    verdict = "ok" if proof["verdict"] == "ok" else "something else still grows"
    return f"{tried}: {verdict}{cost}; {_LOSSES[proof['same_losses']]}."


def remarks(result: Record) -> list[str]:
    projected = []
    if projection := result["projection"]:
        low, high = map(duration, projection["seconds"])
        projected = [
            f"Projection, not a measurement: {low} to {high} at size {projection['size']:,}."
        ]
    return [*result["notes"], *projected]


def guard_lines(record: Record) -> list[str]:
    first, *rest = record["guard_notes"] or [""]
    return [f"{_GUARDS[record['guard']]} {first}".strip(), *rest]


def file_fate(record: Record, fate: str) -> str:
    if fate == "restored" and record["guard"] == "overlay":
        return "changed only in that view"
    return _FATES[fate]


def as_text(result: Record) -> str:
    lines = [f"{result['verdict']} {headline(result)}"]
    for finding in result["findings"]:
        lines += ["", f"{place(finding)}  {finding['source']}"]
        lines += [f"  {label}: {text}" for label, text in finding_rows(finding)]
    return "\n".join([*lines, *remarks(result)])

"""A profile record in words, shared by the terminal, the page and the pytest check."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from scalelab.runs.store import Record
from scalelab.tables.wording import count

_CHANGES = {
    "detached": "with this tensor detached",
    "gradients_on_batches": "with gradients on each batch and not on the whole tensor",
    "no_grad": "with this line under no_grad",
}
FATES = {
    "new": "written, new",
    "moved": "written, then moved to the run's folder",
    "restored": "changed only in that view",
    "overwritten": "written, overwritten",
}
_PRIVATE_VIEW = "The script wrote into a private view, not into your files."
_BOOKS = {
    "paths": "on growing paths",
    "garbage": "uncollected garbage",
    "native": "native or not weighed",
    "allocator": "freed but kept by the allocator",
    "workers": "beside it, in workers",
    "device": "on the device",
    "device_reserved": "reserved on the device",
}
_LEAST_SHOWN = 500_000
_COST_KEYS = ("executions", "seconds_per_execution", "bytes_per_execution")
_LOSSES = {
    True: "the losses are identical",
    False: "the losses differ, so the gradients were in use",
    None: "the losses cannot be compared, as they differ from run to run",
}


def variants_of(record: Record) -> dict[str, Record]:
    """An experiment's variants, or a script's one result under no name."""
    return dict(record.get("variants") or ({} if "failure" in record else {"": record}))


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


def byte_rate(a_second: float) -> str:
    is_quick = a_second >= 1e6
    return f"{byte_size(a_second)} a second" if is_quick else f"{byte_size(60 * a_second)} a minute"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def change(values: Sequence[Any], show: Callable[[Any], str] = "{:,}".format) -> str:
    """`a → b`, or just `a` where nothing changed."""
    shown = [show(value) for value in values]
    return shown[0] if len(set(shown)) == 1 else " → ".join(shown)


def growth(values: Sequence[float]) -> str:
    return f"{values[-1] / values[0]:.1f}x" if values[0] >= 0.001 and len(values) > 1 else ""


def place(line: Record) -> str:
    cell = f", cell {line['cell']}, line " if "cell" in line else ":"
    return f"{line['file']}{cell}{line['line']}"


def headline(result: Record) -> str:
    sizes, expectation = result["sizes"], result["expectation"]
    steps = expectation["steps"]
    if result["against"]:
        return f"against {result['against']}"
    if not sizes:
        if not steps[0]:
            seconds = duration(spent) if (spent := result["figures"]["seconds"][0]) else "0 s"
            so_far = " so far" * result.get("watching", False)
            return f"in {seconds}{so_far}{', stopped early' * result['stopped_early']}"
        where = f" of {place(expectation['steps_at'])}" if expectation["steps_at"] else ""
        return f"in {count(steps[0], 'step')}{where}{', stopped early' * result['stopped_early']}"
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
    if inside := finding["inside"]:
        rows.append(("Inside", _inside(inside)))
    if evidence["holder"]:
        rows.append(("Held by" if finding["kind"] == "memory" else "Grows", evidence["holder"]))
    for label, key in (("Allocated", "allocated_at"), ("Fed at", "fed_at")):
        if evidence[key] and place(evidence[key]) != place(finding):
            rows.append((label, f"{place(evidence[key])}  {evidence[key]['source']}"))
    rows += [("Change", "\n".join(evidence["diff"]))] * bool(evidence["diff"])
    rows += [("Evidence", "; ".join(_facts(finding))), ("Fix", finding["fix"])]
    if proof := finding.get("proof"):
        rows.append(("Proof", _proof(proof)))
    return rows


def _inside(frames: list[Record]) -> str:
    """The innermost frames of the library that was called, and where they lead."""
    packages = [frame["package"] for frame in frames if frame["package"] != "Python"]
    called = [frame for frame in frames if frame["package"] in packages[:1]] or frames
    named = [frame for frame in called if frame["function"][0] != "<"] or called
    steps = " → ".join(f"{frame['function']} ({place(frame)})" for frame in named[-2:])
    return f"{named[-1]['package']} {named[-1]['version']}: {steps}".lstrip(" :")


def _facts(finding: Record) -> Iterator[str]:
    evidence = finding["evidence"]
    if evidence.get("shares"):
        yield f"{change(evidence['shares'], percent)} of the job's time, from early to late"
    elif finding["kind"] == "time":
        seconds = change(evidence["seconds_per_execution"], duration)
        yield f"{seconds} a step, from early steps to late"
    elif finding["kind"] == "size":
        yield _cost(evidence)
    elif finding["kind"] == "change":
        more = evidence["more_bytes"]
        yield (
            f"{byte_size(more)} more at the peak" if more else change(evidence["seconds"], duration)
        )
        yield f"{change(evidence['executions'])} executions"
    where = {"worker": " in each worker", "cuda": " on the GPU"}.get(evidence["memory"], "")
    if evidence["bytes_per_step"]:
        yield f"{byte_size(evidence['bytes_per_step'])} more a step{where}"
        left = float(format(evidence["steps_until_full"], ".2g"))
        yield f"memory runs out in about {left:,.0f} more steps"
    elif evidence["bytes_per_second"]:
        yield f"{byte_rate(evidence['bytes_per_second']).replace(' a ', ' more a ')}{where}"
        yield f"memory runs out in about {duration(evidence['seconds_until_full'] or 1)}"
    if evidence["tensor_shapes"]:
        yield f"tensor {change(evidence['tensor_shapes'], str)}"
    else:
        for operand in evidence["operands"][:2]:
            yield f"{operand['name']} ({operand['type']}) {change(operand['shapes'], str)}"
    if evidence["exponent"] and evidence["measure"] == "time":
        low, high = evidence["exponent"]
        yield f"grows as size^{low:.1f}" + (f" to size^{high:.1f}" if high < 9 else " or faster")


def _cost(figures: Record) -> str:
    executions, seconds, work = (figures[key] for key in _COST_KEYS)
    costs = [change(seconds, duration)] * bool(seconds) + [change(work, byte_size)] * any(work)
    if max(executions, default=1) == 1:
        return f"1 execution, {' and '.join(costs)}"
    return f"{change(executions)} executions, each {' and '.join(costs)}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def circumstances(hot_line: Record) -> str:
    is_waiting = hot_line["waiting"] > hot_line["share"] / 2
    return ", ".join(["in a worker"] * hot_line["in_worker"] + ["mostly waiting"] * is_waiting)


def phases(result: Record) -> str:
    return ", ".join(f"{name} {percent(share)}" for name, share in result["phases"].items())


def hot_function(function: Record) -> str:
    return f"{function['function']} ({place(function)})"


def books(result: Record) -> str:
    """The rise of the memory, and those of its parts that are worth a word."""
    if not (figures := result["books"]):
        return ""
    least = max(_LEAST_SHOWN, max(map(abs, figures.values())) / 20)
    parts = [
        f"{label} {_signed(figures[key])}"
        for key, label in _BOOKS.items()
        if abs(figures[key]) >= least
    ]
    return f"Memory {_signed(figures['process'])}" + f": {', '.join(parts)}" * bool(parts)


def _signed(count: float) -> str:
    return f"{'-' if count < 0 else '+'}{byte_size(abs(count))}"


def grown_rate(path: Record) -> str:
    a_step = path["bytes_per_step"]
    rate = f"{byte_size(a_step)} a step" if a_step else byte_rate(path["bytes_per_second"])
    return ", ".join(
        [rate, *["in a worker"] * path["in_worker"], *["has stopped"] * (not path["is_growing"])]
    )


def _proof(proof: Record) -> str:
    if proof["freed_bytes"]:
        freed = byte_size(proof["freed_bytes"])
        return f"Cut back half-way through a second run, it freed {freed}."
    if proof["change"] == "cut_back":
        seconds = change(proof["seconds_per_execution"], duration)
        return f"With it cut back in a second run, the slow line took {seconds} a step."
    tried = f"Run again {_CHANGES[proof['change']]}"
    if proof["verdict"] == "failed" and proof["error"].endswith(" reads its gradient"):
        return f"Not tried, since {proof['error']}."
    if proof["verdict"] == "failed":
        return f"{tried}, the script failed: {proof['error']}"
    cost = f", {_cost(proof)}" if proof["executions"] else ""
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
    guard = record["guard"]
    said = "none, because of --overwrite." if guard == "none" else f"{guard}. {_PRIVATE_VIEW}"
    refused = [] if "failure" in record else record["network_refused"]
    return [f"Guard: {said}", *record["guard_notes"], *[kept_from(refused)] * bool(refused)]


def kept_from(addresses: Iterable[str]) -> str:
    return (
        f"It was kept from {', '.join(addresses)}, and went on without. If that changes its work, "
        "--network (NETWORK=1) allows it."
    )


def as_text(result: Record) -> str:
    lines = [f"{result['verdict']} {headline(result)}"]
    for finding in result["findings"]:
        lines += ["", finding_text(finding)]
    return "\n".join([*lines, *remarks(result)])


def finding_text(finding: Record) -> str:
    rows = (f"  {label}: {text}" for label, text in finding_rows(finding))
    return "\n".join([f"{place(finding)}  {finding['source']}", *rows])


def as_markdown(record: Record) -> str:
    """For a pull request. All that is the user's stands in a fence that none of it can close."""
    texts = [
        f"{name or record['title']}: {as_text(each)}" for name, each in variants_of(record).items()
    ]
    body = "\n\n".join([*texts, *([record["failure"]["message"]] if "failure" in record else [])])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"### scalelab: {record.get('verdict', 'failed')}\n\n{fence}text\n{body}\n{fence}\n\n"

"""A profile's charts. Each says which clock it is by."""

from scalelab.reports.plots import Chart, worth_drawing
from scalelab.reports.profile_wording import byte_size, duration, place
from scalelab.runs.store import Record

_REST = "unexplained rest"
_TIME_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60))
_LEAST_UNWEIGHED = 0.02


def memory_charts(result: Record) -> list[Chart]:
    return worth_drawing(map(_stacked, result["memory"]))


def time_charts(result: Record) -> list[Chart]:
    return worth_drawing(_by_size(result) if result["sizes"] else _by_step(result["course"]))


def _stacked(memory: Record) -> Chart:
    """What it holds throughout is left out, or a leak would be a sliver on top of torch itself."""
    holders, seconds = memory["holders"], memory["seconds"]
    rest = [
        total - sum(held) for total, *held in zip(memory["total"], *holders.values(), strict=True)
    ]
    floor = max(0, min(rest))
    series = {**holders, _REST: [max(0, each - floor) for each in rest]}
    notes = [f"On top of {byte_size(floor)} that it holds throughout."] * bool(floor)
    if min(rest) < 0:
        notes.append("The holders weigh more than the process: not all of their memory is in use.")
    # A holder stays level after its last weighing, which must not look like the end of a leak.
    weighed = memory["weighed"][-1] if holders else seconds[-1]
    if has_tail := seconds[-1] - weighed > _LEAST_UNWEIGHED * seconds[-1]:
        notes.append(f"In the dotted box, from {duration(weighed)} on, holders were not weighed.")
    axis, length = next((u for u in _TIME_UNITS if seconds[-1] >= 3 * u[1]), ("seconds", 1))
    return Chart(
        "stack",
        f"What {'a worker' if memory['in_worker'] else 'it'} holds, over time",
        {name: [round(each / 1e6, 3) for each in held] for name, held in series.items()},
        x=[round(each / length, 5) for each in seconds],
        labels=[f"step {each:,}" for each in memory["steps"] or ()],
        axis=axis,
        unit="MB",
        shaded_from=weighed / length if has_tail else None,
        note=" ".join([*notes, "The rest is native, not weighed, or kept by the allocator."]),
    )


def _by_size(result: Record) -> list[Chart]:
    sizes, whole = result["sizes"], {"wall time": result["figures"]["seconds"]}
    note = "Wall time, without imports, and with what cProfile adds."
    charts = [
        Chart("lines", "The whole script", whole, sizes, axis="size", unit="seconds", note=note)
    ]
    for finding in [each for each in result["findings"] if each["kind"] == "size"][:1]:
        costs = {"as written": finding["evidence"], "with the fix": finding.get("proof", {})}
        series = {
            name: [1000 * seconds for seconds in each]
            for name, figures in costs.items()
            if (each := figures.get("seconds_per_execution"))
        }
        title = f"One execution of {place(finding['time_shows'])}"
        note = (
            f"{'Wall' if finding['evidence']['is_wall_time'] else 'CPU'} time, as in the finding."
        )
        ends = sizes[0], sizes[-1]
        charts.append(Chart("lines", title, series, ends, axis="size", unit="ms", note=note))
    return charts


def _by_step(course: Record | None) -> list[Chart]:
    if not course:
        return []
    series = {"wall time": [s and round(1000 * s, 4) for s in course["seconds_per_step"]]}
    note = "Wall time of all its lines. Steps that the profiler slowed are left out."
    return [
        Chart("lines", "A whole step", series, course["steps"], axis="step", unit="ms", note=note)
    ]

"""Rises in memory that are no fault, or that may be none. Each gets a note with its figure."""

from typing import NamedTuple

from scalelab.profiling.detect.constants import LOG_BYTES_A_STEP, SLOWDOWN, STILL_RISING
from scalelab.profiling.detect.leaks import Leak
from scalelab.profiling.explain.intent import is_output, length_check
from scalelab.profiling.explain.leaks import takes_most_memory
from scalelab.profiling.explain.lines import line_at
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Holder, Process, Timeline

_NUMBER_BYTES = 32
_RUN_LONGER = "Run longer, with --seconds, to see whether it levels off."


class Excuse(NamedTuple):
    text: str
    is_in_doubt: bool = False


def excuse_for(
    leak: Leak, holder: Holder | None, process: Process, timeline: Timeline, sources: Sources
) -> Excuse | None:
    is_small, is_slow = leak.growth < 1, leak.bytes_per_step < LOG_BYTES_A_STEP
    unit, size = ("bytes", 1) if is_slow else ("kB", 1000)
    rate = f"{leak.bytes_per_step / size:,.0f} {unit} a step"
    name = holder.name if holder else "Memory"
    if holder and (holder.holds_graphs or holder.kind == "graph"):
        return None  # no buffer, log or result needs them
    if holder and holder.limit:
        when_full = holder.limit * holder.bytes_per_step / holder.items_per_step
        if when_full < process.memory_limit:
            return Excuse(
                f"{name} is still filling, up to its limit of {holder.limit:,}: about "
                f"{when_full / 1e6:,.0f} MB."
            )
    if holder and (check := length_check(holder, sources)):
        place = line_at(sources, check.file, check.line)
        # The limit is not known, and may be more than the machine has.
        return Excuse(
            f"{name} is still filling, by {rate}. {place.file}:{place.line} limits its length: "
            "make sure that so many fit.",
            is_in_doubt=not is_small,
        )
    # A run may end before any step has been traced.
    path = (holder and holder.fed_at) or takes_most_memory(process, timeline)
    if holder and is_small and is_output(holder, path, sources):
        return Excuse(
            f"{name} gathers {rate}. The script uses it after the loop, so it was taken for its "
            "result."
        )
    # What is in use has not grown, or no longer does.
    if holder is None and (leak.memory == "resident" or leak.has_paused):
        return Excuse(
            f"Memory grows by {rate}, but nothing was seen to keep it. A buffer may be filling, "
            f"or the heap fragmenting. {_RUN_LONGER}",
            is_in_doubt=leak.growth > SLOWDOWN,
        )
    is_plain = not (holder and holder.reaches_callbacks)
    are_numbers = holder and holder.bytes_per_step <= _NUMBER_BYTES * holder.items_per_step
    if (is_small or are_numbers) and is_plain and is_slow:
        return Excuse(f"{name} grows by {rate}, which was taken for a log of a few values.")
    if is_small and leak.is_fading and holder and _is_fed_more_slowly(holder):
        return Excuse(f"{name} grows by {rate}, but ever more slowly. {_RUN_LONGER}")
    return None


def as_loading(
    leak: Leak, holder: Holder | None, process: Process, timeline: Timeline, sources: Sources
) -> Excuse | None:
    """Of a loop before the steps. It may gather data, but not graphs, threads or a cache."""
    if holder and (holder.kind in ("cache", "graph", "threads", "garbage") or holder.holds_graphs):
        return None
    site = process.sites[timeline.site]
    place, name = line_at(sources, site.file, site.line), holder.name if holder else "Memory"
    return Excuse(
        f"{name} grew by {leak.bytes_per_step / 1000:,.0f} kB a trip of {place.file}:{place.line}. "
        "That loop came before the steps, so it was taken for loading data."
    )


def _is_fed_more_slowly(holder: Holder) -> bool:
    """Than over the whole run. Unlike the readings of memory, its length has no noise."""
    if not holder.lengths:
        return False
    (first, before), (last, now) = holder.lengths
    return (now - before) * last < STILL_RISING * now * (last - first)

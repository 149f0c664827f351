"""Cuts the steps of one run into stretches.

A rise counts only if it goes on from each stretch to the next, which warm-up, one change of phase,
a saw-tooth and a buffer that fills up do not.
"""

from collections.abc import Sequence

from scalelab.profiling.detect.constants import CARRIES, WARM_UP
from scalelab.profiling.recorder.recording import BACKWARD, Bucket, Process, Timeline


def main_timeline(process: Process) -> Timeline | None:
    """Training if there is any. Otherwise the last long loop."""
    timelines = sorted(process.timelines, key=lambda timeline: timeline.ends_at)
    lengths = [timeline.seconds for timeline in timelines]
    training = [timeline for timeline in timelines if process.sites[timeline.site] == BACKWARD]
    long = [t for t, length in zip(timelines, lengths, strict=True) if length >= max(lengths) / 10]
    return next(reversed(training or long), None)


def earlier_phases(process: Process, main: Timeline) -> list[Timeline]:
    """Loops that were over before the main one began, and took about as long or longer."""
    phases, began = [], main.ends_at - main.seconds
    for timeline in sorted(process.timelines, key=lambda each: -each.ends_at):
        if timeline.ends_at <= began and timeline.seconds >= CARRIES * main.seconds:
            phases.append(timeline)
            began = timeline.ends_at - timeline.seconds
    return phases


def stretches_of(
    buckets: Sequence[Bucket], count: int, skipped: float = WARM_UP
) -> list[list[Bucket]]:
    """Of about equally many steps, after a share of them. Empty if there are too few buckets."""
    kept = [bucket for bucket in buckets if bucket.last_step > skipped * buckets[-1].last_step]
    if len(kept) < count:
        return []
    stretches, start = [], 0
    first, last = kept[0].last_step - kept[0].steps, kept[-1].last_step
    for number in range(1, count + 1):
        reached = sum(
            bucket.last_step <= first + (last - first) * number / count for bucket in kept
        )
        end = min(max(reached, start + 1), len(kept) - (count - number))
        stretches.append(kept[start:end])
        start = end
    return stretches

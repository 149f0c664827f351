"""In a distributed job, the rank that the others wait for."""

from statistics import median

from scalelab.profiling.judge.drift.slowdowns import SLOWDOWN
from scalelab.profiling.judge.lines import is_backward
from scalelab.profiling.judge.time_spent import hot_lines
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import BACKWARD, Process


def straggler_notes(run: Measurement, sources: Sources) -> list[str]:
    """Ranks wait for each other in the backward pass and in collective calls."""
    ranks = [process for process in run.processes if process.rank is not None and process.passes]
    if len(ranks) < 2:
        return []
    slowest = max(ranks, key=_own_seconds)
    others = median(_own_seconds(process) for process in ranks if process is not slowest)
    lead, whole = _own_seconds(slowest) - others, _own_seconds(slowest, with_waiting=True)
    if lead < SLOWDOWN * whole or _own_seconds(slowest) < 2 * others:
        return []
    alone = Measurement(run.size, run.mode, [slowest])
    where = "".join(
        f", most of it at {line.file}:{line.line}" for line in hot_lines(alone, sources, True)[:1]
    )
    return [f"Rank {slowest.rank} holds the others up for {lead / whole:.0%} of each step{where}."]


def _own_seconds(process: Process, with_waiting: bool = False) -> float:
    step = process.sites.index(BACKWARD)
    waiting = {
        at
        for at, f in enumerate(process.frames)
        if is_backward(f.file) or "/torch/distributed/" in f.file
    }
    return sum(
        stack.wall
        for stack in process.stacks
        if step in stack.within
        and stack.is_main_thread
        and (with_waiting or (stack.frames[-1:] and stack.frames[-1] not in waiting))
    )

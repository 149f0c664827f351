"""CPU times as they would have been, had the machine run equally fast throughout."""

from collections.abc import Iterable

from scalelab.profiling.judge.sizes.comparison import SHARE_OF_RUN
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.recording import Process, Stack


class Pace:
    """The machine's mean speed over some runs. What has no yardstick is taken as it is."""

    def __init__(self, runs: Iterable[Measurement]) -> None:
        stacks = [s for run in runs for p in run.processes for s in p.stacks if s.yardsticks > 0]
        yardsticks = sum(stack.yardsticks for stack in stacks)
        self._yardstick = sum(stack.cpu for stack in stacks) / yardsticks if stacks else 0.0

    def cpu(self, stack: Stack) -> float:
        return stack.yardsticks * self._yardstick if stack.yardsticks > 0 else stack.cpu


def starts_threads(process: Process) -> bool:
    """Whether a library's threads did enough to matter. By CPU time: load stretches the clock."""
    return process.pool_seconds > SHARE_OF_RUN * sum(stack.cpu for stack in process.stacks)

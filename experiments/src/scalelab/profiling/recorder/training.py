"""Counts torch's backward passes, and decides for how long its operators are watched."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .imports import ImportHooks
from .protocol import Task
from .recording import Process
from .sampling.sampler import Sampler
from .sampling.stacks import Chain
from .steps.counters import Counters

if TYPE_CHECKING:
    from .torch.passes import Engine
    from .torch.watch import OperatorWatch

_WATCHED_PASSES, _TRIPS_WITHOUT_A_PASS = 12, 60
# Watching costs some 50 microseconds an operator. A limit by count stops each run at the same pass.
_LEAST_PASSES, _MOST_OPERATORS, _MOST_OPERATORS_WITHOUT_A_PASS = 8, 15_000, 300_000


class Training:
    """It does nothing until the script has imported torch.

    A `bytes` run is stopped once it has seen enough, and a `steps` run goes on unwatched.
    """

    def __init__(
        self,
        task: Task,
        counters: Counters,
        sampler: Callable[[], Sampler],
        stop_script: Callable[[], None],
    ) -> None:
        self._task, self._counters = task, counters
        self._sampler, self._stop_script = sampler, stop_script
        self._engine: Engine | None = None
        self._operators: OperatorWatch | None = None
        self._is_in_use, self._trips_in_use = True, 0

    @property
    def is_slowing(self) -> bool:
        """A watch costs nothing in steps that run no operator."""
        return self._is_watching and (self._is_in_use or bool(self._counters.backward.value))

    @property
    def _is_watching(self) -> bool:
        return bool(self._operators and self._operators.is_slowing)

    @property
    def has_waited_enough(self) -> bool:
        """In a `bytes` run of a script that makes no backward pass."""
        watched = self._operators.count if self._operators and self._task.mode == "bytes" else 0
        has_steps = self._task.trains or self._counters.backward.value
        return watched > _MOST_OPERATORS_WITHOUT_A_PASS and not has_steps

    def start(self, process: Process, hooks: ImportHooks, on_optimizer: Callable[[], None]) -> None:
        task = self._task
        try:
            from .torch.passes import Engine, after_each_group
            from .torch.watch import OperatorWatch

            self._engine = Engine(
                lambda: self._sampler().stacks, self._after_pass, task.mode == "steps"
            )
            after_each_group(lambda optimizer: on_optimizer())
            is_wanted = task.mode == "bytes" or (task.mode == "steps" and process.is_main)
            if is_wanted and task.watches_torch:
                self._operators = OperatorWatch(
                    self._sampler, self._engine, task.fix, process.notes
                )
                self._operators.start()
                hooks.after("torch._dynamo", self._operators.hold_compilation)
        except Exception as error:
            process.notes.append(f"This version of torch could not be watched: {error!r}")

    def stop_watching(self) -> None:
        if self._operators and self._task.mode == "steps":
            self._operators.stop()

    def on_trip(self, is_step: bool) -> None:
        if not (operators := self._operators):
            return
        if is_step:
            self._is_in_use, operators.was_called = operators.was_called, False
            self._trips_in_use += self._is_in_use
        has_no_pass = not self._counters.backward.value
        if (has_no_pass and self._trips_in_use > _TRIPS_WITHOUT_A_PASS) or not operators.is_on:
            self.stop_watching()

    def on_sample(self, chain: Chain) -> None:
        """A watch that could not leave when it was stopped does so outside torch's code."""
        is_leaving = self._operators and self._is_watching and not self._operators.is_on
        if is_leaving and not any("/torch/" in code.co_filename for code in chain.codes):
            self.stop_watching()

    def note_in(self, process: Process) -> None:
        process.passes = [*self._engine.passes.values()] if self._engine else []
        if self._operators:
            process.gradients = self._operators.summary(is_final=process.ending != "running")

    def _after_pass(self, outputs: Any) -> None:
        backward, sampler = self._counters.backward, self._sampler()
        backward.count()
        passes = backward.value
        if sampler.pending or passes == 1 or self._is_watching:
            sampler.suspend()
            try:
                sampler.pending.commit(passes)
                if self._operators and self._is_watching:
                    self._after_watched_pass(self._operators, passes, outputs)
            finally:
                sampler.resume()
        if backward.is_armed:
            self._counters.on_trip(backward, sys._getframe(2))

    def _after_watched_pass(self, operators: "OperatorWatch", passes: int, outputs: Any) -> None:
        if operators.is_on:
            operators.after_pass(outputs)
        has_seen_enough = passes >= _LEAST_PASSES and operators.count > _MOST_OPERATORS
        if self._task.mode == "bytes" and has_seen_enough and not self._task.fix:
            self._stop_script()
        if self._task.mode == "steps" and (passes >= _WATCHED_PASSES or has_seen_enough):
            operators.stop()
            self._counters.arm()

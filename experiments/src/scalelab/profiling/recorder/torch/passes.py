"""Sees each backward pass, whoever starts it: the script, Lightning or the Hugging Face Trainer."""

import functools
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from ..recording import Pass
from ..sampling.stacks import Chain, Stacks


def after_each_group(note: Callable[[Any], None]) -> None:
    """Calls `note` with an optimizer whenever it is given parameters."""
    optimizer_type: Any = torch.optim.Optimizer
    add_group = optimizer_type.add_param_group

    @functools.wraps(add_group)
    def add_and_note(optimizer: Any, *args: Any, **kwargs: Any) -> None:
        add_group(optimizer, *args, **kwargs)
        note(optimizer)

    optimizer_type.add_param_group = add_and_note


class Engine:
    """Stands in for autograd's engine. A pass within a pass, as in checkpoints, is ignored."""

    def __init__(
        self, stacks: Callable[[], Stacks], after: Callable[[Any], None], by_line: bool
    ) -> None:
        """With `by_line`, passes are told apart by the user's innermost line alone. That spares
        a tiny pass a walk along its stack."""
        self.passes: dict[tuple[int, ...], Pass] = {}
        self.running: tuple[Chain, Pass] | None = None
        self._lines: dict[tuple[int, int], tuple[Chain, Pass]] = {}
        self._by_line, self._depth = by_line, 0
        self._stacks, self._after = stacks, after
        variable: Any = torch.autograd.Variable
        self._engine, variable._execution_engine = variable._execution_engine, self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        if self.running:
            return self._engine.run_backward(*args, **kwargs)
        try:
            frame = sys._getframe(self._depth)
            place = self._lines[id(frame.f_code), frame.f_lasti]
        except (KeyError, ValueError):
            place = self._place_of(sys._getframe())
        self.running, record = place, place[1]
        bytes_before, started = record.bytes, time.perf_counter()
        try:
            result = self._engine.run_backward(*args, **kwargs)
        finally:
            self.running = None
        record.count += 1
        record.watched += record.bytes > bytes_before
        record.seconds += time.perf_counter() - started
        self._after(args[0] if args else kwargs.get("tensors", ()))
        return result

    def _place_of(self, own: FrameType) -> tuple[Chain, Pass]:
        chain = (stacks := self._stacks()).path(own.f_back)
        if chain.user_frames not in self.passes:
            self.passes[chain.user_frames] = Pass(stacks.user_path(chain))
        place, frame, self._depth = (chain, self.passes[chain.user_frames]), own, 0
        while self._by_line and frame.f_back:
            frame, self._depth = frame.f_back, self._depth + 1
            if stacks.user_files[frame.f_code.co_filename]:
                self._lines[id(frame.f_code), frame.f_lasti] = place
                break
        return place

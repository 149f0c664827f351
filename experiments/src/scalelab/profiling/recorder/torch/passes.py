"""Sees each backward pass, whoever starts it: the script, Lightning or the Hugging Face Trainer."""

import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from ..recording import Pass
from ..sampling.stacks import Chain, Stacks


class Engine:
    """Stands in for autograd's engine. A pass within a pass, as in checkpoints, is ignored."""

    def __init__(
        self, stacks: Callable[[], Stacks], after: Callable[[Any, FrameType], None]
    ) -> None:
        self.passes: dict[tuple[int, ...], Pass] = {}
        self.running: tuple[Chain, Pass] | None = None
        self._stacks, self._after = stacks, after
        variable: Any = torch.autograd.Variable
        self._engine, variable._execution_engine = variable._execution_engine, self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        if self.running:
            return self._engine.run_backward(*args, **kwargs)
        stacks, caller = self._stacks(), sys._getframe(1)
        chain = stacks.path(caller)
        if (record := self.passes.get(chain.user_frames)) is None:
            record = self.passes[chain.user_frames] = Pass(stacks.user_path(chain))
        bytes_before = record.bytes
        self.running, started = (chain, record), time.perf_counter()
        try:
            result = self._engine.run_backward(*args, **kwargs)
        finally:
            self.running = None
        record.count += 1
        record.watched += record.bytes > bytes_before
        record.seconds += time.perf_counter() - started
        self._after(args[0] if args else kwargs.get("tensors", ()), caller)
        return result

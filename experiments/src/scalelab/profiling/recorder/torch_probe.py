"""Attaches the work counter and the gradient watcher to torch, in each thread that runs."""

import os
import threading
from contextlib import ExitStack
from typing import Any

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from .protocol import Task
from .torch_gradients import GradientWatcher, Losses
from .torch_work import WorkCounter
from .tracer import Tracer


class TorchProbe:
    def __init__(self, task: Task) -> None:
        self.losses = Losses()
        self._task = task
        self._thread = threading.local()
        # Compiled code hides its operators, and compiling would trace the probe itself.
        os.environ["TORCHDYNAMO_DISABLE"] = "1"
        self._watch_constructors()
        register_optimizer_step_pre_hook(self._before_step)
        register_optimizer_step_post_hook(self._after_step)

    def attach(self, tracer: Tracer) -> None:
        """Start counting in the calling thread."""
        counter = WorkCounter(tracer)
        self._thread.tracer, self._thread.steps = tracer, []
        self._thread.watcher = GradientWatcher(counter, self._task, self.losses)
        self._thread.modes = ExitStack()
        self._thread.modes.enter_context(counter)
        self._thread.modes.enter_context(self._thread.watcher)

    def detach(self) -> None:
        if modes := vars(self._thread).pop("modes", None):
            modes.close()

    def _before_step(self, *_: Any) -> None:
        # As a span, the step can be judged even where a library runs the training loop.
        if hasattr(self._thread, "modes"):
            self._thread.steps.append(ExitStack())
            self._thread.steps[-1].enter_context(self._thread.tracer.span("optimizer step"))

    def _after_step(self, *_: Any) -> None:
        if getattr(self._thread, "steps", None):
            self._thread.steps.pop().close()

    def _watch_constructors(self) -> None:
        """No mode sees `Parameter(t)` or `Variable(t, requires_grad=True)` turn gradients on."""

        def noting_result(construct: Any) -> Any:
            def construct_and_note(*args: Any, **kwargs: Any) -> Any:
                tensor = construct(*args, **kwargs)
                if hasattr(self._thread, "modes"):
                    self._thread.watcher.note_leaf(tensor)
                return tensor

            return construct_and_note

        parameter: Any = torch.nn.Parameter
        variable_type: Any = type(torch.autograd.Variable)
        parameter.__new__ = staticmethod(noting_result(parameter.__new__))
        variable_type.__call__ = noting_result(type.__call__)

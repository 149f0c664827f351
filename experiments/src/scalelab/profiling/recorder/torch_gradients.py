"""Notes the line on which each tensor joined autograd, and what each backward pass reaches."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from .protocol import Task
from .sites import Site
from .torch_work import WorkCounter

_BACKWARD = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_SWITCHES = (torch.Tensor.requires_grad_, vars(torch._C.TensorBase)["requires_grad"].__set__)
_STAMP = "scalelab"


class Stamp(NamedTuple):
    """Where and when a node of the graph was made."""

    order: int
    passes_before: int
    site: Site
    shape: list[int]


@dataclass
class Losses:
    """A digest of every value that was differentiated, to tell whether two runs learnt the same."""

    count: int = 0
    digest: str = ""

    def add(self, values: list[float]) -> None:
        self.count += 1
        self.digest = hashlib.sha256(f"{self.digest}{values}".encode()).hexdigest()


class GradientWatcher(TorchFunctionMode):
    origins = WeakIdKeyDictionary()  # shared, as a tensor may be made in another thread

    def __init__(self, counter: WorkCounter, task: Task, losses: Losses) -> None:
        self._counter, self._tracer, self._task = counter, counter.tracer, task
        self._losses = losses
        self._nodes_made = 0
        self._detached = WeakIdKeyDictionary()

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if torch._C._is_tracing():  # `jit.trace` would record the watcher's own questions
            return func(*args, **kwargs)
        if func in _BACKWARD:
            return self._backward(func, args, kwargs)
        if self._task.detach_path and self._task.detach_shape is None and self._on_detached_line():
            with torch.no_grad():
                return func(*args, **kwargs)
        result = func(*args, **kwargs)
        if func in _SWITCHES:
            self.note_leaf(args[0])
        elif self._task.gradients_on_batches and args and args[0] in self._detached:
            if isinstance(result, torch.Tensor) and result.is_floating_point():
                return result.detach().requires_grad_()
        else:
            for value in result if isinstance(result, tuple) else (result,):
                if isinstance(value, torch.Tensor) and value.requires_grad:
                    self._note_result(value)
        return result

    def note_leaf(self, tensor: torch.Tensor) -> None:
        if not (tensor.requires_grad and tensor.is_leaf):
            return
        self.origins[tensor] = self._tracer.current
        wanted = self._task.detach_shape
        if wanted is not None and self._on_detached_line() and list(tensor.shape) == wanted:
            tensor.requires_grad_(False)
            self._detached[tensor] = True

    def _note_result(self, tensor: torch.Tensor) -> None:
        try:
            is_leaf = tensor.is_leaf
        except RuntimeError:  # a view made under `no_grad` and then changed, which joins no graph
            return
        if is_leaf:
            if tensor not in self.origins:
                self.note_leaf(tensor)
        elif not tensor.is_nested:
            self._nodes_made += 1
            site, shape = self._tracer.current, list(tensor.shape)
            node: Any = tensor.grad_fn
            node.metadata.setdefault(
                _STAMP, Stamp(self._nodes_made, self._losses.count, site, shape)
            )

    def _on_detached_line(self) -> bool:
        path = self._task.detach_path
        return path is not None and self._tracer.current.path()[: len(path)] == path

    def _backward(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        outputs = [args[0]] if isinstance(args[0], torch.Tensor) else list(args[0])
        roots = [output for output in outputs if isinstance(output, torch.Tensor)]
        with self._tracer.span("backward") as site:
            result = func(*args, **kwargs)
        started = self._tracer.now()
        self._counter.paused = True
        values = []
        # Under vmap and the like, tensors have no values to read.
        with suppress(RuntimeError):
            values = [root.detach().sum().item() for root in roots]
            if site.runs.bit_count() == 1:  # passes 1, 2, 4, ...: a graph can be long
                self._survey(roots, site.details.setdefault("graph", {"leaves": {}}))
        self._losses.add(values)
        self._counter.paused = False
        self._tracer.lost_ns += max(0, self._tracer.now() - started)
        return result

    def _survey(self, roots: list[torch.Tensor], graph: dict[str, Any]) -> None:
        nodes = list(_walk(roots))
        graph.setdefault("first_nodes", len(nodes))
        graph["nodes"] = len(nodes)
        for leaf in (node.variable for node in nodes if hasattr(node, "variable")):
            if leaf in self.origins and not (leaf.grad is not None and leaf.grad.is_sparse):
                self._survey_leaf(leaf, graph["leaves"])
        stamps = [node.metadata[_STAMP] for node in nodes if _STAMP in node.metadata]
        if old := [stamp for stamp in stamps if stamp.passes_before < self._losses.count]:
            graph["oldest"] = _describe(min(old))
            graph["carried"] = _describe(old[0])

    def _survey_leaf(self, leaf: torch.Tensor, leaves: dict[str, Any]) -> None:
        path, shape = self.origins[leaf].path(), list(leaf.shape)
        # Updates through `.data` leave the version as it is, but not the sum.
        state = f"{leaf._version} {leaf.detach().sum().item()}"
        entry = {"path": path, "shape": shape, "state": state}
        entry = leaves.setdefault(f"{path}{shape}", entry)
        entry["trained"] = entry.get("trained") or entry["state"] != state


def _describe(stamp: Stamp) -> dict[str, Any]:
    return {"path": stamp.site.path(), "shape": stamp.shape}


def _walk(roots: list[torch.Tensor]) -> Iterator[Any]:
    """The nodes of a graph, nearest to the loss first."""
    queue: list[Any] = [root.grad_fn for root in roots if root.grad_fn]
    seen = set(queue)
    for node in queue:
        yield node
        for earlier, _ in node.next_functions:
            if earlier is not None and earlier not in seen:
                seen.add(earlier)
                queue.append(earlier)

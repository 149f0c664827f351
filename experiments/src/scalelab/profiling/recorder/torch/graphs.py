"""Notes the line on which each tensor joined autograd, and what each backward pass reaches."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

from ..protocol import Fix
from ..recording import Frame, Gradients, Leaf, Made

_SWITCHES = (torch.Tensor.requires_grad_, torch.Tensor.requires_grad.__set__)  # type: ignore[attr-defined]
_STAMP = "scalelab"
_MOST_ORIGINS, _MOST_LEAVES = 100_000, 2_000


class Stamp(NamedTuple):
    """Where and when a node of the graph was made."""

    order: int
    passes_before: int
    made: Made


class GraphWatcher(TorchFunctionMode):
    """It knows tensors by id: a weak reference would make `swap_tensors` fail."""

    def __init__(self, found: Gradients, user_path: Callable[[Any], list[Frame]], fix: Fix | None):
        self.is_on = True
        self.optimized: set[int] = set()
        self._found, self._user_path, self._fix = found, user_path, fix
        self._origins: dict[int, Made] = {}
        self._leaves: dict[int, tuple[Leaf, torch.Tensor, str]] = {}
        self._detached: dict[int, torch.Tensor] = {}
        self._nodes_made = 0

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs, fix = kwargs or {}, self._fix
        if not self.is_on or torch._C._is_tracing():  # `jit.trace` would record our own questions
            return func(*args, **kwargs)
        if fix and fix.change == "no_grad" and self._is_on_fixed_line(fix):
            with torch.no_grad():
                return func(*args, **kwargs)
        result = func(*args, **kwargs)
        is_batch = (
            fix and fix.change == "gradients_on_batches" and args and id(args[0]) in self._detached
        )
        if is_batch and isinstance(result, torch.Tensor) and result.is_floating_point():
            return result.detach().requires_grad_()
        with suppress(RuntimeError, TypeError, ValueError):  # some tensors will not be looked at
            if func in _SWITCHES:
                self.note_leaf(args[0])
            else:
                for value in result if isinstance(result, tuple) else (result,):
                    if isinstance(value, torch.Tensor) and value.requires_grad:
                        self._note_result(value, is_input=bool(args) and value is args[0])
        return result

    def note_leaf(self, tensor: torch.Tensor) -> None:
        if not (self.is_on and tensor.requires_grad and tensor.is_leaf and not tensor.is_nested):
            return
        if len(self._origins) < _MOST_ORIGINS:
            self._origins[id(tensor)] = Made(self._user_path(sys._getframe()), [*tensor.shape])
        fix = self._fix
        if (
            fix
            and fix.change != "no_grad"
            and [*tensor.shape] == fix.shape
            and self._is_on_fixed_line(fix)
        ):
            tensor.requires_grad_(False)
            self._detached[id(tensor)] = tensor

    def survey(self, roots: list[torch.Tensor]) -> None:
        """Call it after a backward pass."""
        nodes = [*_walk(roots)]
        self._found.nodes.append(len(nodes))
        for leaf in (node.variable for node in nodes if hasattr(node, "variable")):
            origin = self._origins.get(id(leaf))
            is_sparse = leaf.grad is not None and leaf.grad.is_sparse
            # Only the leaves of the first passes are held, so that few are kept alive by it.
            has_room = self._found.passes <= 4 and len(self._leaves) < _MOST_LEAVES
            is_new = has_room and id(leaf) not in self._leaves and not is_sparse
            if is_new and origin and origin.shape == [*leaf.shape]:
                self._leaves[id(leaf)] = Leaf(origin.path, origin.shape), leaf, _state(leaf)
                self._found.leaves.append(self._leaves[id(leaf)][0])
        stamps = [node.metadata[_STAMP] for node in nodes if _STAMP in node.metadata]
        if old := [stamp for stamp in stamps if stamp.passes_before < self._found.passes - 1]:
            self._found.oldest = min(old, key=lambda stamp: stamp.order).made
            self._found.carried = old[0].made

    def note_training(self, clipped: list[list[int]]) -> None:
        for key, (leaf, tensor, state) in self._leaves.items():
            leaf.is_trained = leaf.is_trained or key in self.optimized or _state(tensor) != state
            leaf.is_clipped = leaf.shape in clipped

    def _note_result(self, tensor: torch.Tensor, is_input: bool) -> None:
        if tensor.is_leaf:
            if not is_input:
                self.note_leaf(tensor)
        elif not tensor.is_nested:
            self._nodes_made += 1
            made = Made(self._user_path(sys._getframe()), [*tensor.shape])
            node: Any = tensor.grad_fn
            node.metadata.setdefault(_STAMP, Stamp(self._nodes_made, self._found.passes, made))

    def _is_on_fixed_line(self, fix: Fix) -> bool:
        path = self._user_path(sys._getframe())[: len(fix.path)]
        return [[frame.file, frame.line] for frame in path] == fix.path


def _state(leaf: torch.Tensor) -> str:
    """Updates through `.data` leave the version as it is, but not the sum."""
    return f"{leaf._version} {leaf.detach().sum().item()}"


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

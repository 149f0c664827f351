"""Weighs torch's storages, each once, and what autograd's graphs have saved."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from ..recording import GRAPH

# Neither can be asked for its size. These are what the allocator hands out for one, about.
_TENSOR_BYTES, _GRAPH_NODE_BYTES = 300, 600


class Tensors:
    """A `place` is a node of the walk."""

    def __init__(self) -> None:
        self._storages: set[tuple[object, int]] = set()
        self._graphs: list[tuple[int, Any, Any]] = []
        self._visited: dict[int, Any] = {}

    def weigh(self, place: Any, tensors: list[Any]) -> list[Any]:
        """Returns their gradients."""
        gradients = []
        with sys.modules["torch"]._C.DisableTorchFunction():
            for tensor in tensors:
                place.bytes += _TENSOR_BYTES
                with suppress(Exception):  # a sparse or a lazy one has no storage
                    self._weigh_storage(place, tensor)
                if (last := tensor.grad_fn) is not None:
                    self._graphs.append((last._sequence_nr(), place, last))
                elif tensor.requires_grad and tensor.grad is not None:
                    gradients.append(tensor.grad)
        return gradients

    def graphs(self) -> Iterator[tuple[Any, list[Any]]]:
        """Each graph's place, with what it has saved. A node counts for the oldest tensor that
        reaches it, and so for the state that is carried on rather than for the latest loss."""
        graphs, self._graphs = sorted(self._graphs, key=lambda each: each[0]), []
        for _, place, last in graphs:
            graph, saved, waiting = place.child(GRAPH), list[Any](), [last]
            graph.mark("graph")
            while waiting:
                if (node := waiting.pop()) is not None and id(node) not in self._visited:
                    self._visited[id(node)] = node
                    graph.bytes += _GRAPH_NODE_BYTES
                    graph.count += 1
                    saved += _saved_by(node)
                    waiting += [earlier for earlier, _ in node.next_functions]
            yield graph.child(".saved"), saved

    def _weigh_storage(self, place: Any, tensor: Any) -> None:
        storage = tensor.untyped_storage()
        if (
            storage.data_ptr()
            and (key := (tensor.device, storage.data_ptr())) not in self._storages
        ):
            self._storages.add(key)
            place.bytes += (size := storage.nbytes())
            place.device_bytes += size * (tensor.device.type != "cpu")
            if size > 2 * tensor.numel() * tensor.element_size():
                place.mark("views")


def _saved_by(node: Any) -> list[Any]:
    """As they lie: to unpack one might run a hook, such as that of a checkpoint."""
    saved = [*getattr(node, "__dict__", {}).values(), getattr(node, "variable", None)]
    for name in _saved_names(node.__class__):
        with suppress(Exception):  # it has been freed
            raw = getattr(node, name)
            for each in raw if isinstance(raw, tuple) else [raw]:
                is_readable = hasattr(type(each), "data")  # from torch 2.6
                saved.append(each.data if is_readable else getattr(node, name.removeprefix("_raw")))
    return saved


@cache
def _saved_names(kind: type) -> list[str]:
    return [name for name in dir(kind) if name.startswith("_raw_saved_")]

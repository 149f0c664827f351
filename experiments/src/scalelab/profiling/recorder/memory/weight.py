"""How many bytes some objects keep alive."""

import gc
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, TracebackType
from typing import Any

from ..sampling.values import collector_held, is_tensor, library_of, unwatched, variables

_SHARED = (type, ModuleType, CodeType, BuiltinFunctionType)
# A graph's saved tensors cannot be read without running hooks, so its nodes stand for them.
NODE_BYTES = 1000
_MOST_NODES = 200_000
HEAP_TYPE = 1 << 9
_TRANSPARENT = {*sys.stdlib_module_names, "numpy", "pandas", "torch"}


@dataclass
class Scale:
    """Weighs each object once, so that a later weighing gives only what it adds."""

    budget: int
    bytes: int = 0
    nodes: int = 0
    oldest_node: int = sys.maxsize
    """Autograd numbers its nodes as it makes them."""
    has_views: bool = False
    has_callables: bool = False
    has_native: bool = False
    has_tracebacks: bool = False
    stops_at: type | None = None
    """Objects of this type are weighed only as roots."""
    _seen: dict[int, object] = field(default_factory=dict)

    def weigh(self, roots: Iterable[Any]) -> int:
        before, queue = self.bytes, [*roots]
        for value in queue:
            if id(value) not in self._seen and not issubclass(type(value), _SHARED):
                if len(self._seen) - self.nodes >= self.budget:
                    break
                self._seen[id(value)] = value
                with suppress(Exception):
                    parts = self._parts(value)[: self.budget]
                    queue += [part for part in parts if type(part) is not self.stops_at]
        return self.bytes - before

    @property
    def is_full(self) -> bool:
        return len(self._seen) - self.nodes >= self.budget

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if is_tensor(value):
            self._weigh_tensor(value)
            return [unwatched(value, "grad")] if unwatched(value, "is_leaf") else []
        if library_of(value) == "numpy" and hasattr(kind, "base") and hasattr(kind, "flat"):
            self.bytes += value.__sizeof__()
            self.has_views |= getattr(value.base, "nbytes", 0) > 2 * value.nbytes
            return [value.base, *(value.flat[: self.budget] if value.dtype.hasobject else ())]
        if library_of(value) == "pyarrow" and hasattr(kind, "nbytes"):
            self.bytes += value.nbytes
            return []
        is_static = not kind.__flags__ & HEAP_TYPE
        is_plain = is_static or library_of(value) in ("_io", "array", "collections")
        self.has_native |= library_of(value) not in _TRANSPARENT and any(
            map(_is_native, kind.__mro__)
        )
        self.bytes += sys.getsizeof(value) if is_plain else object.__sizeof__(value)
        self.has_tracebacks |= kind is TracebackType
        self.has_callables |= kind in (FunctionType, MethodType)
        if kind is FunctionType:
            return [*(value.__closure__ or ()), value.__defaults__]
        parts = gc.get_referents(value)
        if issubclass(kind, threading.Thread):
            with collector_held():
                frame = sys._current_frames().get(value.ident)
                while frame:
                    parts += variables(frame).values()
                    frame = frame.f_back
        return parts

    def _weigh_tensor(self, tensor: Any) -> None:
        import torch

        with torch._C.DisableTorchFunction():
            self._weigh_graph(tensor.grad_fn)
            storage = tensor.untyped_storage()
            self.has_views |= storage.nbytes() > 2 * tensor.numel() * tensor.element_size()
            if -storage.data_ptr() not in self._seen:
                self._seen[-storage.data_ptr()] = None
                self.bytes += storage.nbytes()

    def _weigh_graph(self, root: Any) -> None:
        queue = [root]
        for node in queue:
            if node is not None and id(node) not in self._seen and self.nodes < _MOST_NODES:
                self._seen[id(node)] = node
                self.nodes += 1
                self.bytes += NODE_BYTES
                self.oldest_node = min(self.oldest_node, node._sequence_nr())
                queue += [earlier for earlier, _ in node.next_functions]

    def has_weighed(self, identity: int) -> bool:
        return identity in self._seen

    def skip(self, value: object) -> None:
        self._seen[id(value)] = value


def _is_native(kind: type) -> bool:
    """Pillow's own native class passes for a built-in one."""
    library = kind.__module__.partition(".")[0]
    is_made_in_c = type(vars(kind).get("__new__")) is BuiltinFunctionType
    return library == "PIL" or (library not in _TRANSPARENT and is_made_in_c)

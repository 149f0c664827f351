"""Counts the bytes that torch's operators go through: exact at any size, load and device."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .tracer import Tracer

# Their result says little of their cost: it is small, and they read all of their input.
_READ_EVERYTHING = {
    *("sum", "nansum", "mean", "prod", "std", "var", "std_mean", "var_mean", "norm", "median"),
    *("linalg_vector_norm", "min", "max", "amin", "amax", "aminmax", "argmin", "argmax", "topk"),
    *("kthvalue", "any", "all", "count_nonzero", "nonzero", "masked_select", "logsumexp", "equal"),
    *("bincount", "histc", "multinomial", "_unique2", "unique_dim", "isin", "_foreach_norm"),
    *("mm", "mv", "addmm", "addmv", "bmm", "dot", "mse_loss", "_cdist_forward"),
}
# They return a whole tensor, of which they wrote only a part.
_WRITE_A_PART = ("index_", "_index_put", "scatter", "put_", "embedding_renorm_")
_TOUCH_NOTHING = (
    "empty",
    "new_empty",
    "resize",
    "set_",
    "_unsafe_view",
    "unsafe_",
    "record_stream",
)

Touched = Callable[[tuple[Any, ...], Any], Iterable[Any]]
_RULES: dict[str, Touched] = {}


class WorkCounter(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tracer = tracer
        self.paused = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs) if kwargs else func(*args)
        # An operator's own hash is Python code, and this runs for every one of them.
        touched = _RULES.get(func.__name__) or _RULES.setdefault(func.__name__, _touched_by(func))
        if not self.paused:
            for value in touched(args, result):
                if isinstance(value, torch.Tensor):
                    self._count(value, func)
                elif isinstance(value, (list, tuple)):
                    for tensor in _tensors(value):
                        self._count(tensor, func)
        return result

    def _count(self, tensor: torch.Tensor, operator: Any) -> None:
        size = tensor.nbytes if tensor.layout is torch.strided else _sparse_bytes(tensor)
        self.tracer.work += size
        details = self.tracer.current.details
        if ("tensor" not in details or size > details["tensor"]["bytes"]) and not tensor.is_nested:
            name = operator.__name__.partition(".")[0]
            details["tensor"] = {"operator": name, "shape": list(tensor.shape), "bytes": size}


def _touched_by(operator: Any) -> Touched:
    """How to find, in a call's arguments and result, the tensors that it went through."""
    name = operator.__name__.partition(".")[0]
    if name == "lift_fresh":  # `torch.tensor` copies its input, `from_numpy` borrows it
        return lambda args, result: [result] if result.untyped_storage().resizable() else []
    if not hasattr(operator, "_schema") or operator.is_view or name.startswith(_TOUCH_NOTHING):
        return lambda args, result: ()
    if torch.Tag.inplace_view in operator.tags:
        return lambda args, result: ()
    if name in _READ_EVERYTHING:
        return lambda args, result: (args, result)
    if not name.endswith("_"):
        return lambda args, result: (result,)
    if name.startswith(_WRITE_A_PART):
        return lambda args, result: args[1:]
    return lambda args, result: [t for t in _tensors(args[1:]) if t.is_sparse] or args[:1]


def _tensors(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _sparse_bytes(tensor: torch.Tensor) -> int:
    if tensor.is_sparse:
        return tensor._values().nbytes
    return tensor.values().nbytes if tensor.is_sparse_csr else 0

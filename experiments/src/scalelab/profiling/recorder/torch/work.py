"""The bytes that an operator of torch goes through: exact at any size, load and device."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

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


def touched(operator: Any, args: tuple[Any, ...], result: Any) -> list[torch.Tensor]:
    # An operator's own hash is Python code, and this runs for every one of them.
    name = operator.__name__
    rule = _RULES.get(name) or _RULES.setdefault(name, _touched_by(operator))
    return [tensor for tensor in tensors(rule(args, result)) if not tensor.is_nested]


def bytes_of(tensor: torch.Tensor) -> int:
    if tensor.layout is torch.strided:
        return tensor.numel() * tensor.element_size()
    if tensor.is_sparse:
        return tensor._values().nbytes
    return tensor.values().nbytes if tensor.is_sparse_csr else 0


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
    return lambda args, result: [t for t in tensors(args[1:]) if t.is_sparse] or args[:1]


def tensors(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors(value)

"""Notes which rows each step takes from large tensors, and where those tensors came from."""

from dataclasses import dataclass
from typing import Any

import torch

from ..recording import Frame, Made, Pick
from .work import tensors

_PICKING = {
    *("index", "index_select", "slice", "select", "gather", "take", "narrow", "masked_select"),
    *("embedding", "_embedding_bag", "_embedding_bag_forward_only"),
    *("split", "split_with_sizes", "unbind"),
}
_SHUFFLING = {"randperm", "rand", "arange"}
_LEAST_ROWS, _MOST_PICKS = 32, 500


@dataclass
class _Fresh:
    """A tensor that was computed in this step. With a path, from all rows of a lasting one."""

    path: list[Frame]
    bytes: int
    is_used_whole: bool = False
    pick: Pick | None = None


class Picks:
    def __init__(self) -> None:
        self.found: dict[tuple[object, ...], Pick] = {}
        self.dense_shapes: list[list[int]] = []
        self._fresh: dict[int, _Fresh] = {}
        self._step, self._last_seen = 0, dict[int, tuple[int, str]]()

    def next_step(self) -> None:
        self._fresh.clear()
        self._step += 1

    def note(
        self, operator: Any, args: tuple[Any, ...], result: Any, size: int, path: list[Frame]
    ) -> None:
        name = operator.__name__.partition(".")[0]
        inputs = [tensor for tensor in tensors(args) if _is_large(tensor)]
        outputs = [tensor for tensor in tensors([result]) if _is_plain(tensor)]
        may_pick = name in _PICKING and inputs and inputs[0] is args[0] and outputs
        if may_pick and outputs[0].numel() < args[0].numel() and _takes_rows(name, args):
            self._note_pick(name, args, outputs[0], path)
            inputs = []
        if (
            getattr(operator, "is_view", False)
            or name.endswith("_")
            or name in ("detach", "_unsafe_view")
        ):
            leaves = inputs if name in ("t", "transpose") else []
            self._note_dense(leaves)
            return
        self._note_dense(inputs)
        rows = {len(tensor) for tensor in outputs if tensor.dim()}
        source = _Fresh(path if name in _SHUFFLING else [], 0)
        for tensor in inputs:
            fresh = self._fresh.get(_address(tensor))
            if fresh and len(tensor) not in rows:
                fresh.is_used_whole = True
                if fresh.pick:
                    fresh.pick.is_used_whole = True
            elif fresh and fresh.path:
                source = fresh
            elif not (fresh or source.path) and len(tensor) in rows and _is_whole(tensor):
                source = _Fresh(path, 0)
        for tensor in filter(_is_large, outputs):
            self._fresh[_address(tensor)] = _Fresh(source.path, source.bytes + size)

    def _note_dense(self, inputs: list[torch.Tensor]) -> None:
        for tensor in inputs if torch.is_grad_enabled() else []:
            if tensor.requires_grad and tensor.is_leaf and [*tensor.shape] not in self.dense_shapes:
                self.dense_shapes.append([*tensor.shape])

    def _note_pick(
        self, name: str, args: tuple[Any, ...], result: torch.Tensor, path: list[Frame]
    ) -> None:
        source = args[0]
        fresh = self._fresh.get(_address(source)) if self._step else None
        origin = _up_to_the_parting(fresh.path, path) if fresh else []
        key = tuple(source.shape), source.requires_grad, fresh and tuple(origin)
        if key not in self.found:
            if len(self.found) >= _MOST_PICKS:
                return
            made = Made(origin, [*source.shape])
            self.found[key] = Pick(name, made, source.requires_grad, is_fresh=fresh is not None)
        pick = self.found[key]
        pick.count += 1
        pick.elements += result.numel()
        step, rows = self._last_seen.get(id(pick), (-1, ""))
        if step != self._step:
            chosen = str([_first_values(arg) for arg in args[1:]])
            self._last_seen[id(pick)] = self._step, chosen
            pick.steps += 1
            pick.varies |= bool(rows) and chosen != rows
        if fresh and fresh.pick is None:
            fresh.pick = pick
            pick.source_bytes += fresh.bytes
            pick.is_used_whole |= fresh.is_used_whole


def _up_to_the_parting(made_at: list[Frame], picked_at: list[Frame]) -> list[Frame]:
    """The line that made the tensor, in the innermost function that also picks from it."""
    pairs = enumerate(zip(made_at, picked_at, strict=False))
    return made_at[: next((at + 1 for at, (one, other) in pairs if one != other), len(picked_at))]


def _takes_rows(name: str, args: tuple[Any, ...]) -> bool:
    if name == "index":
        return args[1][0] is not None
    along = {"index_select": 1, "slice": 1, "select": 1, "gather": 1, "narrow": 1, "unbind": 1}
    at = along.get(name, 2 if name.startswith("split") else len(args))
    dimension = args[at] if at < len(args) else 0
    return bool(args[0].shape[dimension] >= args[0].shape[0])


def _first_values(arg: Any) -> Any:
    indices = [tensor.flatten()[:64].tolist() for tensor in tensors([arg]) if _is_plain(tensor)]
    return indices or arg


def _is_plain(tensor: torch.Tensor) -> bool:
    is_dense = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_meta)
    return is_dense and type(tensor) in (torch.Tensor, torch.nn.Parameter)


def _is_large(tensor: torch.Tensor) -> bool:
    return _is_plain(tensor) and tensor.dim() > 0 and max(tensor.shape) >= _LEAST_ROWS


def _is_whole(tensor: torch.Tensor) -> bool:
    """Most of its storage, and so no batch of a larger one."""
    return 2 * tensor.numel() * tensor.element_size() >= tensor.untyped_storage().nbytes()


def _address(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())

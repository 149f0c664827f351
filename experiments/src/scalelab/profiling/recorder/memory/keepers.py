"""Finds the line that hands a value to a holder that no census sees, such as native code's.

It reads reference counts, and keeps no reference itself.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ..sampling.values import array_shape, attributes, length, variables
from .weight import Scale

Path = tuple[int, ...]

_MOST_NAMES, _OBJECTS_WEIGHED, _LEAST_BYTES = 200, 50, 1000


@dataclass
class _Binding:
    identity: int
    type: str
    bytes: int = 0
    references: int = 0
    names: int = 0
    """How many of its frame's variables are this value."""
    taken_by: list[Path] = field(default_factory=list)
    """The statements that added a reference which is still there."""


class Keepers:
    """`kept` has the bytes that were still referred to when their variable let go of them."""

    def __init__(self) -> None:
        self.kept: Counter[tuple[str, Path]] = Counter()
        self.latest: dict[tuple[str, Path], int] = {}
        """The id of the last of each of those values."""
        self.takers: dict[str, Counter[Path]] = defaultdict(Counter)
        """The same statements by the type of the value, which may gain its weight only later."""
        self._frames: dict[int, tuple[Path, dict[str, _Binding]]] = {}

    def after_statement(
        self, frame: FrameType, following: Path, is_leaving: bool, returned: object
    ) -> None:
        ran, before = self._frames.pop(id(frame), ((), {}))
        values = [(n, v) for n, v in variables(frame).items() if n == "self" or _has_contents(v)]
        del values[:-_MOST_NAMES]
        names, now = Counter(id(value) for _, value in values), {}
        for name, value in values:
            binding, references = before.get(name), sys.getrefcount(value)
            if binding is None or binding.identity != id(value):
                binding = _Binding(id(value), type(value).__name__)
            elif binding.names == names[id(value)]:
                more = references - binding.references
                if more > 0:
                    binding.taken_by += [ran] * more
                    binding.bytes = Scale(_OBJECTS_WEIGHED).weigh([value])
                del binding.taken_by[max(0, len(binding.taken_by) + min(0, more)) :]
            binding.references, binding.names, now[name] = references, names[id(value)], binding
        if is_leaving:
            _release_returned(before.values(), returned, ran)
        for name, binding in before.items():
            is_let_go = is_leaving or now.get(name) is not binding
            for path in binding.taken_by[-1:] if is_let_go else ():
                self.takers[binding.type][path] += 1
                if binding.bytes >= _LEAST_BYTES:
                    self.kept[name, path] += binding.bytes
                    self.latest[name, path] = binding.identity
        if not is_leaving:
            self._frames[id(frame)] = following, now


def _release_returned(bindings: Iterable[_Binding], returned: object, ran: Path) -> None:
    """What a function hands back is the caller's to keep or not."""
    scale = Scale(_OBJECTS_WEIGHED)
    scale.weigh([returned])
    for binding in bindings:
        if scale.has_weighed(binding.identity):
            earlier = [path for path in binding.taken_by if path != ran]
            binding.taken_by = earlier if ran in binding.taken_by else earlier[:-1]


def _has_contents(value: Any) -> bool:
    return bool(length(value) or array_shape(value) or attributes(value))

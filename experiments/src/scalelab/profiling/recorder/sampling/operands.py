"""Notes the sizes of the collections that a function can see, at a few moments of its life."""

import math
from collections.abc import Iterable
from types import FrameType

from ..recording import Operand
from .values import file_size, named_values, shape_of

_MOST_FUNCTIONS, _MOST_NAMES = 400, 80


class Operands:
    def __init__(self) -> None:
        self.by_function: dict[str, dict[str, Operand]] = {}
        self._latest: dict[tuple[str, str], tuple[object, list[int]]] = {}

    def note(self, frame: FrameType) -> None:
        code = frame.f_code
        function = f"{code.co_filename}:{code.co_firstlineno}"
        self.note_values(function, named_values(frame), code.co_varnames[: code.co_argcount])

    def note_values(
        self, function: str, values: Iterable[tuple[str, object]], arguments: tuple[str, ...] = ()
    ) -> None:
        if function not in self.by_function and len(self.by_function) >= _MOST_FUNCTIONS:
            return
        operands = self.by_function.setdefault(function, {})
        for name, value in values:
            size = file_size(value)
            shape = [size] if size is not None else shape_of(value)
            is_full = name not in operands and len(operands) >= _MOST_NAMES
            if (shape is None and name not in arguments) or is_full:
                continue
            kind, shape = "file" if size is not None else type(value).__name__, shape or []
            identity = str(value) if size is not None or type(value) in (int, float) else id(value)
            operand = operands.setdefault(name, Operand(kind, shape))
            was, earlier = self._latest.get((function, name), (identity, shape))
            self._latest[function, name] = identity, shape
            operand.varies |= was != identity
            operand.rises += math.prod(shape) > math.prod(earlier)
            operand.falls += math.prod(shape) < math.prod(earlier)
            if math.prod(shape) >= math.prod(operand.shape):
                operand.type, operand.shape = kind, shape

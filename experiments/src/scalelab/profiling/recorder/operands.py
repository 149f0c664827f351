"""Notes the sizes of the collections that a line refers to, without running any user code."""

import inspect
from collections import deque
from types import FrameType
from typing import Any

from .sites import Site
from .syntax import syntax_by_line

_CONTAINERS = (list, tuple, dict, set, frozenset, deque, str, bytes, bytearray)
_ARRAY_LIBRARIES = {"datasets", "numpy", "pandas", "polars", "pyarrow", "scipy", "torch"}


def note_operands(site: Site, frame: FrameType) -> None:
    """Keep each operand's type and latest shape, and how often that grew or shrank."""
    assert site.scope is not None
    names = syntax_by_line(site.scope.file)[site.line].names
    if not names:
        return
    variables = frame.f_locals
    for name in names:
        first, *attributes = name.split(".")
        value = variables[first] if first in variables else frame.f_globals.get(first)
        for attribute in attributes:
            value = inspect.getattr_static(value, attribute, None)
        if shape := _shape(value):
            operands = site.details.setdefault("operands", {})
            operand = operands.setdefault(name, {"shape": shape, "rises": 0, "falls": 0})
            operand["rises"] += shape > operand["shape"]
            operand["falls"] += shape < operand["shape"]
            operand.update(type=type(value).__name__, shape=shape)


def _shape(value: Any) -> list[int] | None:
    for container in _CONTAINERS:
        if issubclass(type(value), container):
            length = container.__len__(value)
            last_item = _array_shape(value[-1]) if type(value) is list and value else None
            return [length, *(last_item or [])]
    return _array_shape(value)


def _array_shape(value: Any) -> list[int] | None:
    if str(type(value).__module__).partition(".")[0] not in _ARRAY_LIBRARIES:
        return None
    try:
        return [int(length) for length in value.shape] if hasattr(type(value), "shape") else None
    except (RuntimeError, TypeError):  # nested and lazy tensors have no shape to give
        return None

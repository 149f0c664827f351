"""How to weigh objects of one type, and what they refer to, without running any of their code."""

import functools
import gc
import io
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from itertools import chain, islice
from operator import attrgetter, methodcaller
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    TracebackType,
    WrapperDescriptorType,
)
from typing import Any

from ..recording import ITEMS, KEYS, OTHERS, Mark

Edges = Iterator[tuple[str, list[Any]]]

SCALARS = {int, float, bool, complex, type(None), str, bytes}
# These hold nothing that a running program adds to.
INERT = {CodeType, GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType}
INERT |= {WrapperDescriptorType, type(None), bool}
CONTAINERS = (list, tuple, dict, set, frozenset, deque, bytearray, str, bytes)
LRU_CACHE = type(functools.lru_cache(len))

_CALLABLES = (FunctionType, MethodType, BuiltinFunctionType, functools.partial)
_MOST_NAMED_KEYS, _LOOKED_AT, _COLLECTOR_HEADER = 32, 100, 16
_IS_TRACKED, IS_HEAP_TYPE = 1 << 14, 1 << 9
namespace: Callable[[type], Any] = vars(type)["__dict__"].__get__
_ancestors: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__


class Kind:
    def __init__(self, kind: type) -> None:
        bases, self.name = _ancestors(kind), vars(type)["__name__"].__get__(kind)
        names = {base.__name__ for base in bases}
        module = namespace(kind).get("__module__") or getattr(kind, "__module__", "")
        self.library = str(module).partition(".")[0]
        self.is_tensor = not names.isdisjoint({"TensorBase", "_TensorBase"})
        self.is_array = "ndarray" in names and hasattr(kind, "flat")
        self.container: Any = next((base for base in bases if base in CONTAINERS), None)
        self.mark = _mark(bases)
        self._is_function, self.is_class = kind is FunctionType, type in bases
        # No module leads to a class that a function has made.
        self._is_local = "<locals>" in vars(type)["__qualname__"].__get__(kind)
        self.is_module = ModuleType in bases
        self._size = _native_size(self, kind) or _builtin(bases, "__sizeof__", MethodDescriptorType)
        self._header = _COLLECTOR_HEADER * bool(kind.__flags__ & _IS_TRACKED)
        described = _builtin(bases, "__dict__", (GetSetDescriptorType, MemberDescriptorType))
        self._attributes = None if self.is_class or not described else described.__get__
        self._slots = {
            name: slot.__get__
            for base in (() if self._is_function or self.is_class else bases)
            for name, slot in namespace(base).items()
            if type(slot) is MemberDescriptorType and name not in ("__dict__", "__weakref__")
        }
        # Of a class that is written in Python, the attributes and slots are all that there is.
        is_native = any(
            type(namespace(b).get("__new__")) is BuiltinFunctionType for b in bases[:-1]
        )
        is_native |= not kind.__flags__ & IS_HEAP_TYPE or not (self._attributes or self._slots)
        self._has_others = bool(self._header) and is_native and kind is not dict

    def size(self, objects: list[Any]) -> int:
        return sum(map(self._size, objects)) + self._header * len(objects)

    def length(self, objects: list[Any]) -> int:
        return sum(map(self.container.__len__, objects)) if self.container else 0

    def edges(self, objects: list[Any]) -> Edges:
        """What they refer to, by label. A table of attributes has the label ""."""
        if self.is_class:
            for each in objects:
                yield from attribute_edges([dict(namespace(each))])
                yield ".__mro__", [*_ancestors(each)[1:]]
            return
        if self._is_function:
            yield from _function_edges(objects)
            return
        if self.container is dict:
            yield from _entry_edges(objects)
        if self._attributes:
            tables = [table for table in map(self._attributes, objects) if type(table) is dict]
            yield "", tables
            yield from attribute_edges(tables)
        for name, read in self._slots.items():
            yield f".{name}", _values(read, objects)
        if self._is_local:
            yield ".__class__", [type(objects[0])]
        if type(objects[0]) is ContextVar:
            yield ".get()", [each.get(None) for each in objects]
        if self.is_array:
            yield ".base", [*map(attrgetter("base"), objects)]
            yield (
                ITEMS,
                [item for a in objects if a.dtype.kind == "O" for item in a.ravel().tolist()],
            )
        if self._has_others:
            yield ITEMS if self.container else OTHERS, gc.get_referents(*objects)


def limit_of(value: Any) -> int | None:
    """The most items that it will take."""
    if issubclass(type(value), deque):
        return deque.maxlen.__get__(value)  # type: ignore[no-any-return]
    return value.cache_info().maxsize if type(value) is LRU_CACHE else None


def written_to(stream: Any) -> int:
    """The characters of a `StringIO` up to its position. It will not tell its size."""
    with suppress(ValueError):  # it is closed
        return io.StringIO.tell(stream)
    return 0


def attribute_edges(tables: list[dict[Any, Any]]) -> Edges:
    if len(tables) == 1:
        yield from ((f".{name}", [v]) for name, v in [*tables[0].items()] if may_grow(v))
        return
    for name in {name: None for table in islice(tables, _LOOKED_AT) for name in table}:
        yield f".{name}", [*map(methodcaller("get", name), tables)]
    if len(tables) > _LOOKED_AT:
        yield OTHERS, [*chain.from_iterable(map(dict.values, tables))]


def may_grow(value: Any) -> bool:
    """Most of what a library's modules and classes hold cannot, and is not worth a path."""
    if (kind := type(value)) is FunctionType:
        return bool(
            value.__closure__ or value.__defaults__ or value.__kwdefaults__ or value.__dict__
        )
    if kind in SCALARS:
        return sys.getsizeof(value) > 1000
    if kind is property:
        return may_grow(value.fget) or may_grow(value.fset)
    if kind is staticmethod or kind is classmethod:
        return may_grow(value.__func__)
    if kind is BuiltinFunctionType:  # such as a list's own `append`
        return not issubclass(type(value.__self__), (ModuleType, type, type(None)))
    return kind not in INERT


def _entry_edges(tables: list[Any]) -> Edges:
    keys = [*chain.from_iterable(map(dict.keys, tables))]
    if len(tables) == 1 and len(keys) <= _MOST_NAMED_KEYS and {*map(type, keys)} == {str}:
        entries = [*dict.items(tables[0])]
        yield from ((f"[{key[:40]!r}]", [value]) for key, value in entries if may_grow(value))
    elif keys:
        yield ITEMS, [*chain.from_iterable(map(dict.values, tables))]
        yield KEYS, keys


def _function_edges(functions: list[Any]) -> Edges:
    captured: dict[str, list[Any]] = {}
    for each in functions:
        for name, cell in zip(each.__code__.co_freevars, each.__closure__ or (), strict=False):
            with suppress(ValueError):  # it is empty
                captured.setdefault(f".{name}", []).append(cell.cell_contents)
        for value in filter(
            may_grow, (*(each.__defaults__ or ()), *(each.__kwdefaults__ or {}).values())
        ):
            captured.setdefault(".__defaults__", []).append(value)
    yield from captured.items()
    if tables := [each.__dict__ for each in functions if each.__dict__]:
        yield "", tables
        yield from attribute_edges(tables)


def _values(read: Callable[[Any], Any], objects: list[Any]) -> list[Any]:
    with suppress(AttributeError):
        return [*map(read, objects)]
    values = []
    for each in objects:
        with suppress(AttributeError):
            values.append(read(each))
    return values


def _builtin(bases: tuple[type, ...], name: str, kinds: Any) -> Any:
    """The nearest that is written in C. One in Python might be slow, or change something."""
    found = (namespace(base).get(name) for base in bases)
    return next((each for each in found if isinstance(each, kinds)), None)


def _mark(bases: tuple[type, ...]) -> Mark | None:
    if threading.Thread in bases:
        return "threads"
    if TracebackType in bases:
        return "tracebacks"
    return "callables" if bases[0] in _CALLABLES else None


def _native_size(described: Kind, kind: type) -> Callable[[Any], int] | None:
    """Of buffers that their type leaves out of its size."""
    if issubclass(kind, io.StringIO):
        return written_to
    if described.library == "pyarrow" and hasattr(kind, "get_total_buffer_size"):
        return methodcaller("get_total_buffer_size")
    if described.name == "ImagingCore":
        return lambda image: int(image.size[0] * image.size[1] * (1 if image.bands == 1 else 4))
    if described.library.startswith("jaxlib") and hasattr(kind, "nbytes"):
        return attrgetter("nbytes")
    return None

"""Digests of live values: parameters, a node's function with all it is bound to, and globals."""

import hashlib
import logging
import os
import pickle
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

from scalelab.datasets.reuse.reach import Reach, is_followed


class UnknowableError(Exception):
    """Something that decides a node's result cannot be compared. The message says what."""


def fingerprint(value: object, reach: Reach, data_dir: Path) -> str:
    """Equal only for equal values. Any code in the value is added to `reach`."""
    sink = _Sink()
    try:
        _Describer(sink, reach, data_dir).dump(value)
    except Exception as error:
        raise UnknowableError(f"a {type(value).__name__} that cannot be compared") from error
    return sink.sha256.hexdigest()


class _Sink:
    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.sha256.update(data)


class _Describer(pickle.Pickler):
    """Pickle walks any object. This spells out what it would only name, or leave to chance."""

    def __init__(self, sink: _Sink, reach: Reach, data_dir: Path) -> None:
        super().__init__(sink, protocol=4)
        self.fast = True  # No memo: whether two equal values are one object must not count.
        self._reach, self._data_dir = reach, data_dir
        self._described: dict[int, object] = {}

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str | PurePath):
            self._reach.add_named(text := str(value))
            # Each trial of a sweep has a data folder of its own.
            parts = text.split(str(self._data_dir))
            return (type(value).__name__, parts) if len(parts) > 1 else None
        if isinstance(value, set | frozenset):
            return sorted(fingerprint(member, self._reach, self._data_dir) for member in value)
        if isinstance(value, ModuleType):
            self._reach.add_chain(tuple(value.__name__.split(".")))
            return value.__name__
        if isinstance(value, logging.Logger) or value is os.environ:
            return type(value).__name__
        if isinstance(value, type | FunctionType):
            name = f"{value.__module__}.{value.__qualname__}"
            if id(value) in self._described:
                return name
            self._described[id(value)] = value
            return name, self._class(value) if isinstance(value, type) else self._function(value)
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            return type(value), value.__wrapped__
        return None

    def _class(self, value: type) -> object:
        if not is_followed(value.__module__):
            return None
        self._reach.add_chain((*value.__module__.split("."), value.__qualname__.split(".")[0]))
        members = ((name, each) for name, each in vars(value).items() if name[-1] != "_")
        is_local = "<locals>" in value.__qualname__
        kinds = (dict, list, set, int, float, str, *([FunctionType] if is_local else []))
        return value.__bases__, {name: each for name, each in members if isinstance(each, kinds)}

    def _function(self, value: FunctionType) -> object:
        self._reach.add_function(value)
        is_made_to_order = "<locals>" in value.__code__.co_qualname
        if not is_made_to_order and not is_followed(value.__globals__.get("__name__", "")):
            return None
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        # The bytecode tells apart two lambdas on one line.
        constants = [each for each in value.__code__.co_consts if not hasattr(each, "co_code")]
        own = (value.__code__.co_code, value.__code__.co_names, constants)
        bound = (cells, value.__defaults__, value.__kwdefaults__, vars(value))
        return bound, own if value.__name__ == "<lambda>" else None

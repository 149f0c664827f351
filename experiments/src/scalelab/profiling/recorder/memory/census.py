"""A count of everything that can grow: containers, instances, and the user's variables.

It keeps no reference to any of them, and its long loops run in C.
"""

import gc
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, filterfalse, islice
from types import FrameType, ModuleType, WrapperDescriptorType
from typing import Any, NamedTuple

from ..ownership import UserFiles
from ..sampling.values import array_shape, attributes, is_tensor, length, variables
from .weight import Scale

CONTAINERS = (list, dict, set, deque)
_LEAST_LENGTH, _CHUNK = 6, 20_000
_MOST_NAMES, _NAME_DEPTH = 20_000, 5
_MOST_VARIABLES, _OBJECTS_A_VARIABLE, _OBJECTS_IN_ALL = 400, 3_000, 40_000


@dataclass(frozen=True)
class Variable:
    """A name in one of the user's frames or modules, and the attributes that follow it."""

    scope: tuple[str, int]
    name: str


class Weight(NamedTuple):
    bytes: int
    nodes: int = 0
    """Of autograd graphs."""
    oldest_node: int = 0
    length: int | None = None
    has_views: bool = False
    identity: int = 0


@dataclass
class Census:
    step: int
    lengths: dict[int, int] = field(default_factory=dict)
    """By the id of a container."""
    instances: Counter[type] = field(default_factory=Counter)
    weights: dict[Variable, Weight] = field(default_factory=dict)


def take_census(step: int, roots: dict[Variable, Any]) -> tuple[Census, dict[int, Any]]:
    """Also returns the containers themselves, by id."""
    objects = gc.get_objects()
    census = Census(step, instances=Counter(map(type, objects)))
    exact = {*CONTAINERS}
    derived = {*filter(_is_container, census.instances)} - exact
    found = [*compress(objects, map(exact.__contains__, map(type, objects)))]
    # Before 3.14, the collector does not track a dict of strings, numbers and arrays.
    for start in range(0, len(objects), _CHUNK):
        parts = gc.get_referents(*objects[start : start + _CHUNK])
        found += filterfalse(
            gc.is_tracked, compress(parts, map({dict}.__contains__, map(type, parts)))
        )
    found += [value for value in roots.values() if type(value) is dict]
    long = [*compress(found, map(_LEAST_LENGTH.__le__, map(len, found)))]
    census.lengths = dict(zip(map(id, long), map(len, long), strict=True))
    for container in compress(objects, map(derived.__contains__, map(type, objects))):
        if (count := items_in(container)) >= _LEAST_LENGTH:
            census.lengths[id(container)] = count
            long.append(container)
    left = _OBJECTS_IN_ALL
    for variable, value in islice(sorted(roots.items(), key=_plainest_first), _MOST_VARIABLES):
        scale = Scale(min(left, _OBJECTS_A_VARIABLE))
        scale.weigh([value])
        left -= scale.budget if scale.is_full else 0
        if not scale.is_full:
            census.weights[variable] = Weight(
                scale.bytes,
                scale.nodes,
                scale.oldest_node,
                length(value),
                scale.has_views,
                id(value),
            )
        elif type(value) is tuple or array_shape(value):
            census.weights[variable] = Weight(8 * (length(value) or (array_shape(value) or [0])[0]))
    return census, dict(zip(map(id, long), long, strict=True))


def _is_container(kind: type) -> bool:
    """Also one of an extension module, such as an XML element."""
    is_native = type(vars(kind).get("__len__")) is WrapperDescriptorType
    return issubclass(kind, CONTAINERS) or (is_native and kind.__module__ != "builtins")


def items_in(container: Any) -> int:
    """An extension's own `len` could run any code."""
    count = length(container)
    return len(gc.get_referents(container)) if count is None else count


def _plainest_first(item: tuple[Variable, Any]) -> tuple[bool, int]:
    return not is_tensor(item[1]), item[0].name.count(".")


def scope_of(frame: FrameType) -> tuple[str, int]:
    code = frame.f_code
    return code.co_filename, 0 if code.co_name == "<module>" else code.co_firstlineno


def user_scopes(
    frame: FrameType | None, modules: list[ModuleType], user_files: UserFiles
) -> dict[tuple[str, int], dict[str, Any]]:
    scopes = {(str(vars(module)["__file__"]), 0): {**vars(module)} for module in modules}
    while frame:
        if user_files[frame.f_code.co_filename]:
            scopes[scope_of(frame)] = variables(frame)
        frame = frame.f_back
    return scopes


def user_variables(scopes: dict[tuple[str, int], dict[str, Any]]) -> dict[Variable, Any]:
    """Two attributes deep, and the attributes of the user's own classes."""
    found: dict[Variable, Any] = {}
    for scope, names in scopes.items():
        queue = [(name, value) for name, value in names.items() if not name.startswith("__")]
        for name, value in queue:
            is_own_class = issubclass(type(value), type) and value.__module__ == names.get(
                "__name__"
            )
            if not issubclass(type(value), type | ModuleType | int | float) and value is not None:
                found[Variable(scope, name)] = value
            if name.count(".") < 2 and array_shape(value) is None:
                own = vars(value) if is_own_class else attributes(value)
                queue += [
                    (f"{name}.{key}", part) for key, part in own.items() if str(key)[0] != "_"
                ]
    return found


def names_of(wanted: set[int], roots: dict[Variable, Any]) -> dict[int, str]:
    """The shortest way to each wanted object from one of the user's variables."""
    names: dict[int, str] = {}
    queue = sorted(
        ((v.name, value, 0) for v, value in roots.items()), key=lambda q: q[0].count(".")
    )
    for name, value, depth in queue:
        if id(value) not in names and len(names) < _MOST_NAMES:
            names[id(value)] = name
            if depth < _NAME_DEPTH:
                queue += [(name + step, part, depth + 1) for step, part in _steps_from(value)]
    return {key: names[key] for key in wanted if key in names}


def _steps_from(value: Any) -> Iterator[tuple[str, Any]]:
    if issubclass(type(value), dict):
        keyed = islice(dict.items(value), 50)
        yield from ((f"[{key!r}]" if type(key) in (str, int) else "[...]", v) for key, v in keyed)
    elif type(value) in (list, tuple):
        yield from ((f"[{at}]", part) for at, part in enumerate(value[:20]))
    for key, part in attributes(value).items():
        if key == "_modules" and isinstance(part, dict):
            yield from (
                (f"[{n}]" if n.isdigit() else f".{n}", module) for n, module in part.items()
            )
        else:
            yield f".{key}", part

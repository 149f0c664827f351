"""Compares two censuses, and says what grew and by how many bytes."""

import functools
import gc
import sys
import threading
from array import array
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import compress, islice, tee
from types import FrameType
from typing import Any

from ..ownership import UserFiles
from ..recording import Holder
from ..sampling.values import array_shape, attributes, is_tensor, length, variables
from .census import CONTAINERS, Census, Variable, items_in, names_of, scope_of
from .weight import HEAP_TYPE, NODE_BYTES, Scale

_MOST_WEIGHED, _MOST_KEPT, _ITEMS_WEIGHED, _OBJECTS_WEIGHED = 40, 8, 24, 20_000
_MEMBERS_READ = 200
_ONLY_OURS = sys.getrefcount([[]][0]) + 1
_CACHE, _TEE = type(functools.lru_cache()(id)), type(tee(range(0))[0])

Gauge = Callable[[FrameType], object]
"""Gives something that changes when a holder is fed, or None where it is out of sight."""


@dataclass
class Suspect:
    holder: Holder
    gauge: Gauge
    identity: int | None = None
    """The id of a container."""


def growing_containers(
    before: Census,
    now: Census,
    containers: dict[int, Any],
    roots: dict[Variable, Any],
    own: set[int],
) -> list[Suspect]:
    """`own` are the ids of the recorder's containers."""
    steps = now.step - before.step
    growth = {
        key: n - before.lengths.get(key, n) for key, n in now.lengths.items() if key not in own
    }
    grown = sorted((key for key in growth if growth[key] > 0), key=lambda key: -growth[key])
    found = []
    for key in grown[:_MOST_WEIGHED]:
        container, count = containers[key], min(growth[key], _ITEMS_WEIGHED)
        scale, (older, newer) = Scale(_OBJECTS_WEIGHED), _last_items(container, count)
        scale.skip(container)
        scale.weigh(older)
        scale.budget *= 2
        scale.has_views = scale.has_callables = scale.has_native = scale.has_tracebacks = False
        each = scale.weigh(newer) / count
        kind: Any = "threads" if container is vars(threading)["_active"] else "container"
        holder = Holder(kind, "", type(container).__name__, now.step, growth[key] / steps, 0.0)
        holder.bytes_per_step = each * holder.items_per_step
        holder.holds_views, holder.holds_graphs = scale.has_views, scale.nodes > 0
        holder.holds_callables = any(map(callable, newer))
        holder.reaches_callbacks, holder.holds_native = scale.has_callables, scale.has_native
        holder.holds_tracebacks = scale.has_tracebacks
        holder.lengths = [(before.step, before.lengths[key]), (now.step, now.lengths[key])]
        holder.limit = container.maxlen if isinstance(container, deque) else None
        found.append((holder, container))
    found.sort(key=lambda pair: -pair[0].bytes_per_step)
    _name(found, roots)
    return [Suspect(holder, _length_gauge(each), id(each)) for holder, each in found]


def growing_variables(before: Census, now: Census, roots: dict[Variable, Any]) -> list[Suspect]:
    """Those that are bound anew, or that grow deep inside."""
    steps, suspects = now.step - before.step, []
    for variable, weight in now.weights.items():
        earlier, value = before.weights.get(variable, weight), roots[variable]
        added, nodes = weight.bytes - earlier.bytes, weight.nodes - earlier.nodes
        if weight.oldest_node > earlier.oldest_node:  # a graph that is built anew keeps nothing
            added, nodes = added - NODE_BYTES * nodes, 0
        if added > 0:
            is_graph = nodes > 0 and weight.length == earlier.length and _is_tensors(value)
            kind: Any = "graph" if is_graph else "variable"
            type_name = "itertools.tee" if type(value) is _TEE else type(value).__name__
            holder = Holder(kind, variable.name, type_name, now.step, nodes / steps, added / steps)
            holder.holds_views = weight.has_views
            holder.is_chain = callable(value) and weight.identity != earlier.identity
            gauge = _variable_gauge(variable, _tensors_state if is_graph else _state)
            suspects.append((earlier.nodes + nodes, Suspect(holder, gauge)))
    # Of graphs that grow together, the smallest is the one that the others are computed from.
    suspects.sort(
        key=lambda pair: (pair[1].holder.kind != "graph", pair[0], -pair[1].holder.bytes_per_step)
    )
    return [suspect for _, suspect in suspects][: 2 * _MOST_KEPT]


def growing_instances(before: Census, now: Census, user_files: UserFiles) -> list[Suspect]:
    """Of the user's classes, whatever holds them, and of any class that forms a chain."""
    steps, suspects = now.step - before.step, []
    grown = dict((now.instances - before.instances).most_common(_MOST_WEIGHED))
    classes = {kind: list[Any]() for kind in grown if kind.__flags__ & HEAP_TYPE}
    objects = gc.get_objects() if classes else []
    for instance in compress(objects, map(classes.__contains__, map(type, objects))):
        classes[type(instance)].append(instance)
    for kind, instances in classes.items():
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        count = min(grown[kind], _ITEMS_WEIGHED, len(instances) // 2)
        newest = instances[len(instances) - count :]
        is_chain = bool(newest) and all(map(_refers_to_its_kind, newest))
        if (file and user_files[file]) or is_chain or not gc.isenabled():
            scale = Scale(_OBJECTS_WEIGHED, stops_at=kind)  # a link is weighed without the rest
            scale.weigh(instances[: max(1, count)])
            each, items = scale.weigh(newest) / max(1, count), grown[kind] / steps
            name: Any = "instances" if gc.isenabled() else "garbage"
            holder = Holder(name, kind.__name__, kind.__name__, now.step, items, each * items)
            holder.is_chain = is_chain
            suspects.append(Suspect(holder, _instance_gauge(kind)))
        if len(suspects) == 3:
            break
    return suspects


def _refers_to_its_kind(instance: Any) -> bool:
    parts = (member for part in attributes(instance).values() for member in _members(part))
    return any(type(part) is type(instance) and part is not instance for part in parts)


def in_level_containers(identity: int, lengths: dict[int, int], roots: dict[Variable, Any]) -> bool:
    """Whether one of the user's holds that object, and is no longer than `lengths` says it was."""
    containers = {id(each): each for each in roots.values() if id(each) in lengths}
    for key, container in containers.items():
        if items_in(container) <= lengths[key]:
            scale = Scale(_OBJECTS_WEIGHED // 10)
            scale.weigh(_last_items(container, scale.budget // 10)[1])
            if scale.has_weighed(identity):
                return True
    return False


def _is_tensors(value: Any) -> bool:
    """One, or several together, as the state of an LSTM or an average of weights is."""
    return all(map(is_tensor, _members(value)))


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*islice(dict.values(value), _MEMBERS_READ)]
    return [*value[:_MEMBERS_READ]] if type(value) in (list, tuple) else [value]


def _last_items(container: Any, count: int) -> tuple[list[Any], list[Any]]:
    """Some older items, whose weight stands for what all share, and the newest."""
    if isinstance(container, dict):
        pairs = [*islice(reversed(dict.items(container)), 2 * count)]
        return [p for pair in pairs[count:] for p in pair], [
            p for pair in pairs[:count] for p in pair
        ]
    container = container if isinstance(container, CONTAINERS) else gc.get_referents(container)
    base: Any = next(base for base in (list, deque, set) if isinstance(container, base))
    items = [
        *islice(
            base.__iter__(container) if base is set else base.__reversed__(container), 2 * count
        )
    ]
    return items[count:], items[:count]


def _name(found: list[tuple[Holder, Any]], roots: dict[Variable, Any]) -> None:
    names = names_of({id(container) for _, container in found}, roots)
    unnamed = {id(c): holder for holder, c in found[:_MOST_KEPT] if id(c) not in names}
    for holder, container in found:
        holder.name = names.get(id(container), f"an unnamed {holder.type}")
    if not unnamed:
        return
    owners = gc.get_referrers(*(container for _, container in found if id(container) in unnamed))
    # Once an instance's `__dict__` has been asked for, it stands between the two.
    between = [owner for owner in owners if type(owner) is dict and "__name__" not in owner]
    for owner in [*owners, *(gc.get_referrers(*between) if between else ())]:
        own = owner if type(owner) is dict else attributes(owner)
        prefix = own.get("__name__", own.get("__module__"))  # of a module's or a class's dict
        prefix = prefix if type(owner) is dict else type(owner).__name__
        for key, value in own.items():
            if id(value) in unnamed and type(key) is str:
                unnamed[id(value)].name = f"{prefix}.{key}" if type(prefix) is str else key
        if type(owner) is _CACHE:
            for holder in (unnamed[id(p)] for p in gc.get_referents(owner) if id(p) in unnamed):
                function = owner.__wrapped__
                holder.kind, holder.name = "cache", getattr(function, "__qualname__", holder.name)
                holder.limit = owner.cache_info().maxsize
                with suppress(AttributeError):
                    holder.made_at = function.__code__.co_filename, function.__code__.co_firstlineno
        elif type(owner).__module__ == "itertools":
            for holder in (unnamed[id(p)] for p in gc.get_referents(owner) if id(p) in unnamed):
                holder.kind, holder.type = "cache", f"itertools.{type(owner).__name__}"
                holder.name = names_of({id(owner)}, roots).get(id(owner), holder.type)


def _length_gauge(container: Any) -> Gauge:
    held = [container]

    def gauge(frame: FrameType) -> int | None:
        if held and sys.getrefcount(held[0]) == _ONLY_OURS:  # the script has let go of it
            held.clear()
        return items_in(held[0]) if held else None

    return gauge


def _instance_gauge(kind: type) -> Gauge:
    return lambda frame: sys.getrefcount(kind)  # each instance refers to its class


def _variable_gauge(variable: Variable, state: Callable[[Any], object]) -> Gauge:
    first, *rest = variable.name.split(".")

    def gauge(frame: FrameType | None) -> object:
        while frame and scope_of(frame) != variable.scope:
            if variable.scope == (frame.f_globals.get("__file__"), 0):
                break
            frame = frame.f_back
        if frame is None:
            return None
        value: Any = (variables(frame) if variable.scope[1] else frame.f_globals).get(first)
        for name in rest:
            value = (vars(value) if isinstance(value, type) else attributes(value)).get(name)
        return state(value)

    return gauge


def _state(value: Any) -> object:
    inside = _members(value) if isinstance(value, dict) else []
    version = value._version if is_tensor(value) and not value.is_inference() else 0
    return id(value), version, _extent(value), array_shape(value), [*map(length, inside)]


def _tensors_state(value: Any) -> object:
    return [*map(_state, _members(value))]


def _extent(value: Any) -> int | None:
    """Not a buffer's size in memory, which rises only now and then, in ever larger chunks."""
    if type(value) in (BytesIO, StringIO):
        return None if value.closed else value.tell()
    return len(value) if type(value) is array else length(value)


def recorders_containers(probe: object) -> set[int]:
    """The ids of the containers that the recorder's own objects hold."""
    package, ids, queue = str(__package__).rpartition(".")[0], set(), [probe]
    for value in queue:
        is_ours = type(value).__module__.startswith(package)
        if id(value) not in ids and (
            is_ours or isinstance(value, list | dict | set | deque | tuple)
        ):
            ids.add(id(value))
            queue += [part for part in gc.get_referents(value) if not isinstance(part, type)]
    return ids

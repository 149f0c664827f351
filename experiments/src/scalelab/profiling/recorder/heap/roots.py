"""Where paths begin: modules, classes and frames.

An object belongs to the first root that reaches it. The user's come first, since those are the
names that they know, and then those that last longest, so that a path stays the same over time.
"""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType, ModuleType
from typing import Any, NamedTuple

from ..ownership import RECORDER, UserFiles
from ..sampling.values import variables
from .kinds import IS_HEAP_TYPE, namespace

OWN_PACKAGE = __name__.partition(".")[0]
FRAME_OF = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
# With more frames of one function than this, what matters is who keeps them: they are no roots.
_MOST_FRAMES = 8


class Root(NamedTuple):
    scope: str
    is_users: bool
    values: dict[str, Any]
    owner: object = None
    """The module, class or generator."""


def module_roots(user_files: UserFiles, of_users: bool) -> Iterator[Root]:
    """Each module, and the classes that it defines."""
    for name, module in [*sys.modules.items()]:
        if (root := _module_root(name, module, user_files)) and root.is_users == of_users:
            yield root
            for key, value in [*root.values.items()]:
                if issubclass(type(value), type) and _home_of(value) is module:
                    yield Root(f"{name}.{key}", of_users, {**namespace(value)}, value)


def root_named(scope: str, user_files: UserFiles) -> Root | None:
    if root := _module_root(scope, sys.modules.get(scope), user_files):
        return root
    module, _, name = scope.rpartition(".")
    root = _module_root(module, sys.modules.get(module), user_files)
    found = root and root.values.get(name)
    return Root(scope, False, {**namespace(found)}) if isinstance(found, type) else None


def is_root(value: Any) -> bool:
    """Of a module or a class. No other path may pass through one that is."""
    if issubclass(type(value), ModuleType):
        is_under_its_name = sys.modules.get(str(_values_of(value).get("__name__"))) is value
        return is_under_its_name or id(value) in map(id, [*sys.modules.values()])
    home, name = _home_of(value), vars(type)["__name__"].__get__(value)
    return not value.__flags__ & IS_HEAP_TYPE or bool(home and _values_of(home).get(name) is value)


def _module_root(name: str, module: object, user_files: UserFiles) -> Root | None:
    if not issubclass(type(module), ModuleType):
        return None
    file = str(_values_of(module).get("__file__"))
    return Root(name, "site-packages" not in file and user_files[file], _values_of(module), module)


def _values_of(module: object) -> dict[str, Any]:
    values: dict[str, Any] = object.__getattribute__(module, "__dict__")  # `vars` may wake it
    return values


def _home_of(kind: type) -> object:
    return sys.modules.get(str(namespace(kind).get("__module__")))


class Frames:
    """Those that are running in any thread, and those of suspended generators and coroutines."""

    def __init__(self, user_files: UserFiles, objects: Iterable[Any]) -> None:
        self._user_files = user_files
        self._by_code: dict[CodeType, dict[FrameType, object]] = defaultdict(dict)
        self._by_thread: dict[int, list[FrameType]] = {}
        running = sys._current_frames()
        for thread in sorted(running, key=lambda each: each != threading.main_thread().ident):
            # With this very frame, a cycle would keep the script's variables until a collection.
            stack = self._by_thread[thread] = _theirs(running.pop(thread))
            for frame in stack:
                self._by_code[frame.f_code][frame] = None
        for each in objects:
            if type(each) in FRAME_OF and (frame := getattr(each, FRAME_OF[type(each)])):
                self._by_code[frame.f_code][frame] = each

    def roots(self, only: str | None = None) -> Iterator[Root]:
        main = {*next(iter(self._by_thread.values()))}
        for code, frames in self._by_code.items():
            name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
            scope = f"{name}()"
            is_rooted = len(frames) <= _MOST_FRAMES or frames.keys() <= main  # a recursion
            if is_rooted and only in (None, scope):
                for frame, owner in frames.items():
                    yield Root(scope, self._user_files[code.co_filename], locals_of(frame), owner)

    def of_thread(self, thread: Any) -> list[FrameType]:
        """Those that are no roots."""
        stack = self._by_thread.get(vars(thread).get("_ident") or 0, [])
        return [frame for frame in stack if len(self._by_code.get(frame.f_code, ())) > _MOST_FRAMES]


def locals_of(frame: FrameType) -> dict[str, Any]:
    return {} if frame.f_code.co_name == "<module>" else variables(frame)


def _theirs(innermost: FrameType) -> list[FrameType]:
    return [f for f in outwards(innermost) if not f.f_code.co_filename.startswith(RECORDER)][::-1]


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back

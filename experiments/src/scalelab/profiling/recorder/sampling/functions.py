"""cProfile, kept from seeing the imports of libraries, collector pauses and the recorder."""

import cProfile
import marshal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..ownership import RECORDER


class FunctionProfile:
    """`hide` and `show` are no Python functions. cProfile sees the function that calls the first
    begin, and the one that calls the second end, and charges all between to that one call."""

    def __init__(self) -> None:
        self._profile: cProfile.Profile | None = None
        self.hide: Callable[[], object] = bool
        self.show: Callable[[], object] = bool

    @property
    def is_open(self) -> bool:
        return self._profile is not None

    def open(self, *, hidden: bool = False) -> None:
        self._profile = cProfile.Profile()
        self._profile.enable()
        if sys.version_info < (3, 12):
            self.hide, self.show = partial(sys.setprofile, None), partial(self._profile.enable)
        else:
            tool, register = sys.monitoring.PROFILER_ID, sys.monitoring.register_callback
            events = [1 << bit for bit in range(18)]
            known = [event for event in events if event in vars(sys.monitoring.events).values()]
            callbacks = [register(tool, event, None) for event in known]
            tools, nothing = [tool] * len(known), [None] * len(known)
            self.hide = partial(_Calls(register, tools, known, nothing).run)
            self.show = partial(_Calls(register, tools, known, callbacks).run)
        (self.hide if hidden else self.show)()

    def close(self, file: Path | None = None) -> None:
        profile, self._profile, self.hide, self.show = self._profile, None, bool, bool
        if profile:
            profile.disable()
        if profile and file:
            profile.create_stats()
            if stats := _without_recorder(profile.stats):  # pstats refuses an empty file
                file.write_bytes(marshal.dumps(stats))


class _Calls:
    """Calls a C function with each row of arguments. Its two uses begin and end in balance."""

    def __init__(self, function: Any, *columns: list[Any]) -> None:
        self._function, self._columns = function, columns

    def run(self) -> None:
        [*map(self._function, *self._columns)]


def _without_recorder(stats: dict[Any, Any]) -> dict[Any, Any]:
    """Its own functions go. Built-in ones that it called lose those calls, unless they are the
    script's work, as a backward pass is."""
    kept = {}
    for function, (primitive, calls, own, cumulative, callers) in stats.items():
        ours = [edge for caller, edge in callers.items() if caller[0].startswith(RECORDER)]
        if function[0] == "~" and "run_backward" not in function[2]:
            calls, primitive, own, cumulative = (
                total - sum(edge[at] for edge in ours)
                for at, total in enumerate((calls, primitive, own, cumulative))
            )
        if calls > 0 and not function[0].startswith(RECORDER):
            kept[function] = primitive, calls, max(own, 0.0), max(cumulative, 0.0), callers
    return {
        function: (*figures, {caller: edge for caller, edge in callers.items() if caller in kept})
        for function, (*figures, callers) in kept.items()
    }

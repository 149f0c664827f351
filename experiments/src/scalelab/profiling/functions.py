"""cProfile's view of a measurement, without the time spent importing libraries."""

import marshal
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from scalelab.profiling.measure.session import Measurement
from scalelab.profiling.recorder.protocol import PROFILE_FILE

Function = tuple[str, int, str]

_RECORDER = str(Path(__file__).with_name("recorder"))


class Timing(NamedTuple):
    calls: int
    tottime: float
    cumtime: float


class FunctionProfile:
    def __init__(self, stats: dict[Function, Any], user_files: Iterable[str], cwd: str) -> None:
        """`stats` is what a `.prof` file holds."""
        resolved = {file: str(Path(cwd, file).resolve()) for file in user_files}
        stats = {_renamed(function, resolved): entry for function, entry in stats.items()}
        self.callees: dict[Function, dict[Function, Timing]] = defaultdict(dict)
        for function, (*_, callers) in stats.items():
            for caller, (calls, _, own, cumulative) in callers.items():
                self.callees[_renamed(caller, resolved)][function] = Timing(calls, own, cumulative)
        user_paths = set(resolved.values())
        own_functions = {function for function in stats if function[0] in user_paths}
        self.timings = self._outside_imports(own_functions)
        self.timings |= {function: Timing(*stats[function][1:4]) for function in own_functions}
        importing = sum(entry[3] for key, entry in stats.items() if key[2] == "_load_and_notify")
        modules = [stats[function][3] for function in own_functions if function[2] == "<module>"]
        # The user's own modules run during imports too, but the largest is the script itself.
        self.import_seconds: float = max(0.0, importing - sum(sorted(modules)[:-1]))

    def _outside_imports(self, roots: set[Function]) -> dict[Function, Timing]:
        timings: dict[Function, Timing] = {}
        queue = sorted(roots)
        for caller in queue:
            for function, timing in self.callees[caller].items():
                if _is_importing(function) or function in roots:
                    continue
                if function not in timings:
                    queue.append(function)
                before = timings.get(function, Timing(0, 0, 0))
                timings[function] = Timing(
                    before.calls + timing.calls,
                    before.tottime + timing.tottime,
                    before.cumtime + timing.cumtime,
                )
        return timings


def load_profile(measurement: Measurement, main_files: Iterable[str], cwd: str) -> FunctionProfile:
    stats = marshal.loads((measurement.folder / PROFILE_FILE).read_bytes())
    return FunctionProfile(stats, [*measurement.outcome["user_files"], *main_files], cwd)


def _renamed(function: Function, files: dict[str, str]) -> Function:
    return files.get(function[0], function[0]), function[1], function[2]


def _is_importing(function: Function) -> bool:
    file, _, name = function
    return file.startswith(("<frozen importlib", _RECORDER)) or name == "<module>"


def short_name(function: Function) -> str:
    file, line, name = function
    if file != "~":
        return f"{name} ({Path(file).name}:{line})"
    if method := re.fullmatch(r"<method '(.+)' of '(?:.*\.)?(.+)' objects>", name):
        return f"{method[2]}.{method[1]}"
    return name.strip("<>").removeprefix("built-in method ").removeprefix("builtins.")


def side_by_side(profiles: list[FunctionProfile], rows: int) -> list[dict[str, Any]]:
    """The functions with the most own time at the largest size, with figures for every size."""
    largest = profiles[-1].timings
    table = []
    for function in sorted(largest, key=lambda f: -largest[f].tottime)[:rows]:
        timings = [profile.timings.get(function, Timing(0, 0, 0)) for profile in profiles]
        figures = {name: [round(getattr(t, name), 6) for t in timings] for name in Timing._fields}
        table.append({"function": short_name(function), **figures})
    return table


def growing_calls(
    small: FunctionProfile, large: FunctionProfile, caller: Function, runs: int, seconds: float
) -> list[Function]:
    """The calls under `caller` that can account for `seconds` of growth in `runs` executions."""
    found = [caller]
    for function in found:
        for callee, timing in large.callees[function].items():
            growth = timing.cumtime - small.callees[function].get(callee, Timing(0, 0, 0)).cumtime
            often_enough = function != caller or timing.calls >= 0.9 * runs
            if often_enough and growth >= 0.2 * seconds and callee not in found:
                found.append(callee)
    return found[1:]

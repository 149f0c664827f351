"""cProfile's table, for each size side by side."""

import marshal
import re
from pathlib import Path
from typing import Any

Function = tuple[str, int, str]
_FIGURES = {"calls": 1, "tottime": 2, "cumtime": 3}


def short_name(function: Function) -> str:
    file, line, name = function
    if file != "~":
        return f"{name} ({Path(file).name}:{line})"
    if method := re.fullmatch(r"<method '(.+)' of '(?:.*\.)?(.+)' objects>", name):
        return f"{method[2]}.{method[1]}"
    return name.strip("<>").removeprefix("built-in method ").removeprefix("builtins.")


def side_by_side(files: list[Path], rows: int) -> list[dict[str, Any]]:
    """The functions with the most own time in the last profile, with figures for each."""
    profiles: list[dict[Function, Any]] = [marshal.loads(file.read_bytes()) for file in files]
    largest = profiles[-1] if profiles else {}
    shown = [function for function in largest if not _is_importing(function, largest[function][4])]
    table = []
    for function in sorted(shown, key=lambda each: -largest[each][2])[:rows]:
        entries = [profile.get(function, (0, 0, 0, 0)) for profile in profiles]
        figures = {
            name: [round(entry[at], 6) for entry in entries] for name, at in _FIGURES.items()
        }
        table.append({"function": short_name(function), **figures})
    return table


def _is_importing(function: Function, callers: dict[Function, Any]) -> bool:
    """Of the user's own modules. Those of libraries were never profiled."""
    machinery = [each[0].startswith("<frozen importlib") for each in callers]
    return function[0].startswith("<frozen") or (
        function[0] == "~" and bool(machinery) and all(machinery)
    )

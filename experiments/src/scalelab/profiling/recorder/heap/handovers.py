"""Finds the line that hands an object to native code, which keeps it where no walk can see.

It reads reference counts, and keeps no reference itself.
"""

import sys
from collections import Counter
from types import FrameType
from typing import NamedTuple


class _Held(NamedTuple):
    identity: int
    references: int
    """The fewest that it has had in this variable."""
    handed_at: int | None = None


class Handovers:
    def __init__(self, type_name: str) -> None:
        self._type_name, self.lines = type_name, Counter[tuple[str, int]]()
        self._held: dict[tuple[int, str], _Held] = {}
        self._last_lines: dict[int, int] = {}

    def on_line(self, frame: FrameType, is_return: bool) -> None:
        """A line counts if an object has more references from then until its variable lets go."""
        last, self._last_lines[id(frame)] = self._last_lines.get(id(frame)), frame.f_lineno
        for name, value in [*frame.f_locals.items()]:
            before, is_suspect = self._held.pop((id(frame), name), None), self._is_suspect(value)
            now = _Held(id(value), sys.getrefcount(value))
            if before and before.identity == now.identity and now.references > before.references:
                now = before._replace(handed_at=before.handed_at or last)
            is_let_go = before and before.identity != now.identity
            if line := (before and before.handed_at) if is_let_go else is_return and now.handed_at:
                self.lines[frame.f_code.co_filename, line] += 1
            if is_suspect and not is_return:
                self._held[id(frame), name] = now
        if is_return:
            del self._last_lines[id(frame)]

    def _is_suspect(self, value: object) -> bool:
        return type(value).__name__ == self._type_name

"""The counters that instrumented code calls, and which of them a line lies within."""

import sys
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, compress, islice, repeat
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

from ..recording import BACKWARD, Site

_ENDLESS = sys.maxsize


class Counter:
    """It sits among a code object's constants. `count`, `tick` and `through` are C calls, which
    cProfile does not record; `hook` is called as well while the counter is armed.

    `through` wraps an iterable and counts its items, ten times as cheaply as a call for each.
    """

    __slots__ = (
        *("_left", "_owner", "index", "is_armed", "is_counting", "site"),
        *("count", "through", "tick"),
    )

    def __init__(self, site: Site, index: int, owner: "Counters") -> None:
        self.site, self.index, self._owner = site, index, owner
        self.is_counting, self.tick = True, tuple
        self.arm()
        self.reset()

    def arm(self) -> None:
        self.is_armed = self.site.kind != "branch"

    def reset(self) -> None:
        self._left = repeat(1, _ENDLESS)
        ones: Iterator[int] = self._left
        if (trips := self._owner.last_step) is not None and self.site.kind != "branch":
            # Still without Python code, until the last pass or the trip after the last arms it.
            quiet = islice(ones, trips - (self.site is BACKWARD))
            ones = chain(quiet, map(self._wake, islice(ones, 1)), ones)
        self.count, self.through = ones.__next__, partial(compress, selectors=ones)

    def _wake(self, one: int) -> int:
        self.is_armed = True
        return one

    @property
    def value(self) -> int:
        return _ENDLESS - self._left.__length_hint__()

    def hook(self) -> bool:
        self._owner.on_trip(self, sys._getframe(1))
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is sent to another process by value counts nothing there."""
        calls = {"count": object, "through": iter, "tick": tuple}
        return SimpleNamespace, (), {**calls, "is_armed": False, "is_counting": False}


class Counters:
    def __init__(self, last_step: int | None = None) -> None:
        self.last_step = last_step
        self.all: list[Counter] = []
        self.on_trip: Callable[[Counter, FrameType], None] = lambda counter, frame: None
        self._by_site: dict[Site, Counter] = {}
        self._repeated: dict[str, list[Counter]] = defaultdict(list)
        self._calls: dict[tuple[str, int], Counter] = {}
        self.backward = self.add(BACKWARD)

    def add(self, site: Site) -> Counter:
        if site not in self._by_site:
            self.all.append(counter := Counter(site, len(self.all), self))
            self._by_site[site] = counter
            if site.kind == "call":
                self._calls[site.file, site.line] = counter
            elif site.kind != "branch":
                insort(self._repeated[site.file], counter, key=lambda c: (c.site.line, -c.site.end))
        return self._by_site[site]

    def of(self, site: Site) -> Counter | None:
        return self._by_site.get(site)

    def arm(self) -> None:
        for counter in self.all:
            counter.arm()

    def around(self, code: CodeType, line: int, is_callback: bool) -> list[Counter]:
        """What repeats this line: its loops, and its function if a library calls that."""
        file, first = code.co_filename, code.co_firstlineno
        calls = [self._calls[file, first]] if is_callback and (file, first) in self._calls else []
        return [
            *(calls if code.co_name[0] != "<" else []),
            *(
                counter
                for counter in self._repeated[file]
                if counter.site.line <= line <= counter.site.end
                and (counter.site.line >= first or counter.site.kind == "each")
            ),
        ]

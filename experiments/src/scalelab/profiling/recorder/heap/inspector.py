"""Carries out an `Inspection`: the second run, which looks closer at what grew in the first."""

import ast
import gc
import linecache
import os
import sys
import tracemalloc
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType

from ..ownership import RECORDER, UserFiles
from ..protocol import Inspection, Suspect
from ..recording import GARBAGE, NATIVE, Frame, Inspected, Place, Process
from .cutting import cut_back
from .feeding import FeedingWatch
from .handovers import Handovers
from .kinds import LRU_CACHE
from .native import NativeWatch
from .usage import UsageMeter
from .walk import Walk

_DEEPEST_TRACEBACK, _OBJECTS_LOOKED_AT, _BIRTHS_SECONDS = 30, 200, 2.0


class Inspector:
    def __init__(
        self,
        orders: Inspection,
        folder: str,
        process: Process,
        user_files: UserFiles,
        weigh: Callable[[], None],
    ) -> None:
        self.site = orders.site
        self._orders, self._folder, self._process = orders, folder, process
        self._user_files, self._feeding = user_files, FeedingWatch(user_files)
        self._suspects = [(each, Inspected(tuple(each.path))) for each in orders.suspects]
        process.inspected = [inspected for _, inspected in self._suspects]
        self._native: NativeWatch | None = None
        self._is_looking, self._now = False, 0.0
        self._to_do: list[tuple[float, Callable[[], None]]] = [(orders.look_from, self._look)]
        self._births_until = float("inf")
        self._to_do.append(((orders.look_from + 3 * orders.look_until) / 4, self._note_births))
        self._to_do.append((orders.look_until, self._stop_looking))
        cut = [pair for pair in self._suspects[::-1] if pair[0].cut_at is not None]
        # The lightest first: an index of the same objects must not keep the heaviest's alive.
        # But garbage before all, since every cut collects it.
        cut.sort(key=lambda pair: pair[0].path[0] != GARBAGE)
        self._to_do += [(each.cut_at or 0, partial(self._cut, each, seen)) for each, seen in cut]
        self._to_do += [(moment, weigh) for moment in orders.weigh_at]
        self._to_do.append((orders.timed_from or 0, lambda: None))  # for the reading that it takes
        self._to_do.append((orders.until, lambda: None))
        self._to_do.sort(key=lambda pair: pair[0])
        self._note_who_disables_collection()

    @property
    def is_slowing(self) -> bool:
        return self._is_looking

    @property
    def is_done(self) -> bool:
        return not self._to_do

    def is_due(self, progress: float) -> bool:
        return bool(self._to_do) and progress >= self._to_do[0][0]

    def act(self, progress: float, now: float) -> None:
        self._now = now
        while self.is_due(progress):
            self._to_do.pop(0)[1]()

    def on_sample(self, frame: FrameType, now: float) -> None:
        self._now = now
        self._feeding.on_sample(frame)
        if not self._is_looking or self._native:
            return
        if self._feeding.has_feeders:
            self._note_births()
        is_over = self._feeding.has_feeders and not (self._feeding.is_on or self._needs_births)
        if is_over or (now > self._births_until and not self._feeding.is_on):
            self._stop_looking()

    def finish(self) -> None:
        self._stop_looking()

    def abandon(self) -> None:
        """In a child that was forked from its process."""
        self._feeding.stop()
        tracemalloc.stop()

    @property
    def _needs_births(self) -> bool:
        return any(each.path[0] in (GARBAGE, NATIVE) for each, _ in self._suspects[:1])

    def _look(self) -> None:
        self._is_looking = bool(self._suspects or self._orders.follows_native)
        if self._orders.follows_native:
            try:
                file = Path(self._folder, f"native-{os.getpid()}.bin")
                self._native = NativeWatch(file, self._orders.memray_at, self._now)
                return
            except ImportError:
                pass
        if self._needs_births:
            self._note_births()
            if (path := self._suspects[0][0].contents)[0] == NATIVE:
                self._feeding.handovers = Handovers(path[1][1:])
        reached = [pair for pair in self._suspects if pair[0].path[0] not in (GARBAGE, NATIVE)]
        self._feeding.start([(seen, each.is_rebound) for each, seen in reached])

    def _note_births(self) -> None:
        """This slows the script far more than tracing does, so it is begun as late as can be."""
        if self._is_looking and not (tracemalloc.is_tracing() or self._native):
            tracemalloc.start(_DEEPEST_TRACEBACK)
            self._births_until = self._now + _BIRTHS_SECONDS

    def _stop_looking(self) -> None:
        if not self._is_looking:
            return
        self._is_looking, handovers = False, self._feeding.handovers
        self._feeding.stop()
        if self._native:
            self._process.native_leaks = self._native.finish(self._user_files, self._now)
            return
        for suspect, inspected in self._suspects:
            born = self._birthplace(tuple(suspect.contents))
            inspected.born_at = [place for place in born if self._user_files[place[0]]]
            if suspect.path[0] in (GARBAGE, NATIVE) and inspected.born_at:
                below = born[len(born) - born[::-1].index(inspected.born_at[-1]) :]
                inspected.inside = [_frame_at(*place) for place in below]
            for cache in (
                self._find(inspected)[:1] if suspect.path[0] not in (GARBAGE, NATIVE) else ()
            ):
                code = getattr(getattr(cache, "__wrapped__", None), "__code__", None)
                if type(cache) is LRU_CACHE and code and self._user_files[code.co_filename]:
                    inspected.made_at = code.co_filename, code.co_firstlineno
        tracemalloc.stop()
        # An object that was made inside a library may only share its type with the script's.
        if handovers and handovers.lines and not (heaviest := self._suspects[0][1]).inside:
            heaviest.made_at = handovers.lines.most_common(1)[0][0]

    def _birthplace(self, path: tuple[str, ...]) -> list[Place]:
        places = Counter[tuple[Place, ...]]()
        objects = Walk(self._user_files).find(path)
        traced = (birth for each in objects[::-1] for birth in _births_of(each))
        for traceback, _ in zip(traced, range(_OBJECTS_LOOKED_AT), strict=False):
            shown = [
                (f.filename, f.lineno) for f in traceback if not f.filename.startswith(RECORDER)
            ]
            places[(*shown,)] += any(self._user_files[file] for file, _ in shown)
        lines = Counter[Place]()
        for stack, count in (+places).items():
            lines[next(place for place in stack[::-1] if self._user_files[place[0]])] += count
        line = max(lines, key=lines.__getitem__, default=None)
        return [*max((each for each in places if line in each), key=places.__getitem__, default=())]

    def _cut(self, suspect: Suspect, inspected: Inspected) -> None:
        meter, is_garbage = UsageMeter(), suspect.path[0] == GARBAGE
        if not is_garbage:
            gc.collect()
        before = meter.read()
        if suspect.path[0] != NATIVE and (
            is_garbage or cut_back(self._find(inspected), suspect.kept)
        ):
            gc.collect()
            after = meter.read()
            inspected.cut_at = self._now
            inspected.freed = before.in_use + before.device - after.in_use - after.device
        meter.close()

    def _find(self, inspected: Inspected) -> list[object]:
        return Walk(self._user_files).find(inspected.path)

    def _note_who_disables_collection(self) -> None:
        disable = gc.disable

        def note_and_disable() -> None:
            caller = sys._getframe(1)
            for _, inspected in (
                self._suspects if self._user_files[caller.f_code.co_filename] else ()
            ):
                if inspected.path[0] == GARBAGE:
                    inspected.made_at = caller.f_code.co_filename, caller.f_lineno
            disable()

        gc.disable = note_and_disable


def _births_of(value: object) -> list[tracemalloc.Traceback]:
    """Python 3.11 cannot find that of an instance, whose attributes were mostly made with it."""
    parts = gc.get_referents(value) if type(value).__dictoffset__ < 0 else [value]
    births = filter(None, map(tracemalloc.get_object_traceback, parts))
    # To look at an instance makes its dictionary.
    return [birth for birth in births if not birth[-1].filename.startswith(RECORDER)]


def _frame_at(file: str, line: int) -> Frame:
    """tracemalloc keeps no function's name."""
    name, first = "<module>", 1
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.lineno <= line <= (
                node.end_lineno or 0
            ):
                name, first = node.name, node.lineno
    return Frame(file, line, name, first, False)

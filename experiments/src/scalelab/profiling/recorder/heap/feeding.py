"""Traces the script's lines, to see which one adds to each of some paths."""

import io
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import Any

from ..ownership import RECORDER, UserFiles
from ..recording import Frame, Inspected
from ..sampling.values import is_tensor, length, unwatched
from .handovers import Handovers
from .kinds import LRU_CACHE, written_to
from .roots import outwards
from .walk import Walk

# Enough to outvote a line that only ran beside the right one, in another thread.
_FEEDINGS = 5
# The lines of libraries are traced last, and only for this long.
_LIBRARY_SECONDS = 3.0


class _Gauge:
    """A figure that changes whenever something is added to a path."""

    def __init__(self, inspected: Inspected, is_rebound: bool, walk: Walk) -> None:
        self.inspected, self.feeders = inspected, Counter[tuple[Frame, ...]]()
        self._is_rebound, self._walk, self._next_search = is_rebound, walk, 0.0
        self.inside_count = 0
        self._objects: list[Any] = []
        self._last: tuple[int, int] | None = None

    def has_risen(self) -> bool:
        before = self._last
        if self._is_rebound or time.monotonic() > self._next_search:
            has_risen = not self._is_rebound and self._has_risen_from(before)
            started = time.monotonic()
            self._objects = self._walk.find(self.inspected.path)
            self._next_search = started + 0.01 + 20 * (time.monotonic() - started)
            if not self._is_rebound:
                self._has_risen_from(None)
                return has_risen
        return self._has_risen_from(before)

    def _has_risen_from(self, before: tuple[int, int] | None) -> bool:
        if not self._objects:
            self._last = None
            return False
        identity = id(self._objects[0]) * self._is_rebound
        self._last = identity, sum(map(_extent, self._objects))
        return before is not None and (identity != before[0] or self._last[1] > before[1])


def _extent(value: Any) -> int:
    if (count := length(value)) is not None:
        return count
    if type(value) is LRU_CACHE:
        return int(value.cache_info().currsize)
    if issubclass(type(value), io.StringIO):
        return written_to(value)
    if is_tensor(value):
        return int(last._sequence_nr()) if (last := unwatched(value, "grad_fn")) else 0
    return int(value.__sizeof__()) if type(value).__module__ in ("_io", "array", "_queue") else 0


class FeedingWatch:
    looks_for_generators = True

    def __init__(self, user_files: UserFiles) -> None:
        self.is_on = False
        self.handovers: Handovers | None = None
        self._user_files, self._gauges = user_files, list[_Gauge]()
        self._running: dict[int, tuple[FrameType, int]] = {}
        self._latest: tuple[FrameType, int] | None = None
        self._reading, self._libraries_until = threading.Lock(), 0.0
        threading.settrace(self._on_call)  # before 3.12, a thread can get it only as it starts

    @property
    def has_feeders(self) -> bool:
        return bool(self._libraries_until)

    def start(self, paths: list[tuple[Inspected, bool]]) -> None:
        """Each with whether it is rebound. The first is the one that matters most."""
        self._gauges = [
            _Gauge(*each, Walk(self._user_files, self.looks_for_generators)) for each in paths
        ]
        self.is_on = bool(paths)
        if self.is_on or self.handovers:
            sys.settrace(self._on_call)
            self._trace_running_frames()

    def stop(self) -> None:
        self.is_on, self._gauges, self._latest = False, [], None
        self.handovers = None
        self._running.clear()
        threading.settrace(None)
        if sys.gettrace() == self._on_call:
            sys.settrace(None)

    def on_sample(self, frame: FrameType) -> None:
        """One call of a library may go on for all of the run, with no line of the user's."""
        if self.is_on and sys.gettrace() is None:  # or its last line would get every vote
            self._running.clear()
            sys.settrace(self._on_call)
            self._trace_running_frames()
        if self.is_on and not self._libraries_until:
            self._running.setdefault(threading.get_ident(), (frame, frame.f_lineno))
            self._read_gauges()
        if self.is_on and 0 < self._libraries_until < time.monotonic():
            self.is_on = False

    def _trace_running_frames(self) -> None:
        for innermost in sys._current_frames().values():
            frame: FrameType | None = innermost
            while frame:
                frame.f_trace = self._on_line if self._is_traced(frame) else None
                frame = frame.f_back

    def _is_traced(self, frame: FrameType) -> bool:
        code = frame.f_code
        if code.co_filename.startswith(RECORDER) or code.co_name.endswith(("comp>", "expr>")):
            return False
        return bool(self._libraries_until) or self._user_files[code.co_filename]

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        is_traced = (self.is_on or self.handovers) and self._is_traced(frame)
        return self._on_line(frame, event, arg) if is_traced else None

    def _on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        if self.handovers and self._user_files[frame.f_code.co_filename]:
            with suppress(Exception):
                self.handovers.on_line(frame, event == "return")
        if not self.is_on:
            return self.handovers and self._on_line
        with suppress(Exception):
            self._read_gauges()
        self._note_line(frame, event)
        return self._on_line

    def _note_line(self, frame: FrameType, event: str) -> None:
        """An untraced caller returns unseen, and the line above it would by then be the next."""
        following: FrameType | None = frame
        if event == "return":
            following = next(filter(self._is_traced, outwards(frame.f_back)), frame.f_back)
        if following:
            self._running[threading.get_ident()] = self._latest = following, following.f_lineno

    def _read_gauges(self) -> None:
        if not self._reading.acquire(blocking=False):
            return
        try:
            for gauge in self._gauges:
                # What changed before a thread's first line is the doing of whoever started it.
                running = self._running.get(threading.get_ident()) or self._latest
                if gauge.has_risen() and running:
                    self._note_feeding(gauge, self._frames(*running))
        finally:
            self._reading.release()

    def _note_feeding(self, gauge: _Gauge, frames: list[Frame]) -> None:
        own = tuple(frame for frame in frames if frame.is_users)
        if self._libraries_until:
            if own[-1:] == tuple(gauge.inspected.fed_at[-1:]) or not gauge.inspected.fed_at:
                gauge.inspected.inside = frames[frames.index(own[-1]) + 1 :] if own else frames
                gauge.inspected.fed_at = gauge.inspected.fed_at or [*own]
                gauge.inside_count += 1
                self.is_on = any(each.feeders and each.inside_count < 2 for each in self._gauges)
        elif own:
            gauge.feeders[own] += 1
            gauge.inspected.fed_at = [*gauge.feeders.most_common(1)[0][0]]
            feedings = [each.feeders.total() for each in self._gauges]
            if min(feedings) >= _FEEDINGS or feedings[0] >= 3 * _FEEDINGS:
                self._libraries_until = time.monotonic() + _LIBRARY_SECONDS
                self._trace_running_frames()

    def _frames(self, innermost: FrameType, line: int) -> list[Frame]:
        frames, frame = [], innermost
        while True:
            code, file = frame.f_code, frame.f_code.co_filename
            if not (file.startswith(RECORDER) or code.co_name.endswith("comp>")):
                is_users = self._user_files[file]
                frames.append(Frame(file, line, code.co_name, code.co_firstlineno, is_users))
            if not frame.f_back:
                return frames[::-1]
            frame = frame.f_back
            line = frame.f_lineno

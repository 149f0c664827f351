"""Finds the line that adds to a path, in a job that has to go on unharmed afterwards."""

import sys
import threading
import time
import traceback
from types import FrameType
from typing import Any

from ..heap.feeding import FeedingWatch
from ..heap.roots import outwards
from ..ownership import RECORDER, UserFiles
from ..recording import Frame, Inspected
from ..sampling.timer import cpu_seconds_of
from ..sampling.values import collector_held, variables
from .main_thread import call_on_main_thread

_TRACES_EVERY_THREAD = sys.version_info >= (3, 12)
_COPIES_VARIABLES = sys.version_info < (3, 13)
# The job loses about twice this to one look, however long that lasts.
_MOST_SECONDS_SPENT, _GLANCE_EVERY = 1.0, 0.01


class LiveTrace(FeedingWatch):
    looks_for_generators = False

    def __init__(self, user_files: UserFiles, paths: list[tuple[Inspected, bool]]) -> None:
        self._is_over, self._spent, self._next_glance = False, 0.0, 0.0
        self._untraced: set[int] = set()
        self._out_of_sight: list[int] = []
        self._their_seconds = 0.0
        super().__init__(user_files)
        if _TRACES_EVERY_THREAD:
            self.start(paths)
            threading.settrace_all_threads(self._on_call)  # type: ignore[attr-defined]
            sys.settrace(None)
        else:
            others = (each for each in threading.enumerate() if each is not threading.main_thread())
            self._out_of_sight = [each.native_id for each in others if each.native_id]
            call_on_main_thread(lambda: self._start_if_free(paths))

    def _start_if_free(self, paths: list[tuple[Inspected, bool]]) -> None:
        if not (self._is_over or sys.gettrace()):
            self.start(paths)

    @staticmethod
    def is_possible() -> bool:
        """A debugger or a coverage tool must keep its place. torch's compiler would take the
        tracing function for part of the model."""
        compiled = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {}).get("stats")
        return not (threading.gettrace() or compiled or "pydevd" in sys.modules)

    @property
    def is_over(self) -> bool:
        return self._is_over or (self.has_feeders and not self.is_on)

    def stop(self) -> None:
        """Each thread takes its own tracing function away, when that is next called."""
        self._is_over = True
        if threading.gettrace() == self._on_call:
            threading.settrace(None)
        self.is_on, self._gauges, self._latest = False, [], None
        self._running.clear()

    def drop_copied_variables(self) -> None:
        """They would keep a step's tensors alive. In a thread that is still traced, Python would
        write the emptied copy back."""
        with collector_held():
            for thread in [*self._untraced]:
                frames = [*outwards(sys._current_frames().get(thread))]
                if not any(frame.f_code.co_filename == __file__ for frame in frames):
                    self._untraced.remove(thread)
                    for frame in frames:
                        if _COPIES_VARIABLES and self._user_files[frame.f_code.co_filename]:
                            variables(frame)

    def _read_gauges(self) -> None:
        theirs = sum(map(cpu_seconds_of, self._out_of_sight))
        super()._read_gauges()
        self._their_seconds = theirs

    def _note_feeding(self, gauge: Any, frames: list[Frame]) -> None:
        """Unless a thread that cannot be traced has run meanwhile, and may have done it."""
        if self._their_seconds == sum(map(cpu_seconds_of, self._out_of_sight)):
            super()._note_feeding(gauge, frames)

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        return self._within_budget(frame, event, is_traced=False)

    def _on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        return self._within_budget(frame, event, is_traced=True)

    def _within_budget(self, frame: FrameType, event: str, is_traced: bool) -> Any:
        started, following = time.perf_counter(), None
        try:
            if self.is_over or self._spent > _MOST_SECONDS_SPENT:
                self._leave(frame)
            elif self.is_on and (is_traced or self._is_traced(frame)):
                self._read_gauges()
                self._note_line(frame, event)
                following = self._on_line
            elif self.is_on and started > self._next_glance:
                self._next_glance = started + _GLANCE_EVERY
                own = (f for f in outwards(frame) if self._user_files[f.f_code.co_filename])
                self.on_sample(next(own, frame))
        except Exception as error:
            self.stop()
            # A signal's handler can run within this function, and what it raises is the job's.
            files = (f.f_code.co_filename for f, _ in traceback.walk_tb(error.__traceback__))
            theirs = (file for file in files if not file.startswith(RECORDER))
            if any(self._user_files[file] or "site-packages" in file for file in theirs):
                raise
        self._spent += time.perf_counter() - started
        if _COPIES_VARIABLES and (frame.f_code.co_cellvars or frame.f_code.co_freevars):
            # Python now writes its copy back, and would undo what another thread has just set.
            frame.f_locals  # noqa: B018
        return following

    def _leave(self, frame: FrameType) -> None:
        self.stop()
        for each in outwards(frame):
            each.f_trace = None if each.f_trace == self._on_line else each.f_trace
        if sys.gettrace() == self._on_call:
            sys.settrace(None)
            self._untraced.add(threading.get_ident())

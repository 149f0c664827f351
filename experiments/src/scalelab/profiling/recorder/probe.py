"""The line probe of one process: a tracer for each thread, and the file that they end up in."""

import atexit
import gc
import json
import os
import random
import signal
import sys
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from .imports import ImportHooks
from .ownership import UserFiles
from .protocol import LINES_FILES, Task
from .sites import Site
from .tracer import Tracer

if TYPE_CHECKING:
    from .torch_probe import TorchProbe


class Probe:
    def __init__(self, task: Task, user_files: UserFiles, hooks: ImportHooks) -> None:
        self._task, self._user_files, self._hooks = task, user_files, hooks
        self._torch: TorchProbe | None = None
        self._is_worker = False
        self._thread = threading.local()

    def start(self, *, as_worker: bool = False) -> None:
        self._begin_process()
        if as_worker:
            self._save_like_a_worker()
        else:
            # Unseeded scripts then do the same work in each measurement.
            random.seed(0)
            self._hooks.after("numpy.random", lambda module: module.seed(0))
            self._hooks.after("torch", lambda module: module.default_generator.manual_seed(0))
        if self._task.count_torch:
            self._hooks.after("torch", self._count_torch)
        self._hooks.around = self._importing
        gc.callbacks.append(self._on_collection)
        threading.settrace(self._on_new_thread)
        os.register_at_fork(after_in_child=self._on_fork)

    def finish(self) -> dict[str, Any]:
        undisturbed = sys.gettrace() is self._main.on_call
        sys.settrace(None)
        self._save()
        losses = self._torch.losses if self._torch else None
        return {"undisturbed": undisturbed, "losses": losses and losses.digest}

    def _begin_process(self) -> None:
        self._file = Path(self._task.folder, LINES_FILES.format(f"{os.getpid()}-{time.time_ns()}"))
        self._threads_root = Site(None, 0)
        # The process's clock also sees a library's own threads working for a line.
        self._main = self._trace_this_thread(Site(None, 0), time.process_time_ns)

    def _trace_this_thread(self, root: Site, cpu_clock: Any) -> Tracer:
        tracer = self._thread.tracer = Tracer(root, self._user_files, cpu_clock)
        if self._torch:
            self._torch.attach(tracer)
        sys.settrace(tracer.on_call)
        return tracer

    def _on_new_thread(self, frame: FrameType, event: str, arg: Any) -> Any:
        if not self._user_files[frame.f_code.co_filename]:
            return None
        self._main.others_are_traced()
        tracer = self._trace_this_thread(self._threads_root, time.thread_time_ns)
        return tracer.on_call(frame, event, arg)

    def _count_torch(self, torch: ModuleType) -> None:
        from .torch_probe import TorchProbe

        self._torch = TorchProbe(self._task)
        if tracer := getattr(self._thread, "tracer", None):
            self._torch.attach(tracer)

    def _importing(self) -> AbstractContextManager[object]:
        tracer: Tracer | None = getattr(self._thread, "tracer", None)
        if tracer is None or (tracer.current.scope and not tracer.current.scope.file):
            return nullcontext()
        return tracer.span("import")

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        """Python's own collections strike any line, so they count for none. Explicit ones do."""
        state = self._thread
        if not hasattr(state, "tracer"):
            return
        if phase == "start":
            automatic = gc.isenabled() and gc.get_count()[0] > gc.get_threshold()[0] > 0
            state.collection_start = time.thread_time_ns() if automatic else None
        elif (started := getattr(state, "collection_start", None)) is not None:
            state.tracer.lost_ns += time.thread_time_ns() - started

    def _on_fork(self) -> None:
        frame: FrameType | None = sys._getframe()
        while frame:
            frame.f_trace, frame = None, frame.f_back
        if self._torch:
            self._torch.detach()
        self._begin_process()
        self._save_like_a_worker()

    def _save_like_a_worker(self) -> None:
        """Workers end without warning, so they save as they go, and on each way out."""
        self._next_save = 0.0
        self._main.on_idle = self._save_when_due
        if self._is_worker:
            return
        self._is_worker = True
        leave = os._exit

        def save_and_leave(status: int) -> NoReturn:
            try:
                self._save()
            finally:
                leave(status)

        os._exit = save_and_leave
        atexit.register(self._save)
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, _: save_and_leave(128 + number))

    def _save_when_due(self) -> None:
        if (started := time.monotonic()) > self._next_save:
            self._save()
            self._next_save = started + 20 * (time.monotonic() - started)

    def _save(self) -> None:
        lines = {
            "worker" if self._is_worker else "main": self._main.root.children_as_json(),
            "thread": self._threads_root.children_as_json(),
        }
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(lines), encoding="ascii")
        partial.replace(self._file)

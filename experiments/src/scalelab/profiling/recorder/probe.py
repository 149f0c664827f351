"""Everything that watches one process of the script, put together."""

import functools
import gc
import json
import os
import random
import resource
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NoReturn

from .heap.inspector import Inspector
from .heap.snapshot import Snapshots, wait_for_weighings
from .heap.usage import device_limit, memory_limit
from .imports import ImportHooks
from .loading import Loader
from .ownership import UserFiles
from .protocol import (
    MAIN_FILE,
    PROFILE_FILE,
    PROGRESS_FILE,
    STOP_FILE,
    WEIGHING,
    WORKER_FILES,
    Task,
)
from .reads import note_reads
from .recording import Process, Site
from .sampling.functions import FunctionProfile
from .sampling.operands import Operands
from .sampling.pauses import Pauses
from .sampling.sampler import Sampler
from .sampling.stacks import Chain, Entry, Stacks
from .steps.counters import Counter, Counters
from .steps.follower import Follower
from .training import Training
from .workers import save_before_leaving, stop_saving_on_signal

_CHORES_EVERY = 0.03
_TRIPS_LOOKED_AT = (2, 3, 9)
_MOST_FOLLOWED_WORKERS = 32


class Probe:
    def __init__(
        self, task: Task, user_files: UserFiles, hooks: ImportHooks, set_at: tuple[Path | None, str]
    ) -> None:
        self._task, self._user_files, self._hooks = task, user_files, hooks
        self._counters, self._profile = Counters(task.steps), FunctionProfile()
        self._loader = Loader(task, user_files, self._counters, set_at)
        self._training = Training(task, self._counters, lambda: self._sampler, self._stop_script)
        self._files_read: dict[str, None] = {}

    def start(self, main_file: str, *, is_main: bool, rank: int | None = None) -> None:
        self._rank = rank
        if self._task.mode == "steps":
            if not self._task.inspection:
                gc.unfreeze()  # how often garbage is collected depends on the number of objects
            self._wake_once_there_are_threads()
        self._begin_process(is_main)
        self._loader.install(self._hooks)
        self._counters.on_trip = self._on_trip
        Pauses(lambda: self._sampler, self._user_files).install(self._hooks)
        if is_main:
            # Unseeded scripts then do the same work in each measurement.
            seed = rank or 0
            random.seed(seed)
            self._hooks.after("numpy.random", lambda module: module.seed(seed))
            self._hooks.after("torch", lambda module: module.manual_seed(seed))
        self._hooks.after("torch", self._on_torch)
        self._hooks.after("jax", _wait_for_each_call)
        if self._task.size is None:
            note_reads(self._files_read, str(Path(self._task.folder).parent))
        os.register_at_fork(after_in_child=self._on_fork)
        if is_main:
            self._loader.loaded.append(main_file)
            self._save()  # should it hang at once
        if is_main and self._task.with_cprofile and self._task.mode != "steps":
            self._profile.open()

    def finish(self, ending: Any = "finished") -> None:
        if os.getpid() == self._pid:
            self._process.is_sampled = not self._sampler.is_displaced
            self._sampler.stop()
            self._follower.finish()
            self._close_books()
            self._operands.note_globals()
            file = Path(self._task.folder, PROFILE_FILE)
            # That of rank 0 stands, and not its launcher's.
            is_shown = self._rank == 0 or (self._rank is None and not file.exists())
            self._profile.close(file if is_shown else None)
            self._process.ending = ending
            self._save()
            if self._process.is_main and self._rank is None:
                self._let_workers_save()
            if self._process.is_main and self._task.mode == "steps":
                Path(self._task.folder, STOP_FILE).write_text(WEIGHING)
                wait_for_weighings(self._task.folder)
                Path(self._task.folder, STOP_FILE).write_text("ended")

    @property
    def user_files(self) -> list[str]:
        return sorted({str(vars(module)["__file__"]) for module in self._user_files.modules()})

    def _begin_process(self, is_main: bool, depth_at_fork: int = 0) -> None:
        task = self._task
        self._pid, self._thread = os.getpid(), threading.get_ident()
        self._process, self._operands = Process(is_main), Operands(self._user_files)
        self._process.rank = self._rank if is_main else None
        name = (
            MAIN_FILE
            if is_main and self._rank is None
            else WORKER_FILES.format(f"{self._pid}-{time.time_ns()}")
        )
        self._file = Path(task.folder, name)
        stacks = Stacks(self._user_files, self._counters, depth_at_fork)
        self._sampler = Sampler(stacks, self._profile, self._process.notes, task)
        self._sampler.on_sample, self._sampler.on_idle = self._on_sample, self._after_sample
        orders = (
            task.inspection if task.inspection and task.inspection.in_worker != is_main else None
        )
        self._snapshots = self._inspector = None
        if task.mode == "steps" and (not task.inspection or (orders and orders.weigh_at)):
            self._snapshots = Snapshots(task.folder, self._user_files, is_whole=bool(orders))
        if orders:
            self._inspector = Inspector(
                orders, task.folder, self._process, self._user_files, self._weigh
            )
        self._is_waiting_for_trip = 0
        own_task = task if is_main else Task(task.folder, [], task.size, task.timeout, task.mode)
        self._follower = Follower(
            own_task, self._counters, self._sampler, self._profile, self._snapshots
        )
        self._follower.is_watched = lambda: self._training.is_slowing
        self._next_chores, self._next_save = 0.0, time.monotonic() + (1 if is_main else 0.1)
        if is_main:
            self._sampler.start(wakes=False)
        elif task.mode != "steps" or len([*Path(task.folder).iterdir()]) < _MOST_FOLLOWED_WORKERS:
            self._sampler.start(wakes=True)  # it must not miss the SIGTERM that it saves on
            save_before_leaving(self.finish)

    def _on_fork(self) -> None:
        self._profile.close()
        self._follower.finish()
        self._follower.ledger.close()
        if self._inspector:
            self._inspector.abandon()
        depth, frame = 0, sys._getframe().f_back
        while frame:
            depth, frame = depth + 1, frame.f_back
        for counter in self._counters.all:
            counter.reset()
        self._counters.arm()
        self._training.stop_watching()
        self._begin_process(is_main=False, depth_at_fork=depth)

    def _on_torch(self, torch: ModuleType) -> None:
        self._process.uses_torch = self._follower.waits_for_model = True
        self._training.start(self._process, self._hooks, self._on_optimizer)

    def _on_optimizer(self) -> None:
        self._follower.waits_for_passes = True

    def _on_trip(self, counter: Counter, frame: FrameType) -> None:
        trip = counter.value
        counter.is_armed = trip < _TRIPS_LOOKED_AT[-1]
        self._sampler.suspend()
        try:
            if trip in _TRIPS_LOOKED_AT and counter is not self._counters.backward:
                self._operands.note(frame)
            self._training.on_trip(is_step=self._follower.election.step is counter)
            if threading.get_ident() == self._thread:
                if self._inspector and counter is self._inspected_step():
                    self._inspect(counter.value)
                if self._follower.on_trip(counter, frame):
                    self._stop_script()
        except Exception as error:
            self._process.notes[2:] = [f"Part of the probe failed: {error!r}"]
        finally:
            self._sampler.resume()

    def _on_sample(
        self, entry: Entry, chain: Chain, frame: FrameType, busy: float, idle: float, wall: float
    ) -> None:
        self._follower.on_sample(entry, chain, busy, idle, wall)
        if wall and self._inspector:
            self._follower.ledger.is_slowed |= self._inspector.is_slowing
            self._inspector.on_sample(frame, self._sampler.seconds)
        if wall:
            self._training.on_sample(chain)
        self._operands.on_sample(chain.user_frames, frame, busy > 2 * self._sampler.interval)

    def _after_sample(self) -> None:
        self._follower.after_sample()
        if self._inspector:
            step = self._inspected_step()
            progress = step.value if step else 0 if self._inspector.site else self._sampler.seconds
            # It acts between two steps, unless those are another thread's.
            if step and not self._is_waiting_for_trip and self._inspector.is_due(progress):
                step.is_armed, self._is_waiting_for_trip = True, step.value
            elif not step or step.value > self._is_waiting_for_trip + 1:
                self._inspect(progress)
        self._do_chores()

    def _inspected_step(self) -> Counter | None:
        site = self._inspector and self._inspector.site
        return self._counters.of(Site(*site)) if site else None

    def _inspect(self, progress: float) -> None:
        assert self._inspector
        self._is_waiting_for_trip = 0
        if self._inspector.is_due(progress):
            self._follower.ledger.read(now := self._sampler.seconds)
            self._inspector.act(progress, now)
            if self._inspector.is_done:
                self._stop_script()

    def _weigh(self) -> None:
        self._follower.ledger.weigh_last()

    def _close_books(self) -> None:
        ledger = self._follower.ledger
        with suppress(Exception):
            if self._inspector:
                self._inspector.finish()
            ledger.read(self._sampler.seconds)
            is_weighed = self._inspector and self._inspector.is_done
            if (
                self._snapshots
                and (self._process.is_main or self._snapshots.count)
                and not is_weighed
            ):
                ledger.weigh_last()

    def _wake_once_there_are_threads(self) -> None:
        start = threading.Thread.start

        @functools.wraps(start)
        def wake_and_start(thread: threading.Thread) -> None:
            self._sampler.wake_from_waits()
            start(thread)

        threading.Thread.start = wake_and_start  # type: ignore[method-assign, assignment]

    def _do_chores(self) -> None:
        if (now := time.monotonic()) < self._next_chores:
            return
        started = time.thread_time()  # by the wall clock, a busy machine would put them off
        self._follower.hold_election()
        if Path(self._task.folder, STOP_FILE).exists():
            if self._process.is_main:
                self._stop_script()
            self.finish("stopped")
            stop_saving_on_signal()
        if self._follower.is_out_of_time() or self._training.has_waited_enough:
            self._stop_script()
        done = time.thread_time()
        self._next_chores = now + max(_CHORES_EVERY, 200 * (done - started))
        if now >= self._next_save:  # a kill for want of memory gives no warning
            self._save()
            self._next_save = now + max(0.5, 200 * (time.thread_time() - done))

    def _stop_script(self) -> NoReturn:
        Path(self._task.folder, STOP_FILE).touch()
        self.finish("stopped")
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if self._rank is not None:
            self._let_workers_save()
        os._exit(0)

    def _let_workers_save(self) -> None:
        """Those that are still running do so at their next chores."""
        processes = sys.modules.get("multiprocessing.process")
        if self._rank is not None or (processes and processes.active_children()):
            Path(self._task.folder, STOP_FILE).write_text("ended")
            time.sleep(8 * _CHORES_EVERY)

    def _save(self) -> None:
        process, sampler, stacks = self._process, self._sampler, self._sampler.stacks
        process.frames, process.stacks = stacks.frames, stacks.recorded()
        process.sites = [counter.site for counter in self._counters.all]
        process.counts = [counter.value for counter in self._counters.all]
        process.operands, process.readings = (
            self._operands.by_function,
            self._follower.ledger.readings,
        )
        process.elected = [step.index for step in self._follower.began]
        process.seconds, process.interval = sampler.seconds, sampler.interval
        process.cpu_seconds, process.pool_seconds = os.times().user, sampler.pool_seconds
        process.uncounted_files, process.files_read = self._loader.uncounted, [*self._files_read]
        if process.is_main:
            self._training.note_in(process)
            process.user_files = (
                self.user_files if process.ending != "running" else self._loader.loaded
            )
        if self._snapshots:
            process.name, process.memory_limit = self._snapshots.name, memory_limit()
            own = self._user_files
            codes = stacks.codes if process.ending != "running" else ()
            process.code_names = {
                f"{code.co_filename}:{code.co_firstlineno}": [*code.co_names]
                for code in codes
                if not own[code.co_filename]
            }
            process.device_limit = device_limit()
            process.was_short_of_memory = self._snapshots.was_short_of_memory
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            process.peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
        partial = self._file.with_suffix(".partial")
        partial.write_bytes(json.dumps(process, default=vars).encode())
        partial.replace(self._file)
        if process.is_main and (step := self._follower.election.step):
            progress = f"step {step.value:,}, {self._follower.seconds_of_steps:.0f} s"
            Path(self._task.folder, PROGRESS_FILE).write_text(progress)


def _wait_for_each_call(jax: ModuleType) -> None:
    """Otherwise a call's time would be charged to whichever later line needs its result."""
    with suppress(Exception):  # not an option in this version
        jax.config.update("jax_cpu_enable_async_dispatch", False)

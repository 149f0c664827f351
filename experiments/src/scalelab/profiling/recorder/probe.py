"""Everything that watches one process of the script, put together."""

import gc
import json
import os
import random
import sys
import threading
import time
from collections import Counter as Tally
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from .imports import ImportHooks, module_files
from .loading import Loader
from .memory.hunt import Hunt
from .memory.usage import cuda_limit, memory_limit
from .ownership import UserFiles
from .protocol import MAIN_FILE, PROFILE_FILE, PROGRESS_FILE, STOP_FILE, WORKER_FILES, Task
from .reads import note_reads
from .recording import Process
from .sampling.functions import FunctionProfile
from .sampling.operands import Operands
from .sampling.sampler import Sampler
from .sampling.stacks import Chain, Entry, Stacks
from .steps.counters import Counter, Counters
from .steps.follower import Follower
from .workers import save_before_leaving, stop_saving_on_signal

if TYPE_CHECKING:
    from .torch.passes import Engine
    from .torch.watch import OperatorWatch

WATCHED_PASSES = 12
"""In one long run, torch's operators are watched for this many backward passes."""

# Watching costs some 50 microseconds an operator. A limit by count stops each run at the same pass.
_LEAST_PASSES, _MOST_OPERATORS = 8, 15_000
_CHORES_EVERY = 0.03
_TRIPS_LOOKED_AT = (2, 3, 9)
_MOST_FOLLOWED_WORKERS = 32


class Probe:
    def __init__(
        self, task: Task, user_files: UserFiles, hooks: ImportHooks, set_at: tuple[Path | None, str]
    ) -> None:
        self._task, self._user_files, self._hooks = task, user_files, hooks
        self._counters, self._profile = Counters(), FunctionProfile()
        self._loader = Loader(task, user_files, self._counters, set_at)
        self._engine: Engine | None = None
        self._operators: OperatorWatch | None = None
        self._files_read: dict[str, None] = {}
        self._is_library: dict[str, bool] = {}

    def start(self, main_file: str, *, is_main: bool, rank: int | None = None) -> None:
        self._rank = rank
        if self._task.mode == "steps":
            gc.unfreeze()  # a library's own container may be what grows
        self._begin_process(is_main)
        self._loader.install(self._hooks)
        self._counters.on_trip, self._hooks.begin = self._on_trip, self._before_import
        if is_main:
            # Unseeded scripts then do the same work in each measurement.
            seed = rank or 0
            random.seed(seed)
            self._hooks.after("numpy.random", lambda module: module.seed(seed))
            self._hooks.after("torch", lambda module: module.default_generator.manual_seed(seed))
        self._hooks.after("torch", self._watch_torch)
        self._hooks.after("jax", _wait_for_each_call)
        if self._task.size is None:
            note_reads(self._files_read, str(Path(self._task.folder).parent))
        gc.callbacks.append(self._on_collection)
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
            self._note_globals()
            file = Path(self._task.folder, PROFILE_FILE)
            # That of rank 0 stands, and not its launcher's.
            is_shown = self._rank == 0 or (self._rank is None and not file.exists())
            self._profile.close(file if is_shown else None)
            self._process.ending = ending
            self._save()
            if self._process.is_main and self._rank is None:
                self._let_workers_save()

    @property
    def user_files(self) -> list[str]:
        return sorted({str(vars(module)["__file__"]) for module in self._user_files.modules()})

    def _begin_process(self, is_main: bool, depth_at_fork: int = 0) -> None:
        task = self._task
        self._pid, self._thread = os.getpid(), threading.get_ident()
        self._process, self._operands = Process(is_main), Operands()
        self._process.rank = self._rank if is_main else None
        name = (
            MAIN_FILE
            if is_main and self._rank is None
            else WORKER_FILES.format(f"{self._pid}-{time.time_ns()}")
        )
        self._file = Path(task.folder, name)
        stacks = Stacks(self._user_files, self._counters, depth_at_fork)
        self._sampler = Sampler(stacks, self._profile, self._process.notes, task.mode)
        self._sampler.on_sample, self._sampler.on_idle = self._on_sample, self._do_chores
        self._hunt = Hunt(self, self._sampler, self._user_files) if task.mode == "steps" else None
        own_task = task if is_main else Task(task.folder, [], task.size, task.timeout, task.mode)
        self._follower = Follower(
            own_task, self._counters, self._sampler, self._profile, self._hunt
        )
        self._follower.is_slowed = lambda: bool(self._operators and self._operators.is_slowing)
        self._looks: Tally[tuple[int, ...]] = Tally()
        self._next_chores, self._next_save = 0.0, time.monotonic() + (1 if is_main else 0.1)
        if is_main:
            self._sampler.start(wakes=False)
        elif task.mode != "steps" or len([*Path(task.folder).iterdir()]) < _MOST_FOLLOWED_WORKERS:
            self._sampler.start(wakes=True)  # it must not miss the SIGTERM that it saves on
            save_before_leaving(self.finish)

    def _on_fork(self) -> None:
        self._profile.close()
        self._follower.finish()
        depth, frame = 0, sys._getframe().f_back
        while frame:
            depth, frame = depth + 1, frame.f_back
        for counter in self._counters.all:
            counter.reset()
            counter.is_armed = counter.site.kind != "branch"
        if self._operators and self._task.mode == "steps":
            self._operators.stop()
        self._begin_process(is_main=False, depth_at_fork=depth)

    def _before_import(self, name: str) -> Callable[[], None] | None:
        """Importing a library is none of the script's work."""
        if (top := name.partition(".")[0]) not in self._is_library:
            self._sampler.suspend()
            with suppress(Exception):
                self._is_library[top] = True
                self._is_library[top] = not any(self._user_files[str(f)] for f in module_files(top))
            self._sampler.resume()
        if not self._is_library[top]:
            return None
        self._sampler.suspend()
        return self._after_import

    def _after_import(self) -> None:
        self._sampler.resume()

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        """Python's own collections strike any line, so they count for none. Explicit ones do."""
        if (
            info["generation"]
            and (caller := sys._getframe().f_back)
            and "collect" not in caller.f_code.co_names
        ):
            (self._sampler.suspend if phase == "start" else self._sampler.resume)()

    def _watch_torch(self, torch: ModuleType) -> None:
        self._process.uses_torch = self._follower.waits_for_model = True
        try:
            from .torch.passes import Engine
            from .torch.watch import OperatorWatch

            self._engine = Engine(lambda: self._sampler.stacks, self._after_pass)
            is_wanted = self._task.mode == "bytes" or (
                self._task.mode == "steps" and self._process.is_main
            )
            if is_wanted and self._task.watches_torch:
                notes, fix = self._process.notes, self._task.fix
                self._operators = OperatorWatch(lambda: self._sampler, self._engine, fix, notes)
                self._operators.start()
                self._hooks.after("torch._dynamo", self._operators.hold_compilation)
        except Exception as error:
            self._process.notes.append(f"This version of torch could not be watched: {error!r}")

    def _after_pass(self, outputs: Any, frame: FrameType) -> None:
        passes = self._counters.backward.count()
        if self._sampler.pending or passes == 1 or (self._operators and self._operators.is_slowing):
            self._settle_pass(passes, outputs)
        if self._counters.backward.is_armed:
            self._on_trip(self._counters.backward, frame)

    def _settle_pass(self, passes: int, outputs: Any) -> None:
        self._sampler.suspend()
        try:
            self._sampler.pending.commit(passes)
            if self._operators and self._operators.is_slowing:
                if self._operators.is_on:
                    self._operators.after_pass(outputs)
                has_seen_enough = (
                    passes >= _LEAST_PASSES and self._operators.count > _MOST_OPERATORS
                )
                if self._task.mode == "bytes" and has_seen_enough and not self._task.fix:
                    self._stop_script()
                if self._task.mode == "steps" and (passes >= WATCHED_PASSES or has_seen_enough):
                    self._operators.stop()
                    for counter in self._counters.all:
                        counter.is_armed = counter.site.kind != "branch"
        finally:
            self._sampler.resume()

    def _on_trip(self, counter: Counter, frame: FrameType) -> None:
        trip = counter.value
        counter.is_armed = trip < _TRIPS_LOOKED_AT[-1]
        self._sampler.suspend()
        try:
            if trip in _TRIPS_LOOKED_AT and counter is not self._counters.backward:
                self._operands.note(frame)
            if threading.get_ident() == self._thread and self._follower.on_trip(counter, frame):
                self._stop_script()
            # A script with no backward pass has nothing for the operators to show.
            is_idle = self._follower.election.step is counter and trip > 5 * WATCHED_PASSES
            if (
                self._operators
                and self._task.mode == "steps"
                and (is_idle or not self._operators.is_on)
            ):
                self._operators.stop()
        except Exception as error:
            self._process.notes[2:] = [f"Part of the probe failed: {error!r}"]
        finally:
            self._sampler.resume()

    def _on_sample(
        self,
        entry: Entry,
        chain: Chain,
        frame: FrameType | None,
        cpu: float,
        wall: float,
        faults: int,
    ) -> None:
        self._follower.on_sample(entry, chain, cpu, wall, faults)
        is_leaving = self._operators and self._operators.is_slowing and not self._operators.is_on
        if (
            is_leaving
            and frame
            and wall
            and not any("/torch/" in code.co_filename for code in chain.codes)
        ):
            assert self._operators
            self._operators.stop()
        self._looks[chain.user_frames] += 1
        looks = self._looks[chain.user_frames]
        if looks.bit_count() == 1 and (looks > 1 or cpu > 2 * self._sampler.interval):
            is_of_interest = (
                True  # the innermost frame, and those on either side of a library's edge
            )
            while frame:
                caller = frame.f_back
                if self._user_files[frame.f_code.co_filename] or is_of_interest:
                    self._operands.note(frame)
                above = caller and caller.f_back
                is_of_interest = bool(above and self._user_files[above.f_code.co_filename])
                frame = caller

    def _do_chores(self) -> None:
        if (now := time.monotonic()) < self._next_chores:
            return
        self._follower.hold_election()
        if Path(self._task.folder, STOP_FILE).exists():
            if self._process.is_main:
                self._stop_script()
            self.finish("stopped")
            stop_saving_on_signal()
        watched = (
            self._operators.count if self._operators and not self._counters.backward.value else 0
        )
        if self._follower.is_out_of_time() or (
            self._task.mode == "bytes" and watched > 20 * _MOST_OPERATORS
        ):
            self._stop_script()
        done = time.monotonic()
        self._next_chores = done + max(_CHORES_EVERY, 200 * (done - now))
        if done >= self._next_save:  # a kill for want of memory gives no warning
            self._save()
            self._next_save = done + max(0.5, 100 * (time.monotonic() - done))

    def _stop_script(self) -> NoReturn:
        Path(self._task.folder, STOP_FILE).touch()
        self.finish("stopped")
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if self._rank is not None:
            self._let_workers_save()
        os._exit(0)

    def _note_globals(self) -> None:
        """A quick script may end before any sample has seen its data."""
        names = {**vars(sys.modules["__main__"])}
        with suppress(Exception):
            values = [pair for pair in names.items() if not pair[0].startswith("__")]
            self._operands.note_values(f"{names['__file__']}:1", values)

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
        process.operands, process.timelines = self._operands.by_function, self._follower.timelines
        process.seconds, process.interval = sampler.seconds, sampler.interval
        process.cpu_seconds, process.pool_seconds = os.times().user, sampler.pool_seconds
        process.uncounted_files, process.files_read = self._loader.uncounted, [*self._files_read]
        if process.is_main:
            process.passes = [*self._engine.passes.values()] if self._engine else []
            process.user_files = (
                self.user_files if process.ending != "running" else self._loader.loaded
            )
            if self._operators:
                process.gradients = self._operators.summary(is_final=process.ending != "running")
        if self._hunt:
            process.holders = self._hunt.holders
            process.memory_limit, process.cuda_limit = memory_limit(), cuda_limit()
            for holder in process.holders:
                name = holder.name.rpartition(".")[2]
                holder.read_by = [
                    at for at, code in enumerate(stacks.codes) if name in code.co_names
                ]
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(process, default=vars), encoding="ascii")
        partial.replace(self._file)
        if process.is_main and (step := self._follower.election.step):
            progress = f"step {step.value:,}, {self._follower.seconds_of_steps:.0f} s"
            Path(self._task.folder, PROGRESS_FILE).write_text(progress)


def _wait_for_each_call(jax: ModuleType) -> None:
    """Otherwise a call's time would be charged to whichever later line needs its result."""
    with suppress(Exception):  # not an option in this version
        jax.config.update("jax_cpu_enable_async_dispatch", False)

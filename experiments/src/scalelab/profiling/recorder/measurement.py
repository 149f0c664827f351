"""One measurement, in the process that runs the script, and in the workers that it spawns."""

import cProfile
import ctypes
import fcntl
import json
import os
import runpy
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from . import constant
from .guard.journal import Journal
from .guard.redirect import Redirect
from .guard.watch import Watch
from .imports import ImportHooks, module_files
from .ownership import UserFiles
from .probe import Probe
from .protocol import OUTCOME_FILE, PROFILE_FILE, Program, Task, decode_task, encode
from .script import enter_folder, entry_files, run_as_main

_M_MMAP_THRESHOLD = -3
_SPAWNERS = ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn")


class Stage:
    """What is set up once for a program, before any of its libraries is imported."""

    def __init__(self, program: Program) -> None:
        self.program = program
        enter_folder(program)
        self.entry_files = entry_files(program)
        first = self.entry_files[0] if self.entry_files else Path(program.cwd, program.target)
        main = first.parent if program.is_module and first.stem == "__init__" else first
        self.user_files = UserFiles(main, program.user_roots)
        self.hooks = ImportHooks()
        self._redirect = Redirect(self.hooks) if program.redirects_data else None

    def constant_place(self) -> tuple[Path | None, str]:
        """The file and the name that `--set NAME` or `--set module.NAME` refers to."""
        module, _, name = (self.program.constant or "").rpartition(".")
        files = module_files(module) if module else self.entry_files
        return (files[-1] if files else None), name

    def prepare(self, task: Task) -> None:
        os.environ["SCALELAB_SIZE"] = str(task.size)
        file, name = self.constant_place()
        if file and name:
            constant.override(file, name, task.size)
        if task.even_allocator and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
            # glibc reuses memory up to 32 MiB and maps it afresh above, at several times the cost.
            # With a low, fixed threshold both sizes pay the same for a byte.
            mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
        for module in _SPAWNERS:
            self.hooks.after(module, lambda spawn: self._follow_workers(spawn, task))
        if plan := task.journal:
            for original, excerpt in plan.excerpts.items():
                assert self._redirect
                self._redirect.add(original, plan.inodes[original], excerpt)
            journal = Journal(plan.folder, plan.keeps_originals)
            Watch(journal, task.folder, self._redirect).install(self.hooks)

    def _follow_workers(self, spawn: ModuleType, task: Task) -> None:
        """A spawned worker starts by unpickling this data, and so runs `join_as_worker`."""
        get_data = spawn.get_preparation_data
        orders = _RunOnUnpickling(encode(self.program), encode(task))

        def get_data_and_orders(*args: Any, **kwargs: Any) -> dict[str, Any]:
            return {**get_data(*args, **kwargs), "scalelab": orders}

        vars(spawn)["get_preparation_data"] = get_data_and_orders


class _RunOnUnpickling:
    def __init__(self, *orders: str) -> None:
        self._orders = orders

    def __reduce__(self) -> tuple[Any, ...]:
        launcher = str(Path(__file__).with_name("launch.py"))
        return runpy.run_path, (launcher, {"orders": self._orders}, "__worker__")


def join_as_worker(program: str, task: str) -> None:
    stage, orders = Stage(Program(**json.loads(program))), decode_task(task)
    stage.prepare(orders)
    if orders.probe:
        Probe(orders, stage.user_files, stage.hooks).start(as_worker=True)


def measure(stage: Stage, task: Task) -> NoReturn:
    stage.prepare(task)
    folder, process, started = Path(task.folder), os.getpid(), time.perf_counter()
    if task.probe:
        probe = Probe(task, stage.user_files, stage.hooks)
        probe.start()
        status = run_as_main(stage.program, task.arguments)
        outcome = {"seconds": time.perf_counter() - started, **probe.finish()}
    else:
        profile = cProfile.Profile()
        os.register_at_fork(after_in_child=profile.disable)
        status = profile.runcall(run_as_main, stage.program, task.arguments)
        outcome = {"seconds": time.perf_counter() - started}
        if os.getpid() == process:
            profile.dump_stats(folder / PROFILE_FILE)
    user_files = stage.user_files.loaded()
    if os.getpid() == process:  # not a fork of the script's own that ran to the end
        outcome |= {"user_files": user_files, "uses_torch": "torch" in sys.modules}
        (folder / OUTCOME_FILE).write_text(json.dumps(outcome), encoding="ascii")
    if status or _needs_shutdown(user_files):
        sys.exit(status)
    # Python's own shutdown takes torch half a second, and here it has nothing to save.
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, ValueError):  # replaced or closed by the script
            stream.flush()  # type: ignore[union-attr]
    ctypes.CDLL(None).fflush(None)
    os._exit(0)


def _needs_shutdown(user_files: list[str]) -> bool:
    """Whether a file is still open for writing, or the script has finalisers of its own."""
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        with suppress(OSError):  # the one that listed the folder is closed by now
            writing = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            if descriptor > 2 and writing and stat.S_ISREG(os.fstat(descriptor).st_mode):
                return True
    return any(b"__del__" in Path(file).read_bytes() for file in user_files if Path(file).exists())

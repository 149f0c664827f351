"""One measurement, in the process that runs the script, and in the workers that it spawns."""

import ctypes
import faulthandler
import fcntl
import json
import os
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ...guard import linux
from ...guard.entry import enter
from .imports import ImportHooks, module_files
from .ownership import UserFiles
from .probe import Probe
from .protocol import LOG_FILE, STUCK_FILE, Program, Task, decode_task, encode
from .script import enter_folder, entry_files, run_as_main
from .workers import follow_scripts, follow_spawned_workers, load_own_modules_in_workers

SHOW_STACK = signal.SIGXFSZ
"""Makes the script write its stack down, even from native code. Python otherwise ignores it."""


class Stage:
    """What is set up once for a program, before any of its libraries is imported."""

    def __init__(self, program: Program) -> None:
        self.program = program
        enter_folder(program)
        self.entry_files = entry_files(program)
        first = self.entry_files[0] if self.entry_files else Path(program.cwd, program.target)
        main = first.parent if program.is_module and first.stem == "__init__" else first
        self.user_files = UserFiles(None if program.is_launcher else main, program.user_roots)
        self.hooks = ImportHooks()

    def constant_place(self) -> tuple[Path | None, str]:
        """The file and the name that `--set NAME` or `--set module.NAME` refers to."""
        module, _, name = (self.program.constant or "").rpartition(".")
        files = module_files(module) if module else self.entry_files
        return (files[-1] if files else None), name

    def prepare(self, task: Task) -> Probe:
        if task.size is not None:
            os.environ["SCALELAB_SIZE"] = str(task.size)
        follow_spawned_workers(self.hooks, encode(self.program), encode(task))
        load_own_modules_in_workers(self.hooks, self.user_files)
        follow_scripts(self.hooks, encode(self.program), encode(task))
        return Probe(task, self.user_files, self.hooks, self.constant_place())


def join_as_worker(program: str, task: str) -> None:
    Stage(Program(**json.loads(program))).prepare(decode_task(task)).start("", is_main=False)


def join_as_rank(launcher: str, task: str, *command: str) -> NoReturn:
    is_module, orders = command[0] == "-m", decode_task(task)
    program = Program(**json.loads(launcher))
    program.target, program.is_module, program.is_launcher = command[is_module], is_module, False
    program.cwd = str(Path.cwd())
    program.user_roots += [] if is_module else [str(Path(program.target).resolve().parent)]
    stage = Stage(program)
    probe = stage.prepare(orders)
    probe.start(str(stage.entry_files[-1]), is_main=True, rank=int(os.getenv("LOCAL_RANK", "0")))
    sys.exit(run_as_main(program, [*command[is_module + 1 :]], probe.finish))


def measure_afresh(program: str, task: str) -> NoReturn:
    """In a new interpreter, where a fork would not be safe."""
    measure(Stage(Program(**json.loads(program))), decode_task(task))


def measure(stage: Stage, task: Task) -> NoReturn:
    os.setsid()
    log = os.open(Path(task.folder, LOG_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    assert task.plan
    enter(task.plan, passed_on=[SHOW_STACK])
    if sys.platform == "linux":
        linux.call("prctl", linux.PR_SET_PDEATHSIG, signal.SIGKILL.value, 0, 0, 0)
    stuck = os.open(Path(task.folder, STUCK_FILE), os.O_WRONLY | os.O_CREAT)
    faulthandler.register(SHOW_STACK, stuck, all_threads=False)
    probe = stage.prepare(task)
    probe.start(str(stage.entry_files[-1]), is_main=True)
    status = run_as_main(stage.program, task.arguments, probe.finish)
    faulthandler.unregister(SHOW_STACK)
    with suppress(OSError):
        os.close(stuck)
    if status or _needs_shutdown(probe.user_files):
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

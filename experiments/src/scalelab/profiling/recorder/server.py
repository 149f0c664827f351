"""Starts a process for each task that scalelab sends, and cleans up after it.

When scalelab goes away, however it ended, the task pipe closes: the server then kills the script.
"""

import gc
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ...guard import linux
from ...guard.entry import stop
from . import constant
from .measurement import SHOW_STACK, Stage, measure
from .preload import preload
from .protocol import STOP_FILE, WEIGHING, Program, Reply, Task, decode_task, encode

# A script that was asked to stop and has not is in native code. It gets this long.
_GRACE_SECONDS = 2.0
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def serve(program_json: str, *descriptors: str) -> None:
    """The descriptors are the pipe of tasks and that of replies."""
    inherited = [*map(int, descriptors)]
    for descriptor in inherited:
        os.set_inheritable(descriptor, False)
    tasks = open(inherited[0], closefd=False)  # noqa: SIM115

    def reply(message: Reply) -> None:
        with suppress(BrokenPipeError):
            os.write(inherited[1], f"{encode(message)}\n".encode())

    stage = Stage(Program(**json.loads(program_json)))
    if problem := _problem(stage):
        sys.exit(problem)
    main = str(stage.entry_files[-1].resolve())
    file, name = stage.constant_place()
    own_size = 0
    with suppress(SyntaxError):
        own_size = constant.whole_number(file, name) if file and name else 0
    reply(Reply("main", main, is_users=stage.user_files[main], own_size=own_size))
    if sys.platform == "linux":
        linux.call("prctl", linux.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        preload(stage.entry_files, stage.user_files, lambda text: reply(Reply("importing", text)))
    stage.user_files.modules()  # each run would otherwise look at all of their files again
    gc.freeze()  # or each fork would copy every page of the libraries as it collects
    sys.stdout.flush()
    reply(Reply("ready"))
    for line in tasks:
        task = decode_task(line)
        started = _start(stage, task, inherited)
        process = started if isinstance(started, int) else started.pid
        reply(Reply("started", process=process))
        reply(_supervise(process, task, tasks.fileno()))
    os._exit(0)


def _start(stage: Stage, task: Task, own: list[int]) -> int | subprocess.Popen[bytes]:
    """Neither CUDA, once started, nor macOS's system libraries survive a fork, and a library
    reads its thread limit as it is imported."""
    cuda = sys.modules.get("torch.cuda")
    if sys.platform != "linux" or (cuda and cuda.is_initialized()) or task.on_one_thread:
        launch = [sys.executable, str(Path(__file__).with_name("launch.py"))]
        orders = [encode(stage.program), encode(task)]
        limits = dict.fromkeys(_THREAD_LIMITS if task.on_one_thread else (), "1")
        command = [*launch, "measurement:measure_afresh", *orders]
        return subprocess.Popen(command, env=os.environ | limits)
    if process := os.fork():
        return process
    for descriptor in own:
        os.close(descriptor)
    return measure(stage, task)


def _problem(stage: Stage) -> str | None:
    if not stage.entry_files:
        return f"{sys.executable} has no module {stage.program.target} to run."
    file, name = stage.constant_place()
    # A syntax error is the script's own failure, which it is left to report.
    with suppress(SyntaxError):
        if name and not stage.program.is_launcher and not (file and constant.defines(file, name)):
            return (
                f"--set {stage.program.constant}: {file or 'that module'} assigns no {name} at "
                "module level. For a constant in another file, write --set module.NAME."
            )
    return None


def _supervise(process: int, task: Task, tasks_fd: int) -> Reply:
    assert task.plan
    waiting, stop_file = select.poll(), Path(task.folder, STOP_FILE)
    waiting.register(tasks_fd, select.POLLIN)
    started = now = time.monotonic()
    deadline, kill_at, timed_out = started + task.timeout, None, False
    while not (ended := os.wait4(process, os.WNOHANG))[0]:
        # Each look takes the core or its cache from the script, so a long run gets few.
        is_abandoned = waiting.poll(min(100, 5 + 10 * (now - started)))
        now = time.monotonic()
        # A script that has ended fills that file.
        is_asked = stop_file.exists() and not stop_file.stat().st_size
        is_weighing = stop_file.exists() and stop_file.read_text() == WEIGHING
        if kill_at is None and (now > deadline or is_asked) and not is_weighing:
            timed_out, kill_at = now > deadline, now + _GRACE_SECONDS + task.timeout / 100
            os.kill(process, SHOW_STACK)
            stop_file.touch()
        if is_abandoned or (kill_at and now > kill_at and not is_weighing):
            stop(process, task.plan)
    # Whatever the script started and left running goes with it.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process, signal.SIGKILL)
    _kill_orphans()
    peak = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    status = os.waitstatus_to_exitcode(ended[1])
    return Reply(
        "ended", status=status, timed_out=timed_out, peak_bytes=peak, cpu_seconds=ended[2].ru_utime
    )


def _kill_orphans() -> None:
    """On Linux the server adopts them, also those that began a session of their own."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    while children.exists() and (orphans := children.read_text().split()):
        for orphan in map(int, orphans):
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)

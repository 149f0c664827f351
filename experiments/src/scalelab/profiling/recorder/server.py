"""Forks a process for each task that scalelab sends, and cleans up after it.

When scalelab goes away, however it ended, the task pipe closes: the server then kills the script
and puts the user's files back.
"""

import fcntl
import gc
import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import constant
from .journal import Journal
from .measurement import Stage, measure
from .preload import preload
from .protocol import LOG_FILE, Program, Task


def serve(program_json: str, tasks_fd: str, replies_fd: str) -> None:
    tasks, replies = os.fdopen(int(tasks_fd)), os.fdopen(int(replies_fd), "w", buffering=1)
    for pipe in (tasks, replies):
        os.set_inheritable(pipe.fileno(), False)
    stage = Stage(Program(**json.loads(program_json)))
    if problem := _problem(stage):
        sys.exit(problem)
    main = str(stage.entry_files[-1].resolve())
    print(json.dumps({"file": main, "is_users": stage.user_files[main]}), file=replies)
    preload(stage.entry_files, stage.user_files)
    gc.collect(1)  # or each fork would begin by collecting what the imports left
    sys.stdout.flush()
    print(json.dumps({"ready": True}), file=replies)
    for line in tasks:
        task = Task(**json.loads(line))
        turn = _wait_for_turn(tasks.fileno())
        process = os.fork()
        if process == 0:
            os.close(turn)
            tasks.close()
            replies.close()
            _detach_from_server(task)
            measure(stage, task)
        with suppress(BrokenPipeError):
            print(json.dumps({"process": process}), file=replies)
        reply = _supervise(process, task.timeout, tasks.fileno())
        if stage.program.protect_files:
            Journal(Path(task.journal)).undo(not task.probe, stage.program.spared_folder)
        os.close(turn)
        print(json.dumps(reply), file=replies)
    os._exit(0)


def _problem(stage: Stage) -> str | None:
    if not stage.entry_files:
        return f"{sys.executable} has no module {stage.program.target} to run."
    file, name = stage.constant_place()
    # A syntax error is the script's own failure, which it is left to report.
    with suppress(SyntaxError):
        if name and not (file and constant.defines(file, name)):
            return (
                f"--set {stage.program.constant}: {file or 'that module'} assigns no {name} at "
                "module level. For a constant in another file, write --set module.NAME."
            )
    return None


def _wait_for_turn(tasks_fd: int) -> int:
    """Lock the working folder. Another profile would take this one's output for the originals."""
    folder = os.open(".", os.O_RDONLY)
    while True:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if select.select([tasks_fd], [], [], 0.02)[0]:
                os._exit(0)
            continue
        except OSError:  # some network file systems cannot lock a folder
            pass
        return folder


def _detach_from_server(task: Task) -> None:
    os.setsid()
    log = os.open(Path(task.folder, LOG_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def _supervise(process: int, timeout: float, tasks_fd: int) -> dict[str, Any]:
    deadline, timed_out = time.monotonic() + timeout, False
    while True:
        ended, status, usage = os.wait4(process, os.WNOHANG)
        if ended:
            break
        abandoned = select.select([tasks_fd], [], [], 0.005)[0]
        timed_out = timed_out or time.monotonic() > deadline
        if abandoned or timed_out:
            os.kill(process, signal.SIGKILL)
    # Whatever the script started and left running goes with it.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process, signal.SIGKILL)
    return {
        "status": os.waitstatus_to_exitcode(status),
        "timed_out": timed_out,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }

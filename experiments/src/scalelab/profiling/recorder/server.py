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
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import constant
from .guard import linux
from .guard.entry import enter_view
from .guard.journal import Journal
from .guard.renames import answer_rename
from .guard.undo import undo
from .measurement import Stage, measure
from .preload import preload
from .protocol import LOG_FILE, Program, Task, decode_task


def serve(program_json: str, tasks_fd: str, replies_fd: str, *locks: str) -> None:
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
    if sys.platform == "linux":
        linux.call("prctl", linux.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for line in tasks:
        task = decode_task(line)
        turn = _wait_for_turn(tasks.fileno()) if task.journal else os.open(".", os.O_RDONLY)
        ours, theirs = socket.socketpair()
        process = os.fork()
        if process == 0:
            for descriptor in (turn, *map(int, locks)):
                os.close(descriptor)
            for pipe in (tasks, replies):
                pipe.close()
            ours.close()
            _detach_from_server(task)
            with theirs:
                if task.view:
                    enter_view(task.view, theirs)
            measure(stage, task)
        theirs.close()
        with suppress(BrokenPipeError):
            print(json.dumps({"process": process}), file=replies)
        with ours:
            listeners = socket.recv_fds(ours, 1, 1)[1]
        reply = _supervise(process, task.timeout, tasks.fileno(), listeners)
        if task.journal and task.journal.keeps_originals:
            undo(Journal(task.journal.folder), task.journal.spared)
        for descriptor in (turn, *listeners):
            os.close(descriptor)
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
    if sys.platform == "linux":
        linux.call("prctl", linux.PR_SET_PDEATHSIG, signal.SIGKILL.value, 0, 0, 0)
    log = os.open(Path(task.folder, LOG_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def _supervise(process: int, timeout: float, tasks_fd: int, listeners: list[int]) -> dict[str, Any]:
    deadline, timed_out = time.monotonic() + timeout, False
    waiting = select.poll()
    for descriptor in (tasks_fd, *listeners):
        waiting.register(descriptor, select.POLLIN)
    while True:
        ended, status, usage = os.wait4(process, os.WNOHANG)
        if ended:
            break
        events = dict(waiting.poll(5))
        for listener in listeners:
            if events.get(listener, 0) & select.POLLIN:
                answer_rename(listener)
        abandoned = tasks_fd in events
        timed_out = timed_out or time.monotonic() > deadline
        if abandoned or timed_out:
            os.kill(process, signal.SIGKILL)
    # Whatever the script started and left running goes with it.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process, signal.SIGKILL)
    _kill_orphans()
    return {
        "status": os.waitstatus_to_exitcode(status),
        "timed_out": timed_out,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }


def _kill_orphans() -> None:
    """On Linux the server adopts them, also those that began a session of their own."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    while children.exists() and (orphans := children.read_text().split()):
        for orphan in map(int, orphans):
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)

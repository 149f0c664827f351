"""Measuring: starts the recorder for one program and has it run tasks."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from scalelab.errors import BadInputError, ScriptFailedError
from scalelab.guard.guard import Allowed, Guard
from scalelab.guard.plan import Plan, Report
from scalelab.guard.written import WrittenFiles
from scalelab.profiling.measure.code import FrozenCode
from scalelab.profiling.measure.excerpts import Excerpts
from scalelab.profiling.measure.launcher import recorder_command
from scalelab.profiling.measure.notebooks import Notebook, read_notebook
from scalelab.profiling.measure.outcome import Outcome, log_tail, read_outcome
from scalelab.profiling.recorder.protocol import (
    LOG_FILE,
    PROGRESS_FILE,
    STOP_FILE,
    Program,
    Reply,
    Task,
    encode,
)
from scalelab.profiling.request import LAUNCHING_MODULES, Request

_PROGRESS_SECONDS = 1.0

_STEADY_DEFAULTS = {
    # The order of sets, and so the counts, stay the same from run to run.
    "PYTHONHASHSEED": "0",
    # Idle compute threads sleep. Spinning, they make times on a busy machine meaningless.
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # Otherwise a library that asks for CUDA as it is imported makes CUDA unusable in a fork.
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
}

Progress = Callable[[str], None]


def program_of(request: Request) -> Program:
    folders = [request.cwd, *request.source_dirs]
    if not (request.is_module or request.launcher):
        folders.append(str(request.path(request.target).parent))
    return Program(
        target=request.launcher or request.target,
        is_launcher=bool(request.launcher) or request.target in LAUNCHING_MODULES,
        notebook=str(request.path(request.target)) if request.target.endswith(".ipynb") else None,
        is_module=request.is_module,
        cwd=str(Path(request.cwd).resolve()),
        user_roots=folders,
        constant=request.constant,
    )


def _guard_for(request: Request, written: WrittenFiles) -> Guard:
    words = [word.rpartition("=")[2] for word in request.command]
    paths = [*words, request.data or ".", *request.more_data]
    named = [str(request.path(word)) for word in paths if len(word) < 256]
    allowed = Allowed(request.network, request.overwrite)
    return Guard(request.cwd, written, allowed, request.guard, named, not request.size_is_hidden)


class Session:
    """However it is left, the script is stopped and the user's files are as before."""

    def __init__(self, request: Request, written: WrittenFiles, code: FrozenCode) -> None:
        self.program = program_of(request)
        self._request, self._written, self.code = request, written, code
        self.python = str(Path(shutil.which(request.python or sys.executable) or "").absolute())
        self._count = 0
        self.notebook: Notebook | None = None
        self._is_ready = self.was_interrupted = False
        self._running: int | None = None
        self._uncollected: Plan | None = None

    def __enter__(self) -> Self:
        self.guard = _guard_for(self._request, self._written)
        self.scratch = Path(tempfile.mkdtemp(prefix="scalelab-")).resolve()
        try:
            data = [] if self._request.picks_data else self._request.data_paths
            self.excerpts = Excerpts(data, self.scratch, self.python, self._request.cwd)
            if self.program.notebook:
                self.notebook = read_notebook(Path(self.program.notebook))
                self.program.target = str(
                    self.scratch / Path(self.program.notebook).with_suffix(".py").name
                )
                Path(self.program.target).write_text(self.notebook.script, encoding="utf-8")
            self._start_recorder()
            if self.main_is_users:
                self.code.add_around(self.main_file)
        except BaseException as error:
            self.guard.close(delivers=False, may_stay=False)
            shutil.rmtree(self.scratch)
            if isinstance(error, OSError):
                raise BadInputError(f"Cannot run {self.python}: {error.strerror}.") from error
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with _uninterrupted():
            self._stop_recorder()
            try:
                if self._uncollected:
                    report = Report.load(self._uncollected)
                    self.guard.collect(self._uncollected, report, keeps_new_files=False)
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
                self.guard.close(kind is not KeyboardInterrupt, not self._request.size_is_hidden)

    def measure(
        self,
        request: Request,
        size: int | None,
        progress: Progress = lambda _: None,
        keeps_new_files: bool = False,
        replaced: dict[str, str | None] | None = None,
        **options: Any,
    ) -> Outcome:
        """Run the script once. `replaced` are files with stand-ins; `options` are a `Task`'s."""
        self._count += 1
        (folder := self.scratch / str(self._count)).mkdir()
        limits: dict[str, Any] = {
            "timeout": request.timeout,
            "steps": request.steps,
            "seconds": request.seconds,
        }
        self._wait_until_ready(request.timeout)
        stand_ins = {**self.code.stand_ins(), **self.excerpts.at(size), **(replaced or {})}
        plan = self._uncollected = self.guard.plan([str(self.scratch)], stand_ins)
        task = Task(str(folder), request.arguments(size), size, plan=plan, **limits | options)
        reply, report = self._run(task, progress), Report.load(plan)
        outcome = read_outcome(task, reply, report.was_waiting)
        with _uninterrupted():
            self._uncollected = None
            is_only_run = bool(outcome.problem) and self._count == 1
            self.guard.collect(plan, report, keeps_new_files or is_only_run)
        self.code.add_imported(map(request.path, outcome.measurement.main.user_files))
        outcome.advice = self.guard.advice(report, log_tail(folder)) if outcome.problem else ""
        return outcome

    def real_size(self) -> int:
        """That at which the user runs the script, or 0 if it is not known."""
        return self.excerpts.rows() if self._request.data else self._own_size

    def _start_recorder(self) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self._tasks, self._replies = os.fdopen(tasks, "w"), os.fdopen(replies, "rb", buffering=0)
        arguments = [encode(self.program), str(their_tasks), str(their_replies)]
        with (self.scratch / LOG_FILE).open("wb") as log:
            self._recorder = subprocess.Popen(
                recorder_command([self.python], "server:serve", *arguments),
                cwd=self._request.cwd,
                env={**_STEADY_DEFAULTS, **os.environ, **self.guard.variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(their_tasks, their_replies),
                start_new_session=True,
            )
        os.close(their_tasks)
        os.close(their_replies)
        if not (greeting := self._replies.readline()):
            self._recorder.wait()
            self._stop_recorder()
            reason = log_tail(self.scratch)
            raise BadInputError(reason or f"{self.python} is not a Python interpreter.")
        main = Reply(**json.loads(greeting))
        self.main_file, self.main_is_users = Path(main.text), main.is_users
        self._own_size = main.own_size

    def _stop_recorder(self) -> None:
        with suppress(BrokenPipeError):
            self._tasks.close()
        if not self._is_ready:
            self._recorder.kill()  # it is still importing, and has started nothing
        if self._recorder.wait() < 0 and self._running:
            with suppress(ProcessLookupError):
                os.killpg(self._running, signal.SIGKILL)
        self._replies.close()

    def _wait_until_ready(self, timeout: float) -> None:
        deadline, importing = time.monotonic() + timeout, ""
        while not self._is_ready:
            if (reply := self._reply(deadline - time.monotonic())) is None:
                raise ScriptFailedError(f"`{importing}` ran past the limit of {timeout:g} s.")
            importing, self._is_ready = reply.text, reply.kind == "ready"

    def _run(self, task: Task, progress: Progress) -> Reply:
        """In one long run, a first Ctrl-C stops the script and keeps what was seen."""
        with suppress(BrokenPipeError):  # the missing reply is reported below
            print(encode(task), file=self._tasks, flush=True)
        stop, status = Path(task.folder, STOP_FILE), Path(task.folder, PROGRESS_FILE)
        while True:
            try:
                reply = self._reply(_PROGRESS_SECONDS)
                if reply is None and task.mode == "steps" and status.exists():
                    progress(status.read_text())
            except KeyboardInterrupt:
                if (
                    task.mode != "steps"
                    or task.size is not None
                    or task.inspection
                    or stop.exists()
                ):
                    raise
                stop.touch()
                self.was_interrupted = True
                continue
            if reply and reply.kind == "ended":
                self._running = None
                return reply
            self._running = reply.process if reply else self._running

    def _reply(self, timeout: float) -> Reply | None:
        if not select.select([self._replies], [], [], max(0.0, timeout))[0]:
            return None
        if not (line := self._replies.readline()):
            raise ScriptFailedError(
                "The process that starts the script ended, perhaps while importing its libraries."
                f"\n{log_tail(self.scratch)}"
            )
        return Reply(**json.loads(line))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A second Ctrl-C must not cut short the clearing up."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)

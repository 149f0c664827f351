"""Measuring: starts the recorder for one program and has it run tasks."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scalelab.errors import BadInputError, ScriptFailedError
from scalelab.profiling.measure.excerpts import write_excerpt
from scalelab.profiling.measure.guards import choose_guard
from scalelab.profiling.measure.journal_guard import JournalGuard
from scalelab.profiling.measure.launcher import recorder_command
from scalelab.profiling.measure.written import WrittenFiles
from scalelab.profiling.recorder.protocol import LOG_FILE, OUTCOME_FILE, Program, Task, encode
from scalelab.profiling.request import Request

_LOG_TAIL_BYTES, _LOG_TAIL_LINES = 4000, 20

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


@dataclass(frozen=True)
class Measurement:
    size: int
    folder: Path
    seconds: float
    peak_bytes: int
    outcome: dict[str, Any]


class MeasurementFailedError(ScriptFailedError):
    def __init__(self, size: int, what: str, folder: Path, advice: str, timed_out: bool) -> None:
        self.size, self.log, self.timed_out = size, folder / LOG_FILE, timed_out
        tail = _tail(self.log)
        self.last_line = tail.rpartition("\n")[2] or what
        ending = f" Its output ends:\n\n{tail}" if tail else ""
        super().__init__(f"At size {size:,} the script {what}.{ending}\n\n{advice}".strip())


def program_of(request: Request) -> Program:
    folders = [request.cwd, *request.source_dirs]
    if not request.is_module:
        folders.append(str(request.path(request.target).parent))
    return Program(
        target=request.target,
        is_module=request.is_module,
        cwd=str(Path(request.cwd).resolve()),
        user_roots=folders,
        constant=request.constant,
        redirects_data=bool(request.data),
    )


class Session:
    """However it is left, the script is stopped and the user's files are as before."""

    def __init__(self, request: Request, written: WrittenFiles) -> None:
        self.program = program_of(request)
        self._request, self._written = request, written
        self._python = str(Path(shutil.which(request.python or sys.executable) or "").absolute())
        self._count = 0
        self._is_ready = False
        self._running: int | None = None
        self._uncollected: Task | None = None

    def __enter__(self) -> Self:
        self.guard = choose_guard(self._request, self._written)
        self.program.redirects_data &= self.guard.redirects_data
        self._scratch = Path(tempfile.mkdtemp(prefix="scalelab-")).resolve()
        try:
            self._start_recorder()
        except BaseException as error:
            self.guard.close(delivers=False, may_stay=False)
            shutil.rmtree(self._scratch)
            if isinstance(error, OSError):
                raise BadInputError(f"Cannot run {self._python}: {error.strerror}.") from error
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with _uninterrupted():
            self._stop_recorder()
            try:
                if self._uncollected:
                    self.guard.collect(self._uncollected, keeps_new_files=False)
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)
                self.guard.close(kind is not KeyboardInterrupt, not self._request.size_is_hidden)

    def measure(self, request: Request, size: int, **options: Any) -> Measurement:
        """Run the script once. `options` are those of a `Task`."""
        self._count += 1
        (folder := self._scratch / str(self._count)).mkdir()
        task = Task(str(folder), request.arguments(size), size, request.timeout, **options)
        self.guard.protect(task, self.excerpts(size))
        self._uncollected = task
        reply = self._run(task)
        problem = _problem(reply, task)
        with _uninterrupted():
            self._uncollected = None
            self.guard.collect(
                task, not task.probe and (bool(problem) or size == request.sizes[-1])
            )
        if problem:
            advice = self.guard.advice(_tail(folder / LOG_FILE))
            raise MeasurementFailedError(size, problem, folder, advice, reply["timed_out"])
        outcome = json.loads((folder / OUTCOME_FILE).read_bytes())
        return Measurement(size, folder, outcome["seconds"], reply["peak_bytes"], outcome)

    def excerpts(self, size: int) -> dict[str, str]:
        """Each data file, with the excerpt that stands in for it."""
        if not self._request.data:
            return {}
        source = self._request.path(self._request.data)
        excerpt = self._scratch / f"first-{size}" / source.name
        if not excerpt.exists():
            excerpt.parent.mkdir()
            write_excerpt(source, excerpt, size, self._python)
        return {str(source.resolve()): str(excerpt)}

    def _start_recorder(self) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self._tasks, self._replies = os.fdopen(tasks, "w"), os.fdopen(replies)
        # While either process lives, the journal is not taken for abandoned.
        locks = [self.guard.lock] if isinstance(self.guard, JournalGuard) else []
        arguments = [encode(self.program), *map(str, (their_tasks, their_replies, *locks))]
        with (self._scratch / LOG_FILE).open("wb") as log:
            self._recorder = subprocess.Popen(
                recorder_command([self._python], "server:serve", *arguments),
                cwd=self._request.cwd,
                env={**_STEADY_DEFAULTS, **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(their_tasks, their_replies, *locks),
                start_new_session=True,
            )
        os.close(their_tasks)
        os.close(their_replies)
        if not (greeting := self._replies.readline()):
            self._recorder.wait()
            self._stop_recorder()
            reason = _tail(self._scratch / LOG_FILE)
            raise BadInputError(reason or f"{self._python} is not a Python interpreter.")
        main = json.loads(greeting)
        self.main_file, self.main_is_users = Path(main["file"]), bool(main["is_users"])

    def _stop_recorder(self) -> None:
        with suppress(BrokenPipeError):
            self._tasks.close()
        if not self._is_ready:
            self._recorder.kill()  # it is still importing, and has started nothing
        if self._recorder.wait() < 0 and self._running:
            with suppress(ProcessLookupError):
                os.killpg(self._running, signal.SIGKILL)
        self._replies.close()

    def _run(self, task: Task) -> dict[str, Any]:
        self._is_ready = self._is_ready or self._reply()["ready"]
        with suppress(BrokenPipeError):  # the missing reply is reported below
            print(encode(task), file=self._tasks, flush=True)
        self._running = self._reply()["process"]
        reply = self._reply()
        self._running = None
        return reply

    def _reply(self) -> dict[str, Any]:
        if not (line := self._replies.readline()):
            raise ScriptFailedError(
                "The process that starts the script ended, perhaps while importing its libraries."
                f"\n{_tail(self._scratch / LOG_FILE)}"
            )
        reply: dict[str, Any] = json.loads(line)
        return reply


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A second Ctrl-C must not cut short putting files back."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _problem(reply: dict[str, Any], task: Task) -> str | None:
    status = reply["status"]
    if reply["timed_out"]:
        return f"ran past the limit of {task.timeout:g} s. Use smaller sizes, or raise --timeout"
    if status < 0:
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"
    if status:
        return f"failed with exit status {status}"
    if not Path(task.folder, OUTCOME_FILE).exists():
        return "left through os._exit or exec, so its profile was never saved"
    return None


def _tail(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(lines[-_LOG_TAIL_LINES:]).strip("\n")

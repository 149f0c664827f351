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

from scalelab.errors import BadInputError, ScalelabError, ScriptFailedError
from scalelab.profiling import recorder
from scalelab.profiling.aftermath import Aftermath
from scalelab.profiling.excerpts import write_excerpt
from scalelab.profiling.recorder.journal import Journal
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
    def __init__(self, size: int, what: str, folder: Path, *, timed_out: bool = False) -> None:
        self.size, self.log, self.timed_out = size, folder / LOG_FILE, timed_out
        tail = _tail(self.log)
        self.last_line = tail.rpartition("\n")[2] or what
        ending = f" Its output ends:\n\n{tail}" if tail else ""
        super().__init__(f"At size {size:,} the script {what}.{ending}")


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
        data_file=request.data and str(request.path(request.data)),
        protect_files=not request.overwrite,
    )


class Session:
    """However it is left, the script is stopped and the user's files are as before."""

    def __init__(self, request: Request, aftermath: Aftermath) -> None:
        self.program = program_of(request)
        self._request, self._aftermath = request, aftermath
        self._python = str(Path(shutil.which(request.python or sys.executable) or "").absolute())
        self._journals: list[Journal] = []
        self._is_ready = False
        self._running: int | None = None

    def __enter__(self) -> Self:
        self._scratch = Path(tempfile.mkdtemp(prefix="scalelab-")).resolve()
        try:
            self._start_recorder()
        except BaseException as error:
            shutil.rmtree(self._scratch)
            if isinstance(error, OSError):
                raise BadInputError(f"Cannot run {self._python}: {error.strerror}.") from error
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with _uninterrupted():
            self._stop_recorder()
            if self.program.protect_files:
                self._check_files_are_back()
            if kind is not KeyboardInterrupt:
                self._aftermath.settle(self.program)
            shutil.rmtree(self._scratch, ignore_errors=True)

    def measure(self, request: Request, size: int, **options: Any) -> Measurement:
        """Run the script once. `options` are those of a `Task`."""
        folder = self._scratch / str(len(self._journals))
        journal = Journal(folder / "journal")
        journal.folder.mkdir(parents=True)
        task = Task(
            folder=str(folder),
            journal=str(journal.folder),
            arguments=request.arguments(size),
            size=size,
            timeout=request.timeout,
            data_excerpt=self.excerpt(size),
            **options,
        )
        self._journals.append(journal)
        reply = self._run(task)
        if self.program.protect_files:
            self._check_files_are_back()
        problem = _problem(reply, task)
        if not task.probe:
            self._aftermath.note(journal, is_last=bool(problem) or size == request.sizes[-1])
        if problem:
            raise MeasurementFailedError(size, problem, folder, timed_out=reply["timed_out"])
        outcome = json.loads((folder / OUTCOME_FILE).read_bytes())
        return Measurement(size, folder, outcome["seconds"], reply["peak_bytes"], outcome)

    def excerpt(self, size: int) -> str | None:
        if not self.program.data_file:
            return None
        source = Path(self.program.data_file)
        excerpt = self._scratch / f"first-{size}" / source.name
        if not excerpt.exists():
            excerpt.parent.mkdir()
            write_excerpt(source, excerpt, size, self._python)
        return str(excerpt)

    def _start_recorder(self) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self._tasks, self._replies = os.fdopen(tasks, "w"), os.fdopen(replies)
        launcher = Path(recorder.__file__).with_name("launch.py")
        arguments = [encode(self.program), str(their_tasks), str(their_replies)]
        with (self._scratch / LOG_FILE).open("wb") as log:
            self._recorder = subprocess.Popen(
                [self._python, launcher, *arguments],
                cwd=self._request.cwd,
                env={**_STEADY_DEFAULTS, **os.environ},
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

    def _check_files_are_back(self) -> None:
        """The recorder has put them back, unless it was killed or met an error."""
        for journal in self._journals[-1:]:
            if failures := journal.undo(keep_new=False, spared=self.program.spared_folder):
                listed = "".join(f"\n  {path}: {e.strerror}" for path, e in failures.items())
                raise ScalelabError(
                    f"These files could not be put back as they were:{listed}\n"
                    f"Each original is kept under {journal.folder}, beside a note of its path."
                )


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

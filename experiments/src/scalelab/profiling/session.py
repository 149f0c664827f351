"""Measuring: starts the recorder for one program and has it run tasks."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scalelab.errors import BadInputError, ScalelabError, ScriptFailedError
from scalelab.profiling import recorder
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
        user_roots=folders,
        constant=request.constant,
        data_file=request.data and str(request.path(request.data)),
        protect_files=not request.overwrite,
    )


class Session:
    """On leaving, however that happens, no process is left and the user's files are as before."""

    def __init__(self, request: Request, keep_new_files: bool) -> None:
        self.program = program_of(request)
        self.files_written: dict[str, bool] = {}
        self._request, self._keep_new_files = request, keep_new_files
        self._python = str(Path(shutil.which(request.python or sys.executable) or "").absolute())
        self._journals: list[Journal] = []
        self._last_runs: list[Journal] = []

    def __enter__(self) -> Self:
        self._scratch = Path(tempfile.mkdtemp(prefix="scalelab-")).resolve()
        try:
            self._start_recorder()
        except BaseException:
            shutil.rmtree(self._scratch)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A second Ctrl-C must not cut short putting files back.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            self._stop_recorder()
            if self.program.protect_files:
                self._settle_files(keep_new=self._keep_new_files and kind is not KeyboardInterrupt)
            shutil.rmtree(self._scratch, ignore_errors=True)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def measure(self, request: Request, size: int, **options: Any) -> Measurement:
        """Run the script once. `options` are those of a `Task`."""
        folder = self._scratch / str(len(self._journals))
        folder.mkdir()
        journal = Journal(folder / "journal")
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
        with suppress(BrokenPipeError):  # the missing reply is reported below
            print(encode(task), file=self._tasks, flush=True)
        reply = self._reply()
        problem = _problem(reply, task)
        if not task.probe:
            # What is left behind is what one run, the last at this request, would leave.
            is_last = bool(problem) or size == request.sizes[-1] or request.overwrite
            self._last_runs += [journal] if is_last else []
            written = journal.files_written().items()
            self.files_written |= {path: new for path, new in written if is_last or not new}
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
            self._stop_recorder()
            reason = _tail(self._scratch / LOG_FILE)
            raise BadInputError(reason or f"{self._python} is not a Python interpreter.")
        main = json.loads(greeting)
        self.main_file, self.main_is_users = Path(main["file"]), bool(main["is_users"])

    def _stop_recorder(self) -> None:
        with suppress(BrokenPipeError):
            self._tasks.close()
        self._recorder.wait()
        self._replies.close()

    def _reply(self) -> dict[str, Any]:
        if not (line := self._replies.readline()):
            raise ScriptFailedError(
                "The process that starts the script ended, perhaps while importing its libraries."
                f"\n{_tail(self._scratch / LOG_FILE)}"
            )
        reply: dict[str, Any] = json.loads(line)
        return reply

    def _settle_files(self, keep_new: bool) -> None:
        try:
            for journal in self._journals:
                journal.undo()  # the recorder has done so, unless it was killed
            for journal in self._last_runs if keep_new else []:
                journal.bring_back_new_files()
        except OSError as error:
            raise ScalelabError(
                f"Could not put back a file that the script changed: {error}. "
                f"Its original is kept under {self._scratch}."
            ) from error


def _problem(reply: dict[str, Any], task: Task) -> str | None:
    status = reply["status"]
    if reply["timed_out"]:
        return f"ran past the limit of {task.timeout:g} s. Use smaller sizes, or raise --timeout"
    if status < 0:
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return f"was killed by {signal.Signals(-status).name}{hint}"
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

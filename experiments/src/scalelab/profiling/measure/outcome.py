"""Reads what one run of the script left in its folder."""

import json
import linecache
import re
import signal
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from scalelab.errors import ScriptFailedError
from scalelab.profiling.judge.sizes.comparison import SHARE_OF_RUN
from scalelab.profiling.measure.weighings import add_weighings
from scalelab.profiling.model.recording import Ending, Measurement, Purpose
from scalelab.profiling.recorder.protocol import (
    LOG_FILE,
    MAIN_FILE,
    STUCK_FILE,
    WORKER_FILES,
    Reply,
    Task,
)
from scalelab.profiling.recorder.recording import Frame, Process, Stack
from scalelab.validation import validated

_LOG_TAIL_BYTES, _LOG_TAIL_LINES = 4000, 20


@dataclass
class Outcome:
    """With a `problem`, the measurement is as far as the script got."""

    folder: Path
    measurement: Measurement
    problem: str | None
    advice: str = ""

    @property
    def last_line(self) -> str:
        """Or the exception's first, if its message goes on for more."""
        tail = log_tail(self.folder)
        errors = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", tail, re.MULTILINE)
        return errors[-1] if errors else tail.rpartition("\n")[2] or self.problem or ""

    def checked(self) -> "Outcome":
        if self.problem:
            raise MeasurementFailedError(self)
        return self


class MeasurementFailedError(ScriptFailedError):
    def __init__(self, outcome: Outcome) -> None:
        self.size, self.log = outcome.measurement.size, outcome.folder / LOG_FILE
        where = "The" if self.size is None else f"At size {self.size:,} the"
        ending = f" Its output ends:\n\n{tail}" if (tail := log_tail(outcome.folder)) else ""
        super().__init__(f"{where} script {outcome.problem}.{ending}\n\n{outcome.advice}".strip())


def read_outcome(task: Task, reply: Reply, was_waiting: bool) -> Outcome:
    folder = Path(task.folder)
    main = _read(folder / MAIN_FILE) if (folder / MAIN_FILE).exists() else Process(is_main=True)
    workers = [_read(file) for file in sorted(folder.glob(WORKER_FILES.format("*")))]
    _drop_quick_imports(main)
    for process in (each for each in (main, *workers) if each.name):
        add_weighings(process, folder)
    stuck = _stuck_frames(folder, main)
    if reply.timed_out and main.ending == "running" and stuck:
        _charge_the_rest(main, stuck, reply.cpu_seconds)
    waiting = "was stopped, as it only waited for the network"
    problem = waiting if was_waiting else _problem(reply, task, main, stuck)
    ending: Ending = "finished" if main.ending == "finished" else "stopped"
    ending = "timed_out" if reply.timed_out else "failed" if problem else ending
    ranks = sorted(
        (each for each in workers if each.rank is not None), key=lambda each: each.rank or 0
    )
    if ranks and not main.passes:  # it only launched them
        main, workers = ranks[0], [each for each in workers if each is not ranks[0]]
        ending = "stopped" if ending == "finished" and main.ending != "finished" else ending
    change = task.fix.change if task.fix else None
    # The copies that weighed the heap are children too, and must not count.
    peak = max(each.peak_bytes for each in (main, *workers)) or reply.peak_bytes
    mode: Purpose = task.mode
    if task.inspection:
        mode = "whole_heap" if task.inspection.weigh_at else "inspection"
    measurement = Measurement(task.size, mode, [main, *workers], ending, peak, change)
    return Outcome(folder, measurement, problem)


def log_tail(folder: Path) -> str:
    if not (log := folder / LOG_FILE).exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(lines[-_LOG_TAIL_LINES:]).strip("\n")


def _read(file: Path) -> Process:
    return validated(json.loads(file.read_bytes()), Process)


def _drop_quick_imports(process: Process) -> None:
    """Those of a large package of the user's: judging them would mean parsing every file of it."""
    uncounted, seconds, importing = {*process.uncounted_files}, defaultdict[str, float](float), {}
    for at, stack in enumerate(process.stacks if uncounted else ()):
        frames = (process.frames[index] for index in reversed(stack.frames))
        module = next((frame.file for frame in frames if frame.function == "<module>"), None)
        if module in uncounted:
            importing[at] = module
            seconds[module] += stack.wall
    for at, module in importing.items():
        if seconds[module] < SHARE_OF_RUN * process.seconds:
            process.stacks[at] = Stack([], [])


def _problem(reply: Reply, task: Task, main: Process, stuck: list[Frame]) -> str | None:
    if reply.timed_out:
        where = ""
        for file, line, *_ in [frame for frame in stuck if frame.is_users][-1:]:
            where = f", in {Path(file).name}:{line}: `{linecache.getline(file, line).strip()}`"
        advice = "Use smaller sizes, or raise --timeout"
        return f"ran past the limit of {task.timeout:g} s{where}. {advice}"
    if reply.status == -signal.SIGKILL and main.ending == "stopped":
        return None
    if reply.status < 0:
        hint = ", as happens when memory runs out" if -reply.status == signal.SIGKILL else ""
        return f"was killed by signal {-reply.status} ({signal.strsignal(-reply.status)}){hint}"
    if reply.status:
        return f"failed with exit status {reply.status}"
    if main.ending == "running":
        return "left through os._exit or exec, so its profile was never saved"
    return None


def _stuck_frames(folder: Path, main: Process) -> list[Frame]:
    """Where it was when it was asked to stop, outermost first."""
    file = folder / STUCK_FILE
    lines = re.findall(
        r'File "(.+)", line (\d+) in (.+)', file.read_text() if file.exists() else ""
    )
    own = {*main.user_files, *(frame.file for frame in main.frames if frame.is_users)}
    first_lines = {(frame.file, frame.function): frame.first_line for frame in main.frames}
    return [
        Frame(file, int(line), name, first_lines.get((file, name), 1), file in own)
        for file, line, name in lines[::-1]
        if "/profiling/recorder/" not in file and not file.startswith("<frozen")
    ]


def _charge_the_rest(main: Process, frames: list[Frame], cpu_seconds: float) -> None:
    """It never came back from a native call, which so took all of the time since its last save."""
    seconds = max(0.0, cpu_seconds - main.cpu_seconds)
    indices = [*range(len(main.frames), len(main.frames) + len(frames))]
    main.frames += frames
    main.stacks.append(Stack(indices, [], cpu=seconds, wall=seconds, samples=1))
    main.seconds += seconds

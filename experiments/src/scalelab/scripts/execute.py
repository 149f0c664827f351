"""Runs an experiment's script once, into a folder."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from scalelab.inputs.frozen import Frozen
from scalelab.inputs.reaper import reaper_command
from scalelab.inputs.seen import Seen
from scalelab.scripts.experiment import ScriptExperiment
from scalelab.scripts.inputs import ScriptInputs, world_of
from scalelab.scripts.outcome import LOG_FILE, OUTPUT_FOLDER, ScriptOutcome, read_outcome

_POLL_SECONDS = 0.1
# Many scripts save a checkpoint when they are interrupted.
_GRACE_SECONDS = 10.0


class ScriptInterrupted(KeyboardInterrupt):
    def __init__(self, outcome: ScriptOutcome) -> None:
        self.outcome = outcome


def run_script(
    experiment: ScriptExperiment,
    overrides: Mapping[str, Any],
    folder: Path,
    python: Path,
    frozen: Frozen,
    threads: int | None = None,
    echo: IO[bytes] | None = None,
    is_stopped: Callable[[], bool] = lambda: False,
) -> tuple[ScriptOutcome, Seen]:
    """A failure of the script is in the outcome."""
    folder = folder.absolute()
    (output := folder / OUTPUT_FOLDER).mkdir(parents=True, exist_ok=True)
    command, clock = experiment.command(overrides, output), time.monotonic()
    world = world_of(experiment, frozen, threads)
    inputs = ScriptInputs(experiment, command, folder, world)
    with (folder / LOG_FILE).open("wb") as log:
        process = subprocess.Popen(
            [python, *command],
            cwd=experiment.folder,
            env={**world.variables, **script_variables(python, output), **inputs.variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def meanwhile() -> bool:
        inputs.catch_up()
        return is_stopped()

    reaper = reaper_command(process.pid, inputs.mark)
    with subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True):
        limit = experiment.timeout
        error, interrupted = _supervise(process, folder / LOG_FILE, limit, echo, meanwhile)
    outcome = read_outcome(folder, experiment.metrics, time.monotonic() - clock, error)
    seen = inputs.settle(outcome)
    if interrupted:
        raise ScriptInterrupted(outcome)
    return outcome, seen


def script_variables(python: Path, output: Path) -> dict[str, str]:
    return {
        "SCALELAB_OUTPUT": str(output),
        # A `python` or `torchrun` that the script starts is that of its own environment.
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        # Otherwise the order of a set of strings differs from run to run.
        "PYTHONHASHSEED": os.getenv("PYTHONHASHSEED", "0"),
    }


def _supervise(
    process: subprocess.Popen[bytes],
    log: Path,
    timeout: float | None,
    echo: IO[bytes] | None,
    is_stopped: Callable[[], bool],
) -> tuple[str | None, bool]:
    """How the script failed, if it did, and whether that was by Ctrl-C."""
    deadline, error, interrupted = time.monotonic() + (timeout or float("inf")), None, False
    with log.open("rb") as printed:

        def pass_on() -> None:
            if echo:
                with suppress(BrokenPipeError):
                    echo.write(printed.read())
                    echo.flush()

        try:
            while process.returncode is None and not error:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                    break
                pass_on()
                if time.monotonic() > deadline:
                    error = f"The script ran past its limit of {timeout:g} s."
                elif is_stopped():
                    error = "The script was interrupted."
        except KeyboardInterrupt:
            error, interrupted = "The script was interrupted.", True
        finally:
            _end(process)
            pass_on()
    return error or _failure(process.returncode), interrupted


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt, ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _failure(status: int) -> str | None:
    if status >= 0:
        return f"The script failed with exit status {status}." if status else None
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"The script was killed by signal {-status} ({signal.strsignal(-status)}){hint}."

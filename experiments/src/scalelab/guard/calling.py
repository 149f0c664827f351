"""Calls a function of scalelab's own, which runs the user's code, in a guarded child process."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from scalelab.errors import ScalelabError, ScriptFailedError

from .entry import enter, stop
from .guard import Allowed, Guard
from .plan import Report
from .written import WrittenFiles

Result = TypeVar("Result")


def call_guarded(
    function: Callable[[], Result], folder: Path, allowed: Allowed
) -> tuple[Result, str]:
    """Only what it writes in `folder` stays. Also returns what to say if it missed the network."""
    folder.mkdir(parents=True, exist_ok=True)
    guard, answer = Guard(os.getcwd(), WrittenFiles(folder), allowed), folder / ".answer"
    try:
        plan = guard.plan([str(folder)])
        sys.stdout.flush()
        if not (process := os.fork()):
            try:
                os.environ.update(guard.variables)
                enter(plan)
                answer.write_bytes(pickle.dumps(_result_or_error(function)))
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        try:
            os.waitpid(process, 0)
        except KeyboardInterrupt:
            stop(process, plan)
            os.waitpid(process, 0)
            raise
        report = Report.load(plan)
    finally:
        guard.close(delivers=False, may_stay=False)
    stopped = ScriptFailedError("The run was stopped before its end.")
    result = pickle.loads(answer.read_bytes()) if answer.exists() else stopped
    if isinstance(result, ScalelabError):
        raise type(result)(f"{result}\n{guard.advice(report, str(result))}".strip())
    return result, guard.advice(report, "")


def _result_or_error(function: Callable[[], Result]) -> Result | ScalelabError:
    try:
        return function()
    except ScalelabError as error:
        return error

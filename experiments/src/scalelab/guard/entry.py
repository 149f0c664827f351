"""Puts the calling process under a guard.

On Linux it forks. The child returns, and is the run. The parent stays as its supervisor, and ends
as the run did. If the supervisor is killed, the kernel kills the run.
"""

import os
import resource
import signal
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

from . import linux, macos, network, redirect
from .files import remove_own_folder
from .journal import Journal
from .mounts import SHARED_FOLDERS, SHARED_MEMORY
from .overlay import enter_overlay
from .plan import Plan, Report
from .refusals import Refusals, WaitingForNetworkError
from .renames import OVERLAY_HANDLERS
from .syscalls import install_filter
from .tracer import Handlers, Tracer
from .unix_sockets import UnixSockets


class _Stopped(BaseException):
    pass


def is_supervised(plan: Plan) -> bool:
    return sys.platform == "linux" and plan.guards_anything


def stop(process: int, plan: Plan) -> None:
    """Ends, at once, the run of a process that has called `enter`."""
    os.kill(process, signal.SIGTERM if is_supervised(plan) else signal.SIGKILL)


def enter(plan: Plan, passed_on: Iterable[int] = ()) -> None:
    """`passed_on` are the signals that reach the run when they are sent to the caller's id."""
    if not plan.guards_anything:
        return
    if sys.platform == "darwin":
        macos.enter(plan)
        return
    if plan.guard == "overlay":
        enter_overlay(plan)
    linux.call("prctl", linux.PR_SET_PDEATHSIG, signal.SIGKILL.value, 0, 0, 0)
    supervisor = _Supervisor(plan)
    waiting, go_on = os.pipe()
    if process := os.fork():
        supervisor.supervise(process, go_on, passed_on)
    os.close(go_on)
    if not os.read(waiting, 1):
        os._exit(1)
    os.close(waiting)
    missing = [*network.MISSING_CALLS]
    if plan.guard == "journal":
        missing += redirect.MISSING_CALLS
        # A second line of defence: a write that is not led into the view fails.
        linux.forbid_writes_outside([plan.folder, *plan.shared, *SHARED_FOLDERS])
    install_filter({name for each in supervisor.handlers for name in each}, missing)


class _Supervisor:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._report, self._refusals = plan, Report(), Refusals()
        self._made_in_memory: set[str] = set()
        self.handlers: list[Handlers] = [OVERLAY_HANDLERS] if plan.guard == "overlay" else []
        if plan.guard == "journal":
            journal = Journal(plan)
            journal.create()
            files = redirect.Redirect(plan, journal)
            self.handlers += [files.handlers, UnixSockets(journal, files).handlers]
            self._report.origins, self._made_in_memory = journal.origins, files.made_in_memory
            self._report.stale = files.stale
        if not plan.network:
            self.handlers.append(network.Network(self._refusals).handlers)

    def supervise(self, process: int, go_on: int, passed_on: Iterable[int]) -> NoReturn:
        try:
            status = self._follow(process, go_on, passed_on)
            for name in self._made_in_memory:
                _remove(os.path.join(SHARED_MEMORY, name))
            self._report.refused = self._refusals.addresses
            self._report.save(self._plan)
            if status < 0:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                with suppress(OSError):  # that of SIGKILL cannot be set
                    signal.signal(-status, signal.SIG_DFL)
                os.kill(os.getpid(), -status)
            os._exit(status)
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def _follow(self, process: int, go_on: int, passed_on: Iterable[int]) -> int:
        tracer = Tracer(process)
        self._refusals.threads = tracer.threads
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run gets its own
        for number in passed_on:
            signal.signal(number, lambda number, _: _pass_on(process, number))
        try:
            signal.signal(signal.SIGTERM, _stop_following)
            os.write(go_on, b".")
            status = os.waitstatus_to_exitcode(tracer.follow(*self.handlers))
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        except (_Stopped, WaitingForNetworkError) as reason:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self._report.was_waiting = isinstance(reason, WaitingForNetworkError)
            status = -signal.SIGKILL
        tracer.kill_all()
        return status


def _stop_following(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Stopped


def _pass_on(process: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(process, number)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        try:
            os.unlink(path)
        except IsADirectoryError:
            remove_own_folder(path)

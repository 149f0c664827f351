"""Brings the recorder into the processes that the script starts."""

import atexit
import json
import os
import runpy
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import filterfalse, takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .imports import ImportHooks, module_files
from .ownership import UserFiles

_LAUNCHER = str(Path(__file__).with_name("launch.py"))
_SPAWNERS = ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn")


def follow_spawned_workers(hooks: ImportHooks, *orders: str) -> None:
    """A spawned worker starts by unpickling its parent's data, and so runs `join_as_worker`."""

    def add_orders(spawn: ModuleType) -> None:
        get_data = spawn.get_preparation_data

        def get_data_and_orders(*args: Any, **kwargs: Any) -> dict[str, Any]:
            return {**get_data(*args, **kwargs), "scalelab": _RunOnUnpickling(*orders)}

        vars(spawn)["get_preparation_data"] = get_data_and_orders

    for module in _SPAWNERS:
        hooks.after(module, add_orders)


def load_own_modules_in_workers(hooks: ImportHooks, user_files: UserFiles) -> None:
    """A fork server has no recorder, so what it preloads would miss its counters and `--set`."""

    def is_own(module: str) -> bool:
        return module == "__main__" or any(user_files[str(file)] for file in module_files(module))

    def preload_only_libraries(forkserver: ModuleType) -> None:
        server, start = forkserver._forkserver, forkserver.ForkServer.ensure_running

        def ensure_running(*_: object) -> None:
            server._preload_modules = [*filterfalse(is_own, server._preload_modules)]
            start(server)

        forkserver.ForkServer.ensure_running = vars(forkserver)["ensure_running"] = ensure_running

    hooks.after("multiprocessing.forkserver", preload_only_libraries)


def follow_scripts(hooks: ImportHooks, *orders: str) -> None:
    """A launcher starts each rank as `python script.py`, which is given the recorder to run in."""

    def rewrite_commands(subprocess: ModuleType) -> None:
        start = subprocess.Popen.__init__

        def start_with_recorder(process: Any, args: Any, *others: Any, **options: Any) -> None:
            words = [*map(os.fsdecode, args)] if isinstance(args, list | tuple) else []
            flags = [*takewhile({"-u", "-O", "-B"}.__contains__, words[1:])]
            rest = words[1 + len(flags) :]
            is_ranked = "LOCAL_RANK" in (options.get("env") or os.environ)
            is_script = bool(rest) and (rest[0] == "-m" or rest[0].endswith(".py"))
            if is_script and words[0] == sys.executable and (is_ranked or is_launcher):
                args = [words[0], *flags, _LAUNCHER, "measurement:join_as_rank", *orders, *rest]
            start(process, args, *others, **options)

        subprocess.Popen.__init__ = start_with_recorder

    is_launcher = json.loads(orders[0])["is_launcher"]
    hooks.after("subprocess", rewrite_commands)


class _RunOnUnpickling:
    def __init__(self, *orders: str) -> None:
        self._orders = orders

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (_LAUNCHER, {"orders": self._orders}, "__worker__")


def save_before_leaving(save: Callable[[], None]) -> None:
    """Workers end through `os._exit` or a signal more often than not."""
    leave = os._exit

    def save_and_leave(status: int) -> NoReturn:
        try:
            # A pool sends this as its workers end. Python lets only the main thread turn it off.
            with suppress(ValueError):
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
            save()
        finally:
            leave(status)

    os._exit = save_and_leave
    atexit.register(save)
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _leave_on_signal)


def stop_saving_on_signal() -> None:
    if signal.getsignal(signal.SIGTERM) is _leave_on_signal:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _leave_on_signal(number: int, frame: object) -> None:
    os._exit(128 + number)

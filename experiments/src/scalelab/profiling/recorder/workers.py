"""Brings the recorder into the processes that the script starts."""

import atexit
import os
import runpy
import signal
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .imports import ImportHooks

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


class _RunOnUnpickling:
    def __init__(self, *orders: str) -> None:
        self._orders = orders

    def __reduce__(self) -> tuple[Any, ...]:
        launcher = str(Path(__file__).with_name("launch.py"))
        return runpy.run_path, (launcher, {"orders": self._orders}, "__worker__")


def save_before_leaving(save: Callable[[], None]) -> None:
    """Workers end through `os._exit` or a signal more often than not."""
    leave = os._exit

    def save_and_leave(status: int) -> NoReturn:
        try:
            save()
        finally:
            leave(status)

    os._exit = save_and_leave
    atexit.register(save)
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: save_and_leave(128 + number))

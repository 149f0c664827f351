"""Starts the agent in a Python that is starting or running, and leaves its imports as they were.

This file is run, not imported, and at first it imports only what every Python has loaded.
"""

import _thread
import os
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder

_RECORDER = "_scalelab.profiling.recorder"
_LAUNCH = os.path.normpath(f"{__file__}/../../launch.py")
_STANDARD = os.path.dirname(os.__file__)  # noqa: PTH120
_PATIENCE = 10


class _StandardFirst:
    """A `token.py` beside the user's script must not be run for us."""

    def __init__(self) -> None:
        self.thread: int | None = _thread.get_ident()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if self.thread != _thread.get_ident() or name not in sys.stdlib_module_names:
            return None
        return PathFinder.find_spec(name, [each for each in sys.path if each.startswith(_STANDARD)])


def arrive(settings: str, is_main_thread: bool) -> None:
    if f"{_RECORDER}.live.agent" not in sys.modules:
        _load(is_main_thread)
    agent = sys.modules[f"{_RECORDER}.live.agent"]
    agent.Agent(agent.Settings(**agent.json.loads(settings))).start()


def _load(is_main_thread: bool) -> None:
    loaded, finder = {*sys.modules}, _StandardFirst()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        with open(_LAUNCH, "rb") as launch:  # noqa: PTH123
            exec(launch.read(), {"__name__": "__watched__", "__file__": _LAUNCH})
        if not is_main_thread:
            _import_threading_on_main_thread()
        __import__(f"{_RECORDER}.live.agent")
    finally:
        finder.thread = None  # to take it out could make another thread's import skip a finder
    is_script = sys.argv[0] not in ("-m", "-c", "")
    folder = os.path.dirname(os.path.realpath(sys.argv[0])) if is_script else "."  # noqa: PTH120
    sys.modules[f"{_RECORDER}.imports"].forget_shadowed(folder, {*sys.modules} - loaded)


def _import_threading_on_main_thread() -> None:
    """It takes whichever thread imports it for the main one."""
    __import__(name := f"{_RECORDER}.live.main_thread")
    if "threading" not in sys.modules:
        sys.modules[name].call_on_main_thread(lambda: __import__("threading"))
    deadline = time.monotonic() + _PATIENCE
    while "threading" not in sys.modules:
        if time.monotonic() > deadline:
            raise TimeoutError("its main thread is asleep")
        time.sleep(0.01)

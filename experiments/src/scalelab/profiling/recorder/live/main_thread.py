"""Has the job's main thread call a function, between two of its own bytecodes."""

import ctypes
from collections.abc import Callable
from contextlib import suppress

_python = ctypes.PyDLL(None)


class _Call:
    """Python's pending calls are C functions that return 0, as `PyObject_IsTrue` does for this.

    A callback made with ctypes would swallow a KeyboardInterrupt that fell within it.
    """

    def __init__(self, function: Callable[[], object]) -> None:
        self._functions = [function]

    def __bool__(self) -> bool:
        with suppress(Exception):
            self._functions.pop()()
        return False


def call_on_main_thread(function: Callable[[], object]) -> None:
    """It does not wait. A main thread that sleeps makes the call when it wakes."""
    call = ctypes.py_object(_Call(function))
    _python.Py_IncRef(call)
    _python.Py_AddPendingCall(_python.PyObject_IsTrue, call)

"""Runs the user's program the way that `python` does."""

import atexit
import builtins
import json
import runpy
import sys
import threading
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from .imports import forget_shadowed, module_files
from .notebook import act_as_kernel
from .ownership import RECORDER
from .protocol import Program


def enter_folder(program: Program) -> None:
    """Put the script's folder first on the path, ahead of what the recorder has imported."""
    script = Path(program.cwd, program.notebook or program.target)
    folder = Path(program.cwd) if program.is_module else script.resolve().parent
    sys.path.insert(0, str(folder))
    forget_shadowed(folder, [*sys.modules])


def entry_files(program: Program) -> list[Path]:
    """The files that run first, the main one last. Empty if there is no such module."""
    if not program.is_module:
        return [Path(program.cwd, program.target)]
    files = module_files(f"{program.target}.__main__")
    return files if files and files[-1].stem in ("__main__", program.target.split(".")[-1]) else []


def run_as_main(program: Program, arguments: list[str], at_end: Callable[[], None]) -> int:
    """Run it to its end, with its threads and exit handlers, and return its exit status.

    `at_end` comes before the exit handlers, most of which are those of libraries.
    """
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv = ["-m" if program.is_module else program.target, *arguments]
    status = 0
    if program.notebook:
        act_as_kernel(program.notebook)
    try:
        if program.is_module:
            runpy._run_module_as_main(program.target)  # type: ignore[attr-defined]
        else:
            loader = SourceFileLoader("__main__", str(Path(program.cwd, program.target)))
            vars(main).update(__file__=loader.path, __cached__=None, __loader__=loader)
            exec(_compile(loader), vars(main))
    except SystemExit as request:
        status = _exit_status(request.code)
    except BaseException as error:
        _report(error)
        status = 1
    threading._shutdown()  # type: ignore[attr-defined]
    at_end()
    atexit._run_exitfuncs()
    return status


def run_notebook(program: str, *arguments: str) -> None:
    """As a real job, with nothing of the recorder's around it."""
    enter_folder(notebook := Program(**json.loads(program)))
    sys.exit(run_as_main(notebook, [*arguments], lambda: None))


def _compile(loader: SourceFileLoader) -> Any:
    # Python caches no bytecode for a main script.
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return loader.get_code("__main__")
    finally:
        sys.dont_write_bytecode = writes_none


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


def _report(error: BaseException) -> None:
    """Print the traceback that the script would have printed, without the recorder's frames."""
    kept, entry = [], error.__traceback__
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith((RECORDER, "<frozen importlib")):
            kept.append(entry)
        entry = entry.tb_next
    for entry, following in zip(kept, [*kept[1:], None], strict=False):
        entry.tb_next = following
    error.__traceback__ = kept[0] if kept else None
    sys.excepthook(type(error), error, error.__traceback__)

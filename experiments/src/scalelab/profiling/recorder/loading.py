"""Compiles the user's files with their counters, and with the constant that `--set` names."""

import ast
import gc
import hashlib
import marshal
import os
import runpy
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import constant
from .imports import ImportHooks
from .ownership import UserFiles
from .protocol import Task
from .recording import Site
from .steps.counters import Counter, Counters
from .steps.instrument import PLACEHOLDER, Instrumenter

# Counting a whole package of the user's would take longer than running it. Files past this many
# bytes are counted only once a run has shown that they are hot.
_SOURCE_BUDGET = 100_000


class Loader:
    def __init__(
        self, task: Task, user_files: UserFiles, counters: Counters, set_at: tuple[Path | None, str]
    ) -> None:
        self.loaded: list[str] = []
        self.uncounted: list[str] = []
        self._task, self._user_files, self._counters = task, user_files, counters
        self._set_at, self._budget = set_at, _SOURCE_BUDGET

    def install(self, hooks: ImportHooks) -> None:
        load_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, module: str) -> CodeType | None:
            return self._code(loader.path) or load_code(loader, module)

        def compile_main(source: Any, filename: str, mode: str) -> Any:
            return self._code(filename) or compile(source, filename, mode, dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        # A spawned worker runs the main script again, through runpy.
        vars(runpy)["compile"] = compile_main
        hooks.after("numba.core.bytecode", self._spare_numba)
        hooks.after("torch", self._spare_torch_compile)

    def _code(self, file: str) -> CodeType | None:
        """None where the file is to be loaded as usual."""
        if not (self._user_files[file] and self._is_counted(file)):
            return self._plain(file) if self._has_constant(file) else None
        can_retire = self._task.mode == "steps"
        size = self._task.size if self._has_constant(file) else None
        key = hashlib.sha256(repr((file, size, can_retire, Path(file).read_bytes())).encode())
        cached = Path(self._task.folder).with_name(f"{key.hexdigest()[:20]}.code")
        if not cached.exists():
            instrumenter = Instrumenter(can_retire)
            try:
                code = _compile(instrumenter.module(self._tree(file)), file)
            except (SyntaxError, RecursionError, ValueError):  # Python reports it in its own words
                return None
            partial = cached.with_suffix(f".{os.getpid()}")
            partial.write_bytes(marshal.dumps((code, instrumenter.sites)))
            partial.replace(cached)
        code, sites = marshal.loads(cached.read_bytes())
        counters = [self._counters.add(Site(kind, file, line, end)) for kind, line, end in sites]
        return _with_counters(code, counters)

    def _is_counted(self, file: str) -> bool:
        if self._task.counted_files is None:
            size = Path(file).stat().st_size
            is_counted = size <= self._budget or self._budget == _SOURCE_BUDGET
            self._budget -= size * is_counted
        else:
            is_counted = file in self._task.counted_files
        self.loaded.append(file)
        self.uncounted += [] if is_counted else [file]
        return is_counted

    def _has_constant(self, file: str) -> bool:
        place, name = self._set_at
        return bool(name and place and Path(file).resolve() == place.resolve())

    def _tree(self, file: str) -> ast.Module:
        tree = constant.parse(file)
        if self._has_constant(file) and self._task.size is not None:
            constant.assign_size(tree, self._set_at[1], self._task.size)
        return tree

    def _plain(self, file: str) -> CodeType:
        return _compile(self._tree(file), file)

    def _without_counters(self, code: CodeType, modules: dict[str, CodeType]) -> CodeType:
        if not _counters_in(code):
            return code
        if code.co_filename not in modules:
            modules[code.co_filename] = self._plain(code.co_filename)
        name = code.co_name, code.co_firstlineno, code.co_freevars
        plain = _nested(modules[code.co_filename])
        return next(
            (c for c in plain if (c.co_name, c.co_firstlineno, c.co_freevars) == name), code
        )

    def _spare_numba(self, bytecode: ModuleType) -> None:
        """It compiles a function's bytecode, and could not compile a counter."""
        get_code = bytecode.get_code_object
        vars(bytecode)["get_code_object"] = lambda function: (
            (code := get_code(function)) and self._without_counters(code, {})
        )

    def _spare_torch_compile(self, torch: ModuleType) -> None:
        """A counter would break the graph, so only functions with a loop of steps keep theirs."""
        compile_model = torch.compile

        def compile_without_counters(model: Any = None, *args: Any, **kwargs: Any) -> Any:
            modules: dict[str, CodeType] = {}
            for function in [each for each in gc.get_objects() if type(each) is FunctionType]:
                code = function.__code__
                if self._user_files.get(code.co_filename):
                    has_loop = any(counter.site.kind == "loop" for counter in _counters_in(code))
                    if function is model or code.co_name == "forward" or not has_loop:
                        with suppress(OSError, SyntaxError, ValueError):
                            function.__code__ = self._without_counters(code, modules)
            compiled = compile_model(model, *args, **kwargs)
            _hide_recorder_from(sys.modules.get("torch._dynamo.eval_frame"))
            return compiled

        vars(compile_without_counters).update(vars(compile_model), __wrapped__=compile_model)
        vars(torch)["compile"] = compile_without_counters


def _hide_recorder_from(dynamo: ModuleType | None) -> None:
    """Dynamo compiles every frame that starts under it, a signal handler's too."""
    own = [m for name, m in sys.modules.items() if name.startswith(f"{__package__}.")]
    members = [member for module in own for member in vars(module).values()]
    members += [method for cls in members if isinstance(cls, type) for method in vars(cls).values()]
    for function in members if dynamo else []:
        if type(function) is FunctionType and function.__module__.startswith(str(__package__)):
            for code in _nested(function.__code__):
                dynamo.skip_code(code)  # type: ignore[union-attr]


def _compile(tree: ast.Module, file: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(tree, file, "exec", dont_inherit=True)


def _with_counters(code: CodeType, counters: list[Counter]) -> CodeType:
    def swapped(value: object) -> object:
        if isinstance(value, str) and value.startswith(PLACEHOLDER):
            return counters[int(value.removeprefix(PLACEHOLDER))]
        return _with_counters(value, counters) if isinstance(value, CodeType) else value

    return code.replace(co_consts=tuple(map(swapped, code.co_consts)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _nested(value)


def _counters_in(code: CodeType) -> list[Counter]:
    return [value for value in code.co_consts if isinstance(value, Counter)]

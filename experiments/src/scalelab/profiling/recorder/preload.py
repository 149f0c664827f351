"""Imports a script's libraries once, so that each measurement can start as a fork.

That is only the same as a fresh start for imports that come before the script does anything, such
as setting an environment variable, and for libraries that are known to survive a fork.
"""

import ast
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .constant import parse
from .imports import module_files
from .ownership import UserFiles

_FORK_SAFE = {
    *("PIL", "datasets", "joblib", "lightning", "matplotlib", "numpy", "pandas"),
    *("pyarrow", "pytorch_lightning", "scalelab", "scipy", "sklearn", "torch", "torchvision"),
    *("hydra", "networkx", "nltk", "omegaconf", "seaborn", "sympy", "torchmetrics"),
    *("tqdm", "transformers", "yaml"),
}


def preload(files: list[Path], user_files: UserFiles, announce: Callable[[str], None]) -> None:
    seen: set[Path] = set()
    # A failing import fails again in the script, where its error is shown.
    with suppress(Exception):
        for statement in _opening(files, user_files, seen):
            if statement is None:
                break
            announce(ast.unparse(statement))
            exec(compile(ast.Module([statement], []), "<preload>", "exec"), {})
        # The first optimizer imports this, which takes as long as torch itself.
        if "torch" in sys.modules and any(b"optim" in file.read_bytes() for file in seen):
            importlib.import_module("torch._dynamo")


def _opening(
    files: list[Path], user_files: UserFiles, seen: set[Path]
) -> Iterator[ast.stmt | None]:
    """Library imports in the order that they run, with None wherever anything else may happen."""
    for file in files:
        if file in seen:
            continue
        seen.add(file)
        for statement in parse(str(file)).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                yield from _follow(statement, file, user_files, seen)
            elif not _is_inert(statement):
                yield None


def _follow(
    statement: ast.Import | ast.ImportFrom, file: Path, user_files: UserFiles, seen: set[Path]
) -> Iterator[ast.stmt | None]:
    if isinstance(statement, ast.ImportFrom) and statement.level:
        package = file.parents[statement.level - 1]
        sibling = package.joinpath(*(statement.module or "").split(".")).with_suffix(".py")
        yield from _opening([sibling], user_files, seen) if sibling.is_file() else [None]
        return
    prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
    names = [prefix + alias.name for alias in statement.names]
    own = [path for name in names for path in module_files(name) if user_files[str(path)]]
    packages = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    if own:
        yield from _opening(own, user_files, seen)
    elif packages:
        yield statement if packages <= _FORK_SAFE else None


def _is_inert(statement: ast.stmt) -> bool:
    """Whether a statement only defines a name."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return True
    return isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr) and not any(
        isinstance(node, ast.Call)
        or (isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store))
        for node in ast.walk(statement)
    )

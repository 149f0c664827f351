"""`--set NAME`: gives a module-level constant the size, without touching its file."""

import ast
import runpy
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from .syntax import parse

_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def defines(file: Path, name: str) -> bool:
    return any(_definitions(parse(str(file)), name))


def override(file: Path, name: str, size: int) -> None:
    """From now on, `file` is compiled with `name = size` after each definition of `name`."""
    load_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, module: str) -> CodeType | None:
        if Path(loader.path).resolve() == file.resolve():
            return _compile_with(loader.path, name, size)
        return load_code(loader, module)

    def compile_main(source: Any, filename: str, mode: str) -> Any:
        if Path(filename).resolve() == file.resolve():
            return _compile_with(filename, name, size)
        return compile(source, filename, mode, dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    # A spawned worker runs the main script again, through runpy.
    vars(runpy)["compile"] = compile_main


def _compile_with(filename: str, name: str, size: int) -> CodeType:
    tree = parse(filename)
    for block, definition in list(_definitions(tree, name)):
        assignment = ast.Assign([ast.Name(name, ast.Store())], ast.Constant(size))
        block.insert(block.index(definition) + 1, ast.copy_location(assignment, definition))
    return compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)


def _definitions(node: ast.AST, name: str) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    for field in ("body", "orelse", "handlers", "finalbody"):
        block = getattr(node, field, [])
        for statement in block:
            if _is_definition(statement, name):
                yield block, statement
            elif not isinstance(statement, _OWN_SCOPE):
                yield from _definitions(statement, name)


def _is_definition(statement: ast.AST, name: str) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return any((alias.asname or alias.name) == name for alias in statement.names)
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    uses = [node for node in ast.walk(statement) if isinstance(node, ast.Name) and node.id == name]
    # `N = min(N, limit)` builds on the definition, and is left alone.
    return bool(uses) and all(isinstance(use.ctx, ast.Store) for use in uses)

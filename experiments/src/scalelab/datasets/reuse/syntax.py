"""A Python file as pieces of code and the names that they use. Comments and layout are lost."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType

# `a.b.c` as ("a", "b", "c").
Chain = tuple[str, ...]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_MAIN_GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)


def parse(source: bytes) -> ast.Module:
    tree = ast.parse(source)
    if b"__doc__" not in source and b"getdoc" not in source:
        for node in ast.walk(tree):
            if (
                isinstance(node, (ast.Module, *_DEFINITIONS))
                and ast.get_docstring(node) is not None
            ):
                del node.body[0]
                if not node.body and not isinstance(node, ast.Module):
                    node.body.append(ast.copy_location(ast.Pass(), node))
    return tree


def syntax_digest(source: bytes) -> str | None:
    """A digest that no comment, docstring or reformatting changes. None if it is not Python."""
    try:
        return _digest(parse(source))
    except (SyntaxError, ValueError):
        return None


class Piece:
    """One statement at the top of a module, or one function."""

    def __init__(self, node: ast.stmt | ast.Lambda) -> None:
        self._node = node
        self.binds: list[str] = []

    @cached_property
    def digest(self) -> str:
        return _digest(self._node)

    @cached_property
    def chains(self) -> set[Chain]:
        """What it takes from its module, or imports for itself."""
        chains = set(_chains(self._node))
        imports = (node for node in ast.walk(self._node) if isinstance(node, _IMPORTS))
        imported = {_alias(alias) for node in imports for alias in node.names}
        statement = self._node if isinstance(self._node, ast.stmt) else ast.Expr(self._node)
        module = ast.Module([ast.copy_location(statement, self._node)], [])
        with suppress(SyntaxError):  # `nonlocal` does not compile apart from its function
            names = set(_names(compile(module, "", "exec", dont_inherit=True))) | imported
            chains = {chain for chain in chains if chain[0] in names}
        return chains | {(name,) for name in imported - {chain[0] for chain in chains}}

    @cached_property
    def words(self) -> set[str]:
        """Every name and attribute in it."""
        attributes = (node for node in ast.walk(self._node) if isinstance(node, ast.Attribute))
        return {chain[0] for chain in self.chains} | {node.attr for node in attributes}

    @cached_property
    def strings(self) -> set[str]:
        constants = (node for node in ast.walk(self._node) if isinstance(node, ast.Constant))
        return {node.value for node in constants if isinstance(node.value, str)}


class Module:
    def __init__(self, name: str, file: Path) -> None:
        self.name, self.file = name, file
        self._tree = parse(file.read_bytes())
        self.definitions: defaultdict[str, list[Piece]] = defaultdict(list)
        self.effects: list[Piece] = []
        """Statements that do more than bind a name, such as one that sets a library's option."""
        self.imports: defaultdict[str, list[Chain]] = defaultdict(list)
        """What each imported name stands for, wherever in the file it is imported."""
        self.loads: list[Chain] = []
        """What importing this module imports."""
        for statement in self._tree.body:
            if not (isinstance(statement, ast.If) and _is_main_guard(statement)):
                self._add(statement)
        for node in ast.walk(self._tree):
            if isinstance(node, _IMPORTS):
                for alias, target in zip(node.names, self._targets(node), strict=True):
                    binds_top = isinstance(node, ast.Import) and not alias.asname
                    self.imports[_alias(alias)].append(target[:1] if binds_top else target)
            elif isinstance(node, ast.Global):
                for variable in node.names:
                    self.definitions.setdefault(variable, [])

    @cached_property
    def functions(self) -> dict[int, list[Piece]]:
        """By the line at which Python says that they start."""
        found = defaultdict(list)
        for node in ast.walk(self._tree):
            if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
                first = [*getattr(node, "decorator_list", ()), node][0]
                found[first.lineno].append(Piece(node))
        return dict(found)

    def rank(self, piece: Piece) -> list[int]:
        """Its place among the effects, and among the definitions of a name: their order counts."""
        groups = [self.effects, *(self.definitions[name] for name in piece.binds)]
        return [group.index(piece) for group in groups if piece in group]

    def _add(self, statement: ast.stmt) -> None:
        piece, parts = Piece(statement), list(_outside_definitions(statement))
        for part in parts:
            if isinstance(part, _IMPORTS):
                self.loads += self._targets(part)
        if isinstance(statement, _IMPORTS):
            return
        piece.binds = sorted({name for part in parts for name in _bound(part)})
        for name in piece.binds:
            self.definitions[name].append(piece)
        if any(map(_has_effect, parts)):
            self.effects.append(piece)

    def _targets(self, node: ast.Import | ast.ImportFrom) -> list[Chain]:
        if isinstance(node, ast.Import):
            return [tuple(alias.name.split(".")) for alias in node.names]
        origin = "." * node.level + (node.module or "")
        package = self.name if self.file.stem == "__init__" else self.name.rpartition(".")[0]
        with suppress(ImportError):
            origin = resolve_name(origin, package)
        return [(*origin.split("."), alias.name) for alias in node.names]


def _digest(node: ast.AST) -> str:
    return hashlib.sha256(ast.dump(node).encode(errors="backslashreplace")).hexdigest()


def _alias(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_main_guard(statement: ast.If) -> bool:
    return ast.dump(statement.test) == _MAIN_GUARD and not statement.orelse


def _chains(node: ast.AST) -> Iterator[Chain]:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id, *attributes
    for child in ast.iter_child_nodes(node):
        yield from _chains(child)


def _names(code: CodeType) -> Iterator[str]:
    """The compiler's list of globals and attributes, which leaves local variables out."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, (*_DEFINITIONS, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            yield from _outside_definitions(child)


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, _IMPORTS):
        yield from map(_alias, node.names)
    elif isinstance(node, _DEFINITIONS):
        yield node.name
        # `@parse.register` makes this function a part of `parse`.
        for decorator in node.decorator_list:
            yield from (chain[0] for chain in _chains(decorator) if "register" in chain[1:])


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    if isinstance(node, _ASSIGNMENTS):
        calls = (call.func for call in ast.walk(node) if isinstance(call, ast.Call))
        return any("seed" in chain[-1] for call in calls for chain in _chains(call))
    return isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)

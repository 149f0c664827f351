"""Adds counters to a module's syntax tree. The file itself is never touched.

Python runs a signal handler only after a call or a backward jump, so a slow `x in items` or `a @ b`
would be charged to a later line. A statement that may end in one therefore gets a call after it.
"""

import ast
import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from ..recording import SiteKind

PLACEHOLDER = "\0scalelab site "
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Starred, ast.AugAssign)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")

Node = TypeVar("Node", bound=ast.AST)


class Instrumenter:
    """A site appears in the tree as a string constant, which the loader swaps for its counter.

    With `can_retire`, each function and loop also keeps its plain form, to run once it is too hot.
    A comprehension has none, and so is counted only outside them, where it may be the step.
    """

    def __init__(self, can_retire: bool) -> None:
        self.sites: list[tuple[SiteKind, int, int]] = []
        self._can_retire, self._depth = can_retire, 0

    def module(self, tree: ast.Module) -> ast.Module:
        self._new_site("branch", 1, 1)  # site 0 only lends its `tick`
        return ast.Module(self._block(tree.body), tree.type_ignores)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement, following in zip(statements, [*statements[1:], None], strict=True):
            block += self._statement(statement)
            if _branches(statement):
                line = statement.lineno
                block.append(self._branch(following, line) if following else _call(0, "tick", line))
        return block

    def _repeated_block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        self._depth += 1
        block = self._block(statements)
        self._depth -= 1
        return block

    def _statement(self, original: ast.stmt) -> list[ast.stmt]:
        statement, line = self._count_inside(original), original.lineno
        if isinstance(statement, _FUNCTIONS):
            return [self._function(statement)]
        if isinstance(statement, _LOOPS):
            site = self._new_site("loop", line, statement.body[-1].end_lineno or line)
            statement.body = [*_repeat(site, line), *self._repeated_block(statement.body)]
            statement.orelse = self._branch_block(statement.orelse, line)
            return self._either(site, [statement], [original], line)
        if isinstance(statement, ast.ClassDef | ast.With | ast.AsyncWith):
            statement.body = self._block(statement.body)
        elif _branches(statement):
            for part in [statement, *_clauses(statement)]:
                for name in ("body", "orelse", "finalbody"):
                    if hasattr(part, name):
                        setattr(part, name, self._branch_block(getattr(part, name), line))
        elif _may_end_slowly(statement):
            value = getattr(statement, "value", None)
            leaving = value if isinstance(value, ast.Yield) else statement
            if not isinstance(leaving, ast.Return | ast.Yield):
                return [statement, _call(0, "tick", line)]
            if leaving is value:
                leaving = vars(statement)["value"] = copy.copy(leaving)
            assert leaving.value
            both = _at(ast.Tuple([leaving.value, _call(0, "tick", line).value], ast.Load()), line)
            leaving.value = _at(ast.Subscript(both, _at(ast.Constant(0), line), ast.Load()), line)
        return [statement]

    def _function(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        first = min(node.lineno for node in [function, *function.decorator_list])
        site = self._new_site("call", first, function.end_lineno or first)
        skipped = ast.get_docstring(function, clean=False) is not None
        if body := function.body[skipped:]:
            counted = [*_repeat(site, first), *self._repeated_block(body)]
            function.body = [*function.body[:skipped], *self._either(site, counted, body, first)]
        return function

    def _either(
        self, site: int, counted: list[ast.stmt], plain: list[ast.stmt], line: int
    ) -> list[ast.stmt]:
        nodes = (node for statement in plain for node in _statements_in(statement))
        if not self._can_retire or any(isinstance(n, ast.Global | ast.Nonlocal) for n in nodes):
            return counted
        return [_at(ast.If(_member(site, "is_counting", line), counted, plain), line)]

    def _branch_block(self, statements: list[ast.stmt], line: int) -> list[ast.stmt]:
        return statements and [self._branch(statements[0], line), *self._block(statements)]

    def _branch(self, first: ast.stmt, line: int) -> ast.stmt:
        return _call(self._new_site("branch", first.lineno, first.lineno), "count", line)

    def _count_inside(self, original: Node) -> Node:
        """A copy that is free to be changed, with its outermost comprehension or lambda counted."""
        statement = copy.copy(original)
        for name in ("handlers", "cases"):
            if hasattr(statement, name):
                setattr(statement, name, [*map(copy.copy, getattr(statement, name))])
        value = getattr(statement, "value", None)
        is_counted = not (self._can_retire and self._depth)
        if is_counted and isinstance(value, ast.expr) and _repeated_part(value):
            value = vars(statement)["value"] = copy.deepcopy(value)
            part, line = _repeated_part(value), vars(statement)["lineno"]
            site = self._new_site("each", line, vars(statement)["end_lineno"])
            _count_each(part, site, line)
        return statement

    def _new_site(self, kind: SiteKind, line: int, end: int) -> int:
        self.sites.append((kind, line, end))
        return len(self.sites) - 1


def _count_each(part: ast.AST | None, site: int, line: int) -> None:
    is_idle = _at(ast.UnaryOp(ast.Not(), _member(site, "is_armed", line)), line)
    hook = _at(ast.BoolOp(ast.Or(), [is_idle, _call(site, "hook", line).value]), line)
    count = _call(site, "count", line).value
    if isinstance(part, ast.Lambda):
        part.body = _at(ast.BoolOp(ast.And(), [count, hook, part.body]), line)
    elif isinstance(part, _COMPREHENSIONS):
        outermost = part.generators[0]
        if outermost.is_async:
            outermost.ifs[:0] = count, hook
        else:
            wrapped = ast.Call(_member(site, "through", line), [outermost.iter], [])
            outermost.iter = ast.copy_location(wrapped, outermost.iter)
            outermost.ifs.insert(0, hook)


def _repeat(site: int, line: int) -> list[ast.stmt]:
    hook = ast.If(_member(site, "is_armed", line), [_call(site, "hook", line)], [])
    return [_call(site, "count", line), _at(hook, line)]


def _call(site: int, name: str, line: int) -> ast.Expr:
    return _at(ast.Expr(_at(ast.Call(_member(site, name, line), [], []), line)), line)


def _member(site: int, name: str, line: int) -> ast.expr:
    counter = _at(ast.Constant(f"{PLACEHOLDER}{site}"), line)
    return _at(ast.Attribute(counter, name, ast.Load()), line)


def _at(node: Node, line: int) -> Node:
    vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return node


def _branches(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, (*_FUNCTIONS, ast.ClassDef))
    return not is_definition and (hasattr(statement, "body") or hasattr(statement, "cases"))


def _clauses(statement: ast.AST) -> list[Any]:
    return [*getattr(statement, "handlers", []), *getattr(statement, "cases", [])]


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for name in _BLOCKS:
        for inner in getattr(node, name, []):
            yield from _statements_in(inner)


def _repeated_part(value: ast.expr) -> ast.AST | None:
    parts = (node for node in ast.walk(value) if isinstance(node, (*_COMPREHENSIONS, ast.Lambda)))
    return next(parts, None)


def _may_end_slowly(statement: ast.stmt) -> bool:
    ends_in_a_call = isinstance(getattr(statement, "value", None), ast.Call)
    if ends_in_a_call and isinstance(statement, ast.Expr | ast.Return):
        return False
    parts = getattr(statement, "targets", []) if ends_in_a_call else [statement]
    nodes = (node for part in parts for node in ast.walk(part))
    return isinstance(statement, ast.AugAssign) or any(isinstance(n, _OPERATIONS) for n in nodes)

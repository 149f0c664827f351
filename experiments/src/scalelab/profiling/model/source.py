"""Source files as statements, so that no answer depends on how a line is wrapped."""

import ast
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from scalelab.inputs.frozen import Frozen
from scalelab.profiling.recorder.recording import Site, SiteKind

LOOPS = (ast.For, ast.AsyncFor, ast.While)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    file: str
    line: int
    node: ast.AST
    loops: list["Statement"] = field(default_factory=list)
    """Those around it within its function, outermost first."""
    function: ast.FunctionDef | ast.AsyncFunctionDef | None = None
    counted_by: tuple[SiteKind, int] | None = None
    """The counter that runs just as often. Without one, it runs once."""
    inside: list["Statement"] = field(default_factory=list)

    @property
    def is_loop(self) -> bool:
        return isinstance(self.node, LOOPS)

    @property
    def scope(self) -> str:
        """The key of its function's operands."""
        return f"{self.file}:{first_line(self.function) if self.function else 1}"

    @property
    def parameters(self) -> set[str]:
        """Those of its function, without `self`."""
        nodes = ast.walk(self.function.args) if self.function else ()
        return {node.arg for node in nodes if isinstance(node, ast.arg)} - {"self"}

    @cached_property
    def parts(self) -> list[ast.AST]:
        """Its own nodes, without those of the statements inside it."""
        values = [value for name, value in ast.iter_fields(self.node) if name not in _BLOCKS]
        tops = [
            each for value in values for each in (value if isinstance(value, list) else [value])
        ]
        return [self.node, *(n for top in tops if isinstance(top, ast.AST) for n in ast.walk(top))]

    @cached_property
    def reads(self) -> set[str]:
        is_update = isinstance(self.node, ast.AugAssign)
        return {name for name, is_stored in self._names() if is_update or not is_stored}

    @cached_property
    def assigns(self) -> set[str]:
        return {name for name, is_stored in self._names() if is_stored}

    @cached_property
    def calls(self) -> set[str]:
        """Each as `dump` and as `json.dump`."""
        called = [node.func for node in self.parts if isinstance(node, ast.Call)]
        short = {getattr(each, "attr", None) or getattr(each, "id", "") for each in called}
        return short | {name for each in called if (name := dotted_name(each))}

    def has(self, *kinds: type[ast.AST]) -> bool:
        return any(isinstance(node, kinds) for node in self.parts)

    def below(self) -> Iterator["Statement"]:
        for statement in self.inside:
            yield statement
            yield from statement.below()

    def _names(self) -> Iterator[tuple[str, bool]]:
        for node in self.parts:
            if isinstance(node, ast.Name | ast.Attribute) and (name := dotted_name(node)):
                yield name, isinstance(node.ctx, ast.Store)


class Sources:
    """`texts` holds each file that has been asked for, so that it can be saved with the run."""

    def __init__(
        self, texts: dict[str, str], may_read: bool = True, frozen: Frozen | None = None
    ) -> None:
        self.texts, self._may_read, self._frozen = texts, may_read, frozen or Frozen()
        self._statements: dict[str, dict[int, Statement]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self.texts and self._may_read:
            with (
                suppress(OSError, SyntaxError, ValueError),
                tokenize.open(self._frozen.source(file)) as source,
            ):
                self.texts[file] = source.read()
        return self.texts.get(file, "").removesuffix("\n").split("\n")

    def text(self, file: str, line: int) -> str:
        """The statement, or the header, on one line."""
        statement = self.statement(file, line)
        body = getattr(statement.node, "body", None)
        end = getattr(statement.node, "end_lineno", None) or line
        if isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)):
            end = line
        elif isinstance(body, list):
            end = max(
                (getattr(node, "end_lineno", line) for node in statement.parts[1:]), default=line
            )
        return " ".join(text.strip() for text in self.lines(file)[line - 1 : max(line, end)])[:200]

    def statement(self, file: str, line: int) -> Statement:
        by_line = self.statements(file)
        return by_line.get(line) or by_line.setdefault(line, Statement(file, line, ast.Pass()))

    def of_site(self, site: Site) -> Statement:
        return self.statement(site.file, site.line)

    def statements(self, file: str) -> dict[int, Statement]:
        """By each of their lines."""
        if file not in self._statements:
            self._statements[file] = {}
            # Code can be compiled from a template, or for a newer Python than this one.
            with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse("\n".join(self.lines(file)))
                self._add(tree.body, Statement(file, 0, tree), None)
        return self._statements[file]

    def _add(
        self, block: list[ast.stmt], outer: Statement, counted_by: tuple[SiteKind, int] | None
    ) -> None:
        by_line = self._statements[outer.file]
        is_function = isinstance(outer.node, FUNCTIONS)
        function = outer.node if isinstance(outer.node, FUNCTIONS) else outer.function
        in_body = outer.is_loop and block is getattr(outer.node, "body", None)
        loops = [] if is_function else [*outer.loops, *[outer] * in_body]
        for node, following in zip(block, [*block[1:], None], strict=False):
            statement = Statement(outer.file, first_line(node), node, loops, function, counted_by)
            outer.inside.append(statement)
            start = statement.line + (statement.line == outer.line)  # `if a: b` is one statement
            by_line |= dict.fromkeys(range(start, (node.end_lineno or 0) + 1), statement)
            clauses = [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]
            for inner in (getattr(c, name, []) for c in clauses for name in _BLOCKS[:3]):
                if inner:
                    self._add(inner, statement, _counter_of(inner, statement))
            if following and statement.inside and not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                counted_by = "branch", following.lineno


def _counter_of(block: list[ast.stmt], outer: Statement) -> tuple[SiteKind, int] | None:
    if isinstance(outer.node, FUNCTIONS):
        return "call", outer.line
    if isinstance(outer.node, LOOPS) and block is outer.node.body:
        return "loop", outer.line
    if isinstance(outer.node, ast.With | ast.AsyncWith | ast.ClassDef):
        return outer.counted_by
    return "branch", block[0].lineno


def first_line(node: ast.stmt) -> int:
    return min(int(each.lineno) for each in [node, *getattr(node, "decorator_list", [])])


def dotted_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None

"""Matches the statements of two versions of the user's files across an edit."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from scalelab.profiling.model.source import FUNCTIONS, LOOPS, Sources, Statement

_DECIDING = (*LOOPS, ast.If, ast.ExceptHandler, ast.match_case, *FUNCTIONS)


class Part(NamedTuple):
    """A statement that both versions have, or a stretch that was edited. Lines are the new ones."""

    file: str
    line: int
    diff: tuple[str, ...] = ()


class Edit:
    def __init__(self, old: Sources, new: Sources, files: list[str]) -> None:
        self.sources, self.hunks = (old, new), list[Part]()
        self._parts: dict[tuple[int, str, int], Part] = {}
        for file in files:
            self._match(file)

    def part(self, side: int, file: str, line: int) -> Part:
        """`side` is 0 for the old version and 1 for the new."""
        first = self.sources[side].statement(file, line).line
        return self._parts.get((side, file, first), Part(file, first))

    def _match(self, file: str) -> None:
        forms = [_normal_forms(each.statements(file).values()) for each in self.sources]
        old, new = ([*each] for each in forms)
        matcher = difflib.SequenceMatcher(None, [*forms[0].values()], [*forms[1].values()], False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            gone, come = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                self._parts |= {
                    (0, file, a.line): Part(file, b.line) for a, b in zip(gone, come, strict=True)
                }
                continue
            sides = [(0, statement) for statement in gone] + [(1, statement) for statement in come]
            diff = tuple(
                f"{'-+'[side]} {self.sources[side].text(file, s.line)}" for side, s in sides
            )
            hunk = Part(file, new[min(new_start, len(new) - 1)].line if new else 1, diff)
            self._parts |= {(side, file, statement.line): hunk for side, statement in sides}
            self.hunks.append(hunk)


def _normal_forms(statements: Iterable[Statement]) -> dict[Statement, str]:
    """In their order: each without its layout and comments, and with the blocks that decide how
    often it runs. A body on the line of its header is a part of that."""
    own = {statement.node: statement for statement in sorted(statements, key=lambda s: s.line)}
    around: dict[ast.AST, str] = defaultdict(str)

    def form(value: object, blocks: str) -> object:
        if isinstance(value, list):
            return [each for item in value if (each := form(item, blocks))]
        if isinstance(value, ast.stmt) and value in own:
            around[value] = blocks
            return None
        return fields(value, blocks) if isinstance(value, ast.AST) else repr(value)

    def fields(node: ast.AST, blocks: str) -> list[object]:
        kind = type(node).__name__
        return [
            kind,
            *(
                form(value, f"{blocks} {kind}.{name}" if isinstance(node, _DECIDING) else blocks)
                for name, value in ast.iter_fields(node)
            ),
        ]

    return {each: f"{around[node]} {fields(node, around[node])}" for node, each in own.items()}

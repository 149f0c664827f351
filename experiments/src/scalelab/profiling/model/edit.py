"""Matches the statements of two versions of the user's files across an edit."""

import ast
import difflib
from typing import NamedTuple

from scalelab.profiling.model.source import Sources, Statement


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
        old, new = (
            sorted(set(each.statements(file).values()), key=lambda s: s.line)
            for each in self.sources
        )
        matcher = difflib.SequenceMatcher(
            None, [*map(_normal_form, old)], [*map(_normal_form, new)], False
        )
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


def _normal_form(statement: Statement) -> str:
    """Without its layout and comments, and with how deep in loops it lies."""
    names = (
        ast.dump(part) if isinstance(part, ast.expr) else type(part).__name__
        for part in statement.parts
    )
    return f"{len(statement.loops)} {getattr(statement.node, 'name', '')} {' '.join(names)}"

"""The structure of a source file: where its loops end, and what each line refers to."""

import ast
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass
class LineSyntax:
    names: set[str] = field(default_factory=set)
    operations: set[str] = field(default_factory=set)
    loop_end: int | None = None


def parse(filename: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(Path(filename).read_bytes(), filename)


@cache
def syntax_by_line(filename: str) -> defaultdict[int, LineSyntax]:
    lines: defaultdict[int, LineSyntax] = defaultdict(LineSyntax)
    try:
        tree = parse(filename)
    except (OSError, SyntaxError):  # code can be compiled from a template, under its name
        return lines
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            lines[node.lineno].loop_end = node.body[-1].end_lineno
            if isinstance(node, ast.While) and isinstance(node.test, ast.Constant):
                lines[node.lineno].operations.add("endless")
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            lines[node.lineno].operations.add("comprehension")
        elif isinstance(node, ast.Compare):
            searches = isinstance(node.ops[0], ast.In | ast.NotIn)
            lines[node.lineno].operations.add("membership" if searches else "comparison")
        elif isinstance(node, ast.Name | ast.Attribute) and (name := _dotted_name(node)):
            lines[node.lineno].names.add(name)
            if isinstance(node.ctx, ast.Store):
                lines[node.lineno].operations.add(f"assigns {name}")
    return lines


def _dotted_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None

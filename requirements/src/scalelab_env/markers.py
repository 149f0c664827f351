"""Environment markers, such as `sys_platform == "linux"`, where `packaging` cannot be imported."""

import ast
import operator
import os
import platform
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_RELEASE = re.compile(r"\d+(\.\d+)*")


def marker_values(python_version: str) -> dict[str, str]:
    """The marker variables of this machine, for a Python such as "3.11.7"."""
    return {
        "implementation_name": sys.implementation.name,
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_system": platform.system(),
        "python_full_version": python_version,
        "python_version": ".".join(python_version.split(".")[:2]),
        "sys_platform": sys.platform,
    }


def applies(marker: str, values: Mapping[str, str]) -> bool:
    return not marker or _evaluate(ast.parse(marker, mode="eval").body, values)


def is_supported(marker: str) -> bool:
    try:
        applies(marker, marker_values(platform.python_version()))
    except (SyntaxError, KeyError, ValueError):
        return False
    return True


def _evaluate(node: ast.expr, values: Mapping[str, str]) -> bool:
    match node:
        case ast.BoolOp(joint, parts):
            # No short cut, so that an unsupported part shows on every machine.
            answers = [_evaluate(part, values) for part in parts]
            return all(answers) if isinstance(joint, ast.And) else any(answers)
        case ast.Compare(left, [comparison], [right]):
            return _compare(_text(left, values), comparison, _text(right, values))
    raise ValueError(ast.unparse(node))


def _text(node: ast.expr, values: Mapping[str, str]) -> str:
    return values[node.id] if isinstance(node, ast.Name) else str(ast.literal_eval(node))


def _compare(left: str, comparison: ast.cmpop, right: str) -> bool:
    if isinstance(comparison, ast.In | ast.NotIn):
        return (left in right) == isinstance(comparison, ast.In)
    compare = _COMPARISONS[type(comparison)]
    if right.endswith(".*"):
        return compare(f"{left}."[: len(right) - 1], right[:-1])
    if _RELEASE.fullmatch(left) and _RELEASE.fullmatch(right):
        return compare(_release(left), _release(right))
    return compare(left, right)


def _release(version: str) -> list[int]:
    return [int(number) for number in f"{version}.0.0".split(".")[:3]]

"""Repeating a run somewhere other than where it was made."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scalelab.runs.envelope import envelope_of
from scalelab.runs.store import Record, Run
from scalelab.workspace import find_workspace

# A whole value, or that of `--flag=`, perhaps with the number of a line.
_PATH = re.compile(r"([\w.-]+=)?(/.*?)(:\d+)?", re.DOTALL)


def relocated(run: Run) -> Record:
    """The record, with its paths in the workspace that the user is in."""
    there, here = envelope_of(run.record).workspace, find_workspace()
    has_moved = there and here and find_workspace(run.folder) != Path(there)

    def move(path: str) -> str:
        is_inside = has_moved and Path(path).is_relative_to(str(there))
        return f"{here}{path.removeprefix(str(there))}" if is_inside else path

    moved: Record = with_paths(run.record, move)
    return moved


def with_paths(value: Any, move: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {with_paths(key, move): with_paths(member, move) for key, member in value.items()}
    if isinstance(value, list):
        return [with_paths(member, move) for member in value]
    if isinstance(value, str) and (found := _PATH.fullmatch(value)):
        return f"{found[1] or ''}{move(found[2])}{found[3] or ''}"
    return value

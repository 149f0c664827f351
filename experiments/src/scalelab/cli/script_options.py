"""Reads the options with which `profile` and `watch` are told of a script."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from scalelab.errors import BadInputError


def split_words(args: str | None) -> list[str]:
    try:
        return shlex.split(args or "")
    except ValueError as error:
        raise BadInputError(f"Cannot split the arguments {args!r}: {error}.") from error


def places(allow: Sequence[str]) -> list[str]:
    return [place for given in allow for place in given.split(",")]


def interpreter(python: str | None) -> str | None:
    """A name is looked for on the PATH, and an environment's folder stands for its Python."""
    if not python:
        return None
    path = Path(python).expanduser().absolute()
    if (path / "bin/python").exists():
        return str(path / "bin/python")
    return str(path) if "/" in python else python

"""The options with which `profile` and `watch` are told of a script."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from scalelab.errors import BadInputError


def option(text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


MoreArguments = Annotated[str | None, option("More arguments, quoted as in a shell.", "TEXT")]
Allow = Annotated[list[str] | None, option("A line that may grow.", "FILE:LINE")]
Python = Annotated[str | None, option("The script's own interpreter.", "PATH")]


def split_words(args: str | None) -> list[str]:
    try:
        return shlex.split(args or "")
    except ValueError as error:
        raise BadInputError(f"Cannot split the arguments {args!r}: {error}.") from error


def places(allow: list[str] | None) -> list[str]:
    return [place for given in allow or () for place in given.split(",")]


def interpreter(python: str | None) -> str | None:
    return str(Path(python).expanduser().absolute()) if python and "/" in python else python

"""Calls a command without typer, whose checks take a third of a run with nothing to do."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import typer


def plain_options(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """Its arguments, if the words are only options as make spells them. The rest is for typer."""
    known = {}
    for name, parameter in inspect.signature(command).parameters.items():
        kind, info = get_args(parameter.annotation)
        if isinstance(info, typer.models.OptionInfo):
            flag = info.default if isinstance(info.default, str) else f"--{name.replace('_', '-')}"
            known[flag] = name, (get_args(kind) or [kind])[0]
    options: dict[str, Any] = {}
    for word in words:
        flag, equals, text = word.partition("=")
        name, kind = known.get(flag, ("", None))
        if kind is bool and not equals:
            options[name] = True
        elif text and (kind in (str, Path) or (kind is int and text.isdecimal() and int(text))):
            options[name] = kind(text)
        else:
            return None
    return options


def call(command: Callable[..., None], options: dict[str, Any]) -> None:
    """It ends as it would under typer."""
    try:
        command(**options)
    except typer.Exit as end:
        sys.exit(end.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(1)

"""The commands of `scalelab`, and how each starts and ends."""

import errno
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from scalelab.cli import shortcut
from scalelab.cli.console import err
from scalelab.errors import ScalelabError
from scalelab_env import EnvError

# Command `x` is the function `x` of the module `scalelab.cli.x`.
COMMANDS = (
    "profile",
    "watch",
    "view",
    "pipeline",
    "predict",
    "sweep",
    "restore",
    "space",
    "split",
    "run",
    "name",
    "pack",
    "unpack",
    "reproduce",
    "report",
    "resolver",
    "new",
    "recover",
)
_ON_DEATH_OF_PARENT = 1


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"scalelab {import_module('importlib.metadata').version('scalelab')}")
        raise typer.Exit


def build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def scalelab(
        version: Annotated[bool, typer.Option("--version", callback=_show_version)] = False,
    ) -> None:
        """Profile scripts, run one pipeline on many datasets, reproduce both."""

    # Importing only the command that was asked for keeps start-up short.
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        app.command(name)(getattr(import_module(f"scalelab.cli.{name}"), name))
    return app


def _run(arguments: list[str]) -> None:
    if arguments[:1] == ["pipeline"]:
        command = import_module("scalelab.cli.pipeline").pipeline
        if (options := shortcut.plain_options(command, arguments[1:])) is not None:
            shortcut.call(command, options)
            return
    build_app(arguments)(prog_name="scalelab")


def run_command() -> None:
    # Start-up makes many objects and no garbage: collecting less often saves a tenth of it.
    gc.set_threshold(50_000)
    # Leave as on Ctrl-C, which stops child processes and clears half-written runs away.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` asks to ignore one
            signal.signal(number, signal.default_int_handler)
    if os.environ.pop("SCALELAB_ENDS_WITH_MAKE", None) and sys.platform == "linux":
        import_module("ctypes").CDLL(None).prctl(_ON_DEATH_OF_PARENT, signal.SIGTERM)
    try:
        _run(sys.argv[1:])
    except (ScalelabError, EnvError) as error:
        err.print(str(error), soft_wrap=True)
        sys.exit(error.exit_status)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        err.print(f"The disk is full ({error}). Make room, as with `make space`.", soft_wrap=True)
        sys.exit(ScalelabError.exit_status)

"""The commands of `scalelab`, and how each starts and ends."""

import errno
import gc
import os
import signal
import sys
from copy import copy
from functools import partial
from importlib import import_module

import click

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


class _Commands(click.Group):
    """Importing only the command that was asked for keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            near = import_module("difflib").get_close_matches(name, COMMANDS, 1)
            return (
                ctx.fail(f"No such command {name!r}. Did you mean {near[0]!r}?") if near else None
            )
        command: click.Command = copy(getattr(import_module(f"scalelab.cli.{name}"), name))
        assert command.callback
        command.short_help = str(command.help).partition("\n")[0]  # or it would be cut short
        # It is called once click has returned, or Kedro would take click's context for its own.
        command.callback = partial(partial, command.callback)
        return command


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(package_name="scalelab", message="scalelab %(version)s")
def scalelab() -> None:
    """Profile scripts, run one pipeline on many datasets, reproduce both."""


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
        if callable(command := scalelab.main(prog_name="scalelab", standalone_mode=False)):
            command()
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ScalelabError, EnvError) as error:
        err.print(str(error), soft_wrap=True)
        sys.exit(error.exit_status)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        err.print(f"The disk is full ({error}). Make room, as with `make space`.", soft_wrap=True)
        sys.exit(ScalelabError.exit_status)

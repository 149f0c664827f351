"""Tries a guard out before a script is trusted to it."""

import os
import socket
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from .entry import enter
from .files import walk
from .plan import Plan


def why_not(plan: Plan, cwd: str, spare: str) -> str | None:
    """None if the plan works here. `spare` is an empty folder that it should keep as it is."""
    (bait := Path(spare, "inner", "file")).parent.mkdir()
    bait.touch()
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about other threads, of which the child needs nothing
        process = os.fork()
    if not process:
        try:
            os.dup2(writing, 2)
            _try_out(plan, cwd, bait)
            os._exit(0)
        except BaseException as error:
            os.write(writing, f"{error}\n".encode(errors="replace"))
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, errors="replace") as pipe:
        said = pipe.read().strip().rpartition("\n")[2].rpartition("] ")[2]
    if os.waitpid(process, 0)[1]:
        return said or "its trial was killed"
    return "a real file was removed" if plan.guard != "none" and not bait.exists() else None


def _try_out(plan: Plan, cwd: str, bait: Path) -> None:
    os.chdir(cwd)
    was_writable, outside = os.access(cwd, os.W_OK), socket.socket()
    with suppress(OSError):  # there may be no loopback at all
        outside.bind(("127.0.0.1", 0))
        outside.listen()
    enter(plan)
    with suppress(*[PermissionError] * (sys.platform == "darwin")):
        bait.unlink()
        bait.parent.rmdir()
        bait.parent.mkdir()  # an overlay needs extended attributes for this
        if len([*walk(str(bait.parent))]) > 1:
            raise OSError("removed files stay visible")
    if plan.guard == "overlay" and was_writable and not os.access(cwd, os.W_OK):
        raise OSError(f"the file system of {cwd} takes no overlay")
    if not plan.network and not socket.socket().connect_ex(outside.getsockname()):
        raise OSError("a socket outside it was reached")

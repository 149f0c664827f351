"""Puts the calling process in a view, and checks whether this system allows one."""

import os
import socket
from pathlib import Path

from ..protocol import ViewPlan
from . import linux
from .files import walk
from .renames import report_renames
from .view import build_view, enter_namespace


def enter_view(plan: ViewPlan, server: socket.socket) -> None:
    """`server` gets the descriptor on which renames are reported."""
    has_borrowed_capabilities = enter_namespace()
    build_view(plan)
    listener = report_renames()
    socket.send_fds(server, [b"."], [listener])
    os.close(listener)
    if has_borrowed_capabilities:
        linux.drop_capabilities()


def try_view(folder: str, cwd: str) -> None:
    """Raise `OSError` unless layers in `folder` can do all that a script may ask of them."""
    lower, layers = Path(folder, "lower"), Path(folder, "layers")
    (lower / "inner").mkdir(parents=True)
    (lower / "inner" / "file").touch()
    layers.mkdir()
    enter_namespace()
    build_view(ViewPlan(str(layers), places=sorted({str(lower), cwd})))
    report_renames()
    (lower / "inner" / "file").unlink()
    (lower / "inner").rmdir()
    (lower / "inner").mkdir()  # this takes extended attributes
    if len(list(walk(str(lower)))) != 2:
        raise OSError("removed files stay visible")
    if os.statvfs(cwd).f_flag & os.ST_RDONLY and cwd != str(lower):
        raise OSError(f"the file system of {cwd} takes no overlay")

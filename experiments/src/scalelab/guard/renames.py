"""Makes the renames work that an overlay refuses: of an existing folder, or between two overlays.

Whichever program asks for one, the supervisor moves the files itself where it must.
"""

import os
from contextlib import suppress

from . import linux
from .files import is_folder, move
from .tracer import Call, Handlers


def rename_arguments(call: Call) -> tuple[tuple[int, str], tuple[int, str], int]:
    """The source and the target, each as a folder's descriptor and a path, and the flags."""
    if call.name == "rename":
        return (linux.AT_FDCWD, call.path(0)), (linux.AT_FDCWD, call.path(1)), 0
    flags = call.integer(4) if call.name == "renameat2" else 0
    return (call.integer(0), call.path(1)), (call.integer(2), call.path(3)), flags


def _on_rename(call: Call) -> None:
    *ends, flags = rename_arguments(call)
    if any(os.path.basename(path.rstrip("/")) in ("", ".", "..") for _, path in ends):
        return
    source, target = (os.path.join(call.descriptor_path(at), p.rstrip("/")) for at, p in ends)
    with suppress(OSError):  # the kernel will give the caller the right error
        if _help(source, target, flags, spare_name=f".scalelab-{call.thread}"):
            call.result = 0


def _help(source: str, target: str, flags: int, spare_name: str) -> bool:
    """Returns whether the rename is done, and not just made possible."""
    source_folder, target_folder = (os.path.realpath(os.path.dirname(p)) for p in (source, target))
    source = os.path.join(source_folder, os.path.basename(source))
    target = os.path.join(target_folder, os.path.basename(target))
    is_exchange = bool(flags & ~linux.RENAME_NOREPLACE)
    if os.stat(source_folder).st_dev == os.stat(target_folder).st_dev:
        for folder in filter(is_folder, (source, target) if is_exchange else (source,)):
            aside = os.path.join(os.path.dirname(folder), spare_name)
            move(folder, aside)  # now it lies wholly in the upper layer
            os.rename(aside, folder)
        return False
    if is_exchange or (flags and os.path.lexists(target)):
        return False
    move(source, arrived := os.path.join(target_folder, spare_name))
    try:
        os.rename(arrived, target)
    except OSError:
        move(arrived, source)
        raise
    return True


RENAMES = ("rename", "renameat", "renameat2")
OVERLAY_HANDLERS: Handlers = dict.fromkeys(RENAMES, _on_rename)

"""Makes the renames work that an overlay refuses: of an existing folder, or between two overlays.

The kernel pauses each rename in the view, whichever program asked for it, and tells the server,
which moves the files itself where it must.
"""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import ExitStack, suppress

from . import linux
from .files import is_folder, move

# By processor: its audit number, and the numbers of seccomp, rename, renameat and renameat2.
_CALLS = {"x86_64": (0xC000003E, 317, 82, 264, 316), "aarch64": (0xC00000B7, 277, -1, 38, 276)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_SET_FILTER, _WITH_LISTENER, _KEEP_SPECULATING, _UNINTERRUPTED = 1, 8, 4, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION = struct.Struct("QIIiIQ6q")
_NO_REPLACE, _LONGEST_PATH = 1, 4096

# Renames that were done, and whose caller was interrupted before it heard so. It will ask again.
_unanswered: set[tuple[int, ...]] = set()


def report_renames() -> int:
    """From now on, for this process and all that it starts. Returns the descriptor to listen on."""
    if os.uname().machine not in _CALLS:
        raise OSError(errno.ENOSYS, f"the system calls of {os.uname().machine} are not known")
    processor, seccomp, *renames = _CALLS[os.uname().machine]
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, len(renames) + 1, processor), (_LOAD, 0, 0, 0)]
    steps += [(_JUMP_IF_EQUAL, len(renames) - at, 0, n % 2**32) for at, n in enumerate(renames)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    flags = _WITH_LISTENER | _KEEP_SPECULATING
    # The sampler's signal must not restart a rename that the server has begun.
    with suppress(OSError):  # before Linux 5.19
        return linux.call("syscall", seccomp, _SET_FILTER, flags | _UNINTERRUPTED, program)
    return linux.call("syscall", seccomp, _SET_FILTER, flags, program)


def answer_rename(listener: int) -> None:
    notification = bytearray(_NOTIFICATION.size)
    with suppress(FileNotFoundError, InterruptedError):  # the caller has gone meanwhile
        fcntl.ioctl(listener, _RECEIVE, notification)
        ticket, thread, _, number, _, _, *args = _NOTIFICATION.unpack(notification)
        _, _, rename, _, renameat2 = _CALLS[os.uname().machine]
        if number == rename:
            args = [linux.AT_FDCWD, args[0], linux.AT_FDCWD, args[1]]
        request = thread, *args[:4]
        try:
            flags = args[4] if number == renameat2 else 0
            is_done = request in _unanswered or _help(thread, args[:4], flags)
        except OSError:  # the kernel will give the caller the right error
            is_done = False
        _unanswered.update([request] * is_done)
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", ticket, 0, 0, 0 if is_done else _CONTINUE))
        _unanswered.discard(request)


def _help(thread: int, args: list[int], flags: int) -> bool:
    """Returns whether the rename is done, and not just made possible."""
    with ExitStack() as stack:
        source = _locate(thread, args[0], args[1], stack)
        target = _locate(thread, args[2], args[3], stack)
        source_folder, target_folder = os.path.dirname(source), os.path.dirname(target)
        if os.stat(source_folder).st_dev == os.stat(target_folder).st_dev:
            for folder in filter(
                is_folder, (source, target) if flags & ~_NO_REPLACE else (source,)
            ):
                aside = f"{os.path.dirname(folder)}/.scalelab-{thread}"
                move(folder, aside)  # now it lies wholly in the upper layer
                os.rename(aside, folder)
            return False
        if flags & ~_NO_REPLACE or (flags and os.path.lexists(target)):
            return False
        move(source, arrived := f"{target_folder}/.scalelab-{thread}")
        try:
            os.rename(arrived, target)
        except OSError:
            move(arrived, source)
            raise
        return True


def _locate(thread: int, folder: int, address: int, stack: ExitStack) -> str:
    """A path by which this process reaches, in the view, what that thread named."""
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        name = os.fsdecode(os.pread(memory.fileno(), _LONGEST_PATH, address).partition(b"\0")[0])
    folder = ctypes.c_int(folder).value
    start = os.readlink(
        f"/proc/{thread}/" + ("cwd" if folder == linux.AT_FDCWD else f"fd/{folder}")
    )
    parent, last = os.path.split(os.path.join(start, name).rstrip("/"))
    if last in ("", ".", "..") or not name:
        raise OSError(errno.EINVAL, "no entry of a folder")
    stack.callback(os.close, root := os.open(f"/proc/{thread}/root", os.O_PATH))
    stack.callback(os.close, opened := linux.open_folder_within(root, parent))
    return f"/proc/self/fd/{opened}/{last}"

"""The Linux system calls that Python 3.10 has no name for."""

import ctypes
import os
import struct
from typing import Any

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_MOVE, MS_REC, MS_SLAVE = 1 << 12, 1 << 13, 1 << 14, 1 << 19
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW = -100, 0x100, 0x200, 0x400
AT_EMPTY_PATH, RENAME_NOREPLACE, RENAME_EXCHANGE = 0x1000, 1, 2

# These calls have the same number on every processor.
_MOUNT_SETATTR, _LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_ENFORCE = 442, 444, 445, 446
_AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 0x8000, 1
# Landlock's rights to write, remove, make and move, and from its third version to truncate.
_CHANGING, _TRUNCATING = 0x3FF2, 0x4000
_CAP_SYS_ADMIN, _CAPABILITY_VERSION = 21, 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
_ptrace = ctypes.CFUNCTYPE(*[ctypes.c_long] * 5, use_errno=True)(("ptrace", _libc))


def call(name: str, *args: Any) -> int:
    words = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result: int = getattr(_libc, name)(*words)
    if result == -1:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())


def make_read_only(mount_point: str, *, recursive: bool) -> None:
    change, flags = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0), recursive * _AT_RECURSIVE
    call("syscall", _MOUNT_SETATTR, AT_FDCWD, os.fsencode(mount_point), flags, change, len(change))


def ptrace(request: int, thread: int, address: int, data: int) -> None:
    """As `call` would, in half the time: a traced run waits for this at every turn."""
    if _ptrace(request, thread, address, data) == -1:
        raise OSError(ctypes.get_errno(), f"ptrace: {os.strerror(ctypes.get_errno())}")


def rename(source: str, target: str, flags: int) -> None:
    if flags:
        call("renameat2", AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(target), flags)
    else:
        os.rename(source, target)


def forbid_writes_outside(folders: list[str]) -> None:
    """With Landlock, if the kernel has it. Its first version would forbid most renames too."""
    try:
        version = call("syscall", _LANDLOCK_CREATE, 0, 0, 1)
    except OSError:
        return
    if version < 2:
        return
    rights = _CHANGING | _TRUNCATING * (version > 2)
    rules = call("syscall", _LANDLOCK_CREATE, struct.pack("Q", rights), 8, 0)
    for folder in filter(os.path.isdir, folders):
        opened = os.open(folder, os.O_PATH)
        call("syscall", _LANDLOCK_ADD, rules, 1, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("syscall", _LANDLOCK_ENFORCE, rules, 0)
    os.close(rules)


def may_mount() -> bool:
    capabilities = ctypes.create_string_buffer(24)
    call("capget", struct.pack("Ii", _CAPABILITY_VERSION, 0), capabilities)
    return bool(struct.unpack_from("I", capabilities)[0] >> _CAP_SYS_ADMIN & 1)


def drop_capabilities() -> None:
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))

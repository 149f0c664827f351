"""The numbers of Linux's system calls, and the seccomp filter that picks those to be traced."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable
from typing import NamedTuple

from . import linux

# On x86_64 and on aarch64, which has only the newer forms.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    **{"open": (2, None), "openat": (257, 56), "openat2": (437, 437), "creat": (85, None)},
    **{"stat": (4, None), "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291)},
    **{"access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439)},
    **{"readlink": (89, None), "readlinkat": (267, 78), "statfs": (137, 43)},
    **{"getxattr": (191, 8), "lgetxattr": (192, 9), "listxattr": (194, 11)},
    **{"llistxattr": (195, 12), "inotify_add_watch": (254, 27), "lseek": (8, 62)},
    **{"chdir": (80, 49), "getcwd": (79, 17), "getdents64": (217, 61)},
    **{"execve": (59, 221), "execveat": (322, 281), "truncate": (76, 45)},
    **{"chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53)},
    **{"chown": (92, None), "lchown": (94, None), "fchown": (93, 55), "fchownat": (260, 54)},
    **{"utime": (132, None), "utimes": (235, None), "futimesat": (261, None)},
    **{"utimensat": (280, 88), "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7)},
    **{"removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16)},
    **{"mkdir": (83, None), "mkdirat": (258, 34), "mknod": (133, None), "mknodat": (259, 33)},
    **{"symlink": (88, None), "symlinkat": (266, 36), "link": (86, None), "linkat": (265, 37)},
    **{"unlink": (87, None), "unlinkat": (263, 35), "rmdir": (84, None)},
    **{"rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276)},
    **{"bind": (49, 200), "listen": (50, 201), "connect": (42, 203), "getsockname": (51, 204)},
    **{"sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269)},
    **{"mount": (165, 40), "umount2": (166, 39), "move_mount": (429, 429), "chroot": (161, 51)},
    **{"pivot_root": (155, 41), "open_by_handle_at": (304, 265), "io_uring_setup": (425, 425)},
    **{"seccomp": (317, 277)},
}
# A later call may reach a file or a socket in a way that we do not know. It fails as it would on
# Linux 6.5, which every program is ready for.
_FIRST_UNKNOWN = 452
# With AT_EMPTY_PATH in this argument they are `fstat`, which is frequent and needs no help.
_STAT_FLAGS = {"newfstatat": 3, "statx": 2}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _PROCESSOR_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _TRACE, _MISSING = 0x7FFF0000, 0x7FF00000, 0x00050000 | errno.ENOSYS
_SET_FILTER, _KEEP_SPECULATING = 1, 4


class Processor(NamedTuple):
    """The registers are places in what ptrace hands over."""

    column: int
    audit_number: int
    arguments: tuple[int, ...]
    number: int
    result: int
    stack: int


_PROCESSORS = {
    "x86_64": Processor(0, 0xC000003E, (14, 13, 12, 7, 9, 8), number=15, result=10, stack=19),
    "aarch64": Processor(1, 0xC00000B7, (0, 1, 2, 3, 4, 5), number=8, result=0, stack=31),
}


def this_processor() -> Processor:
    if os.uname().machine not in _PROCESSORS:
        raise OSError(errno.ENOSYS, f"the system calls of {os.uname().machine} are not known")
    return _PROCESSORS[os.uname().machine]


def numbers_on(processor: Processor) -> dict[str, int]:
    found = {name: both[processor.column] for name, both in _NUMBERS.items()}
    return {name: number for name, number in found.items() if number is not None}


def install_filter(traced: Iterable[str], missing: Iterable[str]) -> None:
    """For this process and all that it starts. Without a tracer, a traced call fails."""
    processor = this_processor()
    numbers = numbers_on(processor)
    steps = [(_LOAD, 0, 0, _PROCESSOR_AT), (_IF_EQUAL, 0, 2, processor.audit_number)]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN)]
    steps += [(_RETURN, 0, 0, _MISSING)]
    for names, action in ((missing, _MISSING), (traced, _TRACE)):
        for name in sorted(numbers.keys() & names):
            then = [(_RETURN, 0, 0, action)]
            if name in _STAT_FLAGS:
                flags = _LOAD, 0, 0, _ARGUMENTS_AT + 8 * _STAT_FLAGS[name]
                is_empty = _IF_ANY_BIT, 0, 1, linux.AT_EMPTY_PATH
                then = [flags, is_empty, (_RETURN, 0, 0, _ALLOW), *then]
            steps += [(_IF_EQUAL, 0, len(then), numbers[name]), *then]
    steps += [(_RETURN, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    linux.call("prctl", linux.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    linux.call("syscall", numbers["seccomp"], _SET_FILTER, _KEEP_SPECULATING, program)

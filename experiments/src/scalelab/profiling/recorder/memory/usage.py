"""How much memory the process holds, and how much it may."""

import ctypes
import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_TYPICAL_OBJECT = 64


class Usage(NamedTuple):
    memory: int
    """Resident or swapped, without mapped files."""
    heap: int
    """What has been allocated and not freed. The rest of `memory` is the allocator's."""
    cuda: int


class _MallocFigures(ctypes.Structure):
    _fields_ = (("figures", ctypes.c_size_t * 10),)


class UsageMeter:
    def __init__(self) -> None:
        self._probes_own = 0
        self._malloc = getattr(ctypes.PyDLL(None), "mallinfo2", None)
        if self._malloc:
            self._malloc.restype = _MallocFigures

    def read(self) -> Usage:
        figures = self._malloc().figures if self._malloc else [0] * 10
        heap = figures[4] + figures[7] + _TYPICAL_OBJECT * sys.getallocatedblocks()
        cuda = sys.modules.get("torch.cuda")
        devices = range(cuda.device_count()) if cuda and cuda.is_initialized() else ()
        on_gpus = sum(cuda.memory_allocated(device) for device in devices) if cuda else 0
        return Usage(_resident() - self._probes_own, heap, on_gpus)

    @contextmanager
    def excluding(self) -> Iterator[None]:
        before = _resident()
        yield
        self._probes_own += _resident() - before


def _resident() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    status = Path("/proc/self/status").read_text()
    return 1024 * sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status)))


def memory_limit() -> int:
    """The machine's memory, or the container's if that is less."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                with suppress(OSError, ValueError):
                    limits.append(
                        int(Path(f"/sys/fs/cgroup/{controllers}{folder}", name).read_text())
                    )
    return min(limits)


def cuda_limit() -> int:
    cuda = sys.modules.get("torch.cuda")
    if not (cuda and cuda.is_initialized()):
        return 0
    return int(cuda.get_device_properties(cuda.current_device()).total_memory)

"""How much memory the process holds, and how much more it may."""

import ctypes
import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..recording import Usage

_TYPICAL_OBJECT, _MAC_TASK_INFO = 48, 4

_libc = ctypes.PyDLL(None)


class _MallocFigures(ctypes.Structure):
    _fields_ = (("figures", ctypes.c_size_t * 10),)


_malloc_figures = getattr(_libc, "mallinfo2", None)
if _malloc_figures:
    _malloc_figures.restype = _MallocFigures


class UsageMeter:
    def __init__(self) -> None:
        # Kept open, since under the journal each opening waits for the supervisor.
        is_linux = sys.platform == "linux"
        self._status = Path("/proc/self/status").open("rb", 0) if is_linux else None  # noqa: SIM115

    def read(self) -> Usage:
        resident = self._resident()
        figures = _malloc_figures().figures if _malloc_figures else [0] * 10
        # Where another allocator is in use, all that is resident counts as in use.
        if in_use := figures[4] + figures[7]:
            in_use += _TYPICAL_OBJECT * sys.getallocatedblocks()
            in_use += getattr(sys.modules.get("pyarrow.lib"), "total_allocated_bytes", int)()
        return Usage(resident, in_use or resident, *_on_device())

    def close(self) -> None:
        if self._status:
            self._status.close()

    def _resident(self) -> int:
        if not self._status:
            answer = ctypes.create_string_buffer(96)
            _libc.proc_pidinfo(os.getpid(), _MAC_TASK_INFO, ctypes.c_uint64(0), answer, 96)
            return int(struct.unpack_from("QQ", answer)[1])
        status = os.pread(self._status.fileno(), 4096, 0)
        return 1024 * sum(map(int, re.findall(rb"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status)))


def memory_limit() -> int:
    """The machine's memory, or the container's if that is less."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([machine, *(limit for limit, _ in _control_groups())])


def free_memory() -> int:
    free = [limit - used for limit, used in _control_groups()]
    with suppress(OSError):
        free += [
            1024 * int(n)
            for n in re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
        ]
    return min(free, default=memory_limit() // 2)


def device_limit() -> int:
    cuda, mps = sys.modules.get("torch.cuda"), sys.modules.get("torch.mps")
    with suppress(AttributeError):  # torch is still being imported
        if cuda and cuda.is_initialized():
            return int(cuda.get_device_properties(cuda.current_device()).total_memory)
    return int(getattr(mps, "recommended_max_memory", int)()) if any(_on_device()) else 0


def _on_device() -> tuple[int, int]:
    """Allocated and reserved."""
    cuda, mps = sys.modules.get("torch.cuda"), sys.modules.get("torch.mps")
    with suppress(AttributeError, RuntimeError):  # torch is still being imported
        if cuda and cuda.is_initialized():
            devices = range(cuda.device_count())
            return sum(map(cuda.memory_allocated, devices)), sum(map(cuda.memory_reserved, devices))
        if mps and sys.platform == "darwin" and mps.is_available():
            return mps.current_allocated_memory(), mps.driver_allocated_memory()
    return 0, 0


def _control_groups() -> Iterator[tuple[int, int]]:
    """The limit of each that has one, and what it holds that the kernel cannot take back."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for inner in (
                (Path(group), *Path(group).parents) if controllers in ("", "memory") else ()
            ):
                with suppress(OSError, ValueError):
                    folder = Path(f"/sys/fs/cgroup/{controllers}{inner}")
                    limit, held = (
                        int((folder / name).read_text()),
                        (folder / "memory.stat").read_text(),
                    )
                    used = re.findall(r"^(?:anon|shmem|total_rss|total_shmem) (\d+)", held, re.M)
                    yield limit, sum(map(int, used))

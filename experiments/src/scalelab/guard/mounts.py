"""The mount table, and which parts of it hold files."""

import os
import re
from pathlib import Path
from typing import NamedTuple

# Devices and the kernel's own files: the script uses the real ones.
SHARED_FOLDERS = ("/dev", "/proc", "/sys")
SHARED_MEMORY = "/dev/shm"


class Mount(NamedTuple):
    kind: str
    read_only: bool


def mount_table() -> dict[str, Mount]:
    """The mounts that can be reached, by mount point."""
    table = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        fields = line.split(b" ")
        point = os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), fields[4]))
        kind = fields[fields.index(b"-") + 1].decode()
        if os.path.lexists(point):
            table[point] = Mount(kind, b"ro" in fields[5].split(b","))
    return table


def is_within(path: str, *folders: str) -> bool:
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))


def outermost(paths: list[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(set(paths), key=len):
        if not is_within(path, *kept):
            kept.append(path)
    return kept


def mount_holding(path: str, table: dict[str, Mount]) -> Mount:
    return table[max((point for point in table if is_within(path, point)), key=len)]

"""What a path is now, found out without the watch's noticing."""

from __future__ import annotations

import os
from stat import S_ISDIR

_stat = os.stat


def status_of(path: str) -> os.stat_result | None:
    try:
        return _stat(path)
    except (OSError, ValueError):
        return None


def version_of(path: str) -> str:
    """Empty if it is missing. Otherwise its size or `folder`, and what any write would change."""
    if not (status := status_of(path)):
        return ""
    size = "folder" if S_ISDIR(status.st_mode) else status.st_size
    return f"{size} {status.st_ctime_ns} {status.st_ino}"


def listing_of(folder: str) -> str:
    """Without what editors and Python leave there."""
    try:
        names = os.listdir(folder)
    except OSError:
        return ""
    return "/".join(
        sorted(n for n in names if n[0] != "." and not n.endswith(("~", "__pycache__")))
    )

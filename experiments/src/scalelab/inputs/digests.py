"""Files are compared by their contents, never by their times."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

# A file system's clock may tick this slowly, so that two writes get the same time.
_COARSEST_TICK_NS = 2 * 10**9


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def current_digest(file: Path) -> str:
    """A process reads each file once, for as long as nothing touches it."""
    status = file.stat()
    if time.time_ns() - status.st_ctime_ns < _COARSEST_TICK_NS:
        return digest(file)
    return _digest_of_version(file, status.st_ino, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=10_000)
def _digest_of_version(file: Path, *_version: int) -> str:
    return digest(file)


def digest_or_blank(file: Path) -> str:
    return current_digest(file) if file.is_file() else ""


def combined(*parts: object) -> str:
    """A digest of plain data."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()

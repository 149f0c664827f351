"""What a watched process and its watcher say to each other: a line of JSON each way."""

from dataclasses import dataclass, field
from typing import Literal

from ..recording import Inspected, NativeLeak, Usage

SETTINGS_VARIABLE = "SCALELAB_WATCH"
SOCKET_FILE = "socket"


@dataclass
class Settings:
    folder: str
    """It holds the watcher's socket, and takes the weighings."""
    module: str | None = None
    """The one that the job was started with. Its package is the user's wherever it lies."""


@dataclass
class Status:
    name: str
    """That of its weighings' files. Unlike a process id, it never comes again."""
    pid: int
    seconds: float
    """On the machine's monotonic clock, less the time for which a notebook was idle."""
    usage: Usage
    room: int = 0
    """What it holds and may yet get, beside all else on its machine or in its container."""
    device_limit: int = 0
    is_importing: bool = False
    is_busy: bool = False
    """With the last orders."""
    pause: float = 0.0
    """For how long the last weighing held it up."""
    was_short_of_memory: bool = False
    inspected: list[Inspected] = field(default_factory=list)
    native_leaks: list[NativeLeak] | None = None
    user_files: list[str] = field(default_factory=list)
    """Only when they may have changed."""
    cells: dict[str, tuple[int, str]] = field(default_factory=dict)
    """A notebook's new cells by their made-up files, each with its number and its text."""
    rank: int | None = None
    python: str = ""
    problem: str | None = None


@dataclass
class Orders:
    wait: float = 0.1
    weigh: Literal["users", "whole"] | None = None
    trace: list[tuple[list[str], bool]] = field(default_factory=list)
    """Paths whose feeding line is wanted, each with whether it is rebound."""
    follows_native: bool = False
    look_seconds: float = 0.0
    memray_at: str | None = None
    reader: int | None = None
    """The process whose children sample the job from outside."""

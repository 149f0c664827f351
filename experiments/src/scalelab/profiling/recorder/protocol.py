"""What scalelab and the recorder say to each other. Each message is one line of JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ...guard.plan import Plan

PROFILE_FILE = "profile.prof"
LOG_FILE = "output.log"
MAIN_FILE = "main.json"
WORKER_FILES = "worker-{}.json"
WEIGHING_FILES = "weighing-{}.json"
PROGRESS_FILE = "progress"
STUCK_FILE = "stuck"
STOP_FILE = "stop"
"""Whoever makes it in a task's folder asks every process to save what it has."""
WEIGHING = "weighing"
"""What it says while the script waits for its weighings, each of which has a limit of its own."""

Mode = Literal["time", "bytes", "steps"]
Change = Literal["detached", "gradients_on_batches", "no_grad"]


@dataclass
class Program:
    """What stays the same for every measurement of one script."""

    target: str
    is_module: bool
    cwd: str
    user_roots: list[str]
    constant: str | None = None
    is_launcher: bool = False
    """Whether the target only starts the user's script, as torchrun does."""
    notebook: str | None = None
    """The one that the target was made from."""


@dataclass
class Fix:
    """A change to try on the line at the end of `path`, without touching its file."""

    change: Change
    path: list[list[Any]]
    """The file and line of each of the user's frames."""
    shape: list[int]


@dataclass
class Suspect:
    """A path that grew."""

    path: list[str]
    contents: list[str]
    """The path, further along it, on which most of its bytes lie."""
    is_rebound: bool
    kept: int
    """The length to cut it back to."""
    cut_at: float | None = None


@dataclass
class Inspection:
    """Its moments are counts of the `site`, or seconds if there is none."""

    suspects: list[Suspect]
    site: list[Any] | None
    in_worker: bool
    look_from: float
    look_until: float
    until: float
    timed_from: float | None = None
    weigh_at: list[float] = field(default_factory=list)
    """When to weigh libraries too. That takes enough of the machine to spoil a run's times."""
    follows_native: bool = False
    memray_at: str | None = None


@dataclass
class Task:
    """One run of the script.

    `time` samples and counts, `bytes` watches torch's operators, and `steps` follows one long run.
    """

    folder: str
    arguments: list[str]
    size: int | None
    timeout: float
    mode: Mode = "time"
    with_cprofile: bool = False
    watches_torch: bool = True
    on_one_thread: bool = False
    """Keeps numerical libraries from starting threads."""
    counted_files: list[str] | None = None
    """None stands for the user's files in the order of their import, up to a budget."""
    trains: bool = False
    """Whether an earlier run has shown that its steps are backward passes."""
    is_brief: bool = False
    """Whether an earlier run was so short that it needs finer samples."""
    steps: int | None = None
    seconds: float | None = None
    fix: Fix | None = None
    plan: Plan | None = None
    inspection: Inspection | None = None


@dataclass
class Reply:
    """The server's. Each kind fills only the fields that follow it here."""

    kind: Literal["main", "importing", "ready", "started", "ended"]
    text: str = ""
    is_users: bool = False
    own_size: int = 0
    process: int = 0
    status: int = 0
    timed_out: bool = False
    peak_bytes: int = 0
    cpu_seconds: float = 0.0


def encode(message: Program | Task | Reply) -> str:
    return json.dumps(asdict(message))


def decode_task(line: str) -> Task:
    fields = json.loads(line)
    parts: dict[str, Any] = {"plan": Plan, "fix": Fix, "inspection": Inspection}
    if orders := fields["inspection"]:
        orders["suspects"] = [Suspect(**each) for each in orders["suspects"]]
    return Task(**fields | {key: parts[key](**fields[key]) for key in parts if fields[key]})

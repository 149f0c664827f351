"""The folder and the socket by which agents reach their watcher, and that watcher's process."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scalelab.profiling.recorder.live.messages import SETTINGS_VARIABLE, SOCKET_FILE, Settings
from scalelab.profiling.request import LAUNCHING_MODULES
from scalelab.reports.paths import printable

# A socket's path has room for about 100 bytes.
_LONGEST_FOLDER, _WAITING_AGENTS = 60, 512


def open_channel() -> tuple[Path, socket.socket]:
    home = tempfile.gettempdir()
    folder = Path(
        tempfile.mkdtemp(prefix="scalelab-", dir=home if len(home) < _LONGEST_FOLDER else "/tmp")
    )
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / SOCKET_FILE))
    listener.listen(_WAITING_AGENTS)
    return folder.resolve(), listener


def agent_settings(folder: Path, module: str | None) -> str:
    is_own = module not in LAUNCHING_MODULES
    return json.dumps(asdict(Settings(str(folder), module if is_own else None)))


class WatcherProcess:
    def __init__(self, listener: socket.socket, stderr: int | None = None, **job: Any) -> None:
        """`job` has the fields of a `Job`."""
        with listener:
            self.process = subprocess.Popen(
                own_module("scalelab.profiling.watch", str(listener.fileno())),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                bufsize=0,
                pass_fds=[listener.fileno()],
                start_new_session=True,
                env={name: text for name, text in os.environ.items() if name != SETTINGS_VARIABLE},
            )
        self._send(job)

    def end(self, has_job_ended: bool, exit_status: int | None, patience: float) -> bool:
        """Returns whether it has finished its record."""
        self._send([has_job_ended, exit_status])
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        return self.process.returncode == 0

    def _send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.write(json.dumps(message).encode() + b"\n")


def say(text: str) -> None:
    with suppress(OSError):
        print(printable(f"scalelab: {text}"), file=sys.stderr, flush=True)


def own_module(module: str, *arguments: str) -> list[str]:
    """Neither the working folder nor PYTHONPATH, which are the job's, may replace our packages."""
    return [sys.executable, "-E", "-P", "-m", module, *arguments]

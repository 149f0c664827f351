"""A dataset type that saves in chunks, and meets with an accident when a test leaves a cue."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from kedro.io import AbstractDataset

# Hidden, so that no cue counts as an input.
CUES = Path(__file__).parents[2] / ".cues"


class Receipt(AbstractDataset):
    def __init__(self, filepath):
        self._file = Path(filepath)
        self._mode = "w"

    def load(self):
        return self._file.read_text()

    def save(self, line):
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open(self._mode) as file:
            file.write(line)
        self._mode = "a"
        follow_cue(item=line.split()[0])

    def _describe(self):
        return {"filepath": self._file}


def follow_cue(item):
    if (CUES / f"{item}.kill").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if (CUES / f"{item}.full").exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if (hold := CUES / f"{item}.hold").exists():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        with (CUES / f"{item}.held").open("a") as held:
            held.write(f"{os.getppid()} {os.getpid()} {child.pid}\n")
        while hold.exists():
            time.sleep(0.05)
        child.kill()

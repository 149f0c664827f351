"""Samples a process's stacks from outside, with py-spy, which never pauses it."""

import re
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from scalelab.profiling.recorder.recording import Frame

Samples = dict[tuple[tuple[Frame, ...], bool], float]

# Batches and their samples begin fine, so that a short job has enough of both.
_SHORTEST_BATCH, _LONGEST_BATCH, _BATCHES_SO_FAR, _SAMPLES_A_BATCH = 1, 10, 40, 200
_HIGHEST_RATE, _MOST_FAILURES, _REST = 100, 5, 60
_FRAME = re.compile(r"(.*?) \((.*?)(?::(\d+))?\)")
_NOT_SHOWN = re.compile(r"<frozen |.*/profiling/recorder/|.*/runpy\.py")


def py_spy() -> str | None:
    return shutil.which("py-spy", path=Path(sys.executable).parent) or shutil.which("py-spy")


class Sampler:
    def __init__(self, folder: Path) -> None:
        self._file, self._log, self._program = folder / "samples", folder / "py-spy.log", py_spy()
        self._running: subprocess.Popen[bytes] | None = None
        self._failures, self._began, self._pid = 0, 0.0, 0
        self.problem = (
            None if self._program else "its time needs py-spy, of scalelab's extra `watch`."
        )

    def begin(self, pid: int, age: float) -> None:
        """A batch, unless one is under way."""
        is_resting = self.problem and time.monotonic() < self._began + _REST
        if self._running or not self._program or is_resting:
            return
        seconds = min(max(_SHORTEST_BATCH, round(age / _BATCHES_SO_FAR)), _LONGEST_BATCH)
        rate = min(_HIGHEST_RATE, _SAMPLES_A_BATCH // seconds)
        options = f"--nonblocking --idle --threads --full-filenames -f raw -r {rate} -d {seconds}"
        command = [self._program, "record", *options.split(), f"--pid={pid}", f"-o{self._file}"]
        self._began, self._pid = time.monotonic(), pid
        with self._log.open("wb") as log:
            self._running = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def take(self, user_files: Container[str], waits: float = 0.0) -> Samples:
        """Those of the batch, once it has ended."""
        try:
            status = self._running.wait(waits) if self._running else None
        except subprocess.TimeoutExpired:
            status = None
        if status is None:
            return {}
        self._running = None
        if status or not self._file.exists():
            self._failures += 1
            if self._failures >= _MOST_FAILURES:
                said = self._log.read_text(errors="replace").strip().partition("\n")[0]
                self.problem = f"py-spy says: {said}"
            return {}
        text, self._failures = self._file.read_text(errors="replace"), 0
        self._file.unlink()
        self.problem = None
        return parse_samples(text, self._pid, time.monotonic() - self._began, user_files)

    def stop(self) -> None:
        """It still writes what it has."""
        if self._running:
            with suppress(OSError):
                self._running.send_signal(signal.SIGINT)


def parse_samples(text: str, pid: int, seconds: float, user_files: Container[str]) -> Samples:
    """A line is a thread, its frames and a count. Of other threads, only the user's work counts."""
    counts: Samples = defaultdict(float)
    for line in text.splitlines():
        stack, _, count = line.rpartition(" ")
        thread, _, rest = stack.partition(";")
        places = (_FRAME.fullmatch(each) for each in re.split(r"(?<=\));", rest))
        frames = [
            Frame(place[2], int(place[3] or 0), place[1], 0, place[2] in user_files)
            for place in places
            if place and not _NOT_SHOWN.match(place[2])
        ]
        is_main = thread.startswith(f"thread ({pid})") or thread.endswith("): MainThread")
        if count.isdigit() and (is_main or any(frame.is_users for frame in frames)):
            counts[tuple(dict.fromkeys(frames)), is_main] += int(count)
    total = sum(count for (_, is_main), count in counts.items() if is_main)
    return {stack: seconds * count / total for stack, count in counts.items()} if total else {}

"""Watches a job that was started without us, for a while."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from scalelab.errors import BadInputError
from scalelab.profiling.recorder.live.messages import SOCKET_FILE
from scalelab.profiling.watch.channel import agent_settings, open_channel
from scalelab.profiling.watch.entering import Entrance, is_python
from scalelab.profiling.watch.record import Ending, Job
from scalelab.profiling.watch.watcher import TICK, Watcher, is_running
from scalelab.runs.store import Record, Run

_PATIENCE, _LOOK_EVERY = 15.0, 1.0
_EXIT_SIGNAL = 35
"""Its place in /proc/PID/stat, after the name."""


def join_and_watch(
    pid: int, seconds: float, results_dir: Path, allow: list[str], say: Callable[[str], None]
) -> tuple[Record, Run | None]:
    """Ctrl-C ends it early. The run is None if the answer could not be saved."""
    entrance = Entrance(pid)
    process, (folder, listener) = entrance.process, open_channel()
    is_over = threading.Event()
    try:
        if (user := process.uids().effective) != os.geteuid():
            for path in (folder / SOCKET_FILE, folder):
                os.chown(path, user, -1)
        target, is_module = _target_of(process.cmdline())
        settings = agent_settings(folder, target if is_module else None)
        command, title = [Path(sys.argv[0]).name, *sys.argv[1:]], Path(target).name or str(pid)
        job = Job(title, command, pid, str(results_dir), str(folder), time.monotonic(), allow, True)
        watcher = Watcher(job, listener, say)
        problem = entrance.enter(process, settings, folder)
        if problem or not _is_heard(pid, watcher):
            asleep = "It did not answer: it may be asleep, or unable to read scalelab's files."
            raise BadInputError(f"Process {pid} could not be joined. {problem or asleep}")
        say(f"joined {title} (process {pid}), for {seconds:g} s. Ctrl-C ends that early.")
        arguments = entrance, watcher, settings, is_over
        threading.Thread(target=_enter_workers, args=arguments, daemon=True).start()
        deadline = time.monotonic() + seconds
        with suppress(KeyboardInterrupt):
            while time.monotonic() < deadline and is_running(pid):
                watcher.tick()
                time.sleep(TICK)
        is_over.set()
        return watcher.finish(Ending(not is_running(pid))), watcher.run
    except psutil.NoSuchProcess as error:
        raise BadInputError(f"Process {pid} has ended.") from error
    finally:
        is_over.set()
        listener.close()
        shutil.rmtree(folder, ignore_errors=True)


def _is_heard(pid: int, watcher: Watcher) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while pid not in watcher.pids and time.monotonic() < deadline and is_running(pid):
        time.sleep(TICK / 4)
    return pid in watcher.pids


def _target_of(words: list[str]) -> tuple[str, bool]:
    """The script or the module on a Python's command line, and whether it is a module."""
    for before, word in pairwise(words):
        if before in ("-m", "-c") or not (word.startswith("-") or before in ("-X", "-W")):
            return "" if before == "-c" else word, before == "-m"
    return "", False


def _enter_workers(
    entrance: Entrance, watcher: Watcher, settings: str, is_over: threading.Event
) -> None:
    """A forked one has its parent's agent. One that only sleeps does not leak."""
    tried, worked = set[psutil.Process](), dict[psutil.Process, float]()
    while not is_over.is_set():
        earlier, worked = worked, {}
        with suppress(psutil.Error):
            for worker in entrance.process.children(recursive=True):
                with suppress(psutil.Error, OSError):
                    worked[worker] = sum(worker.cpu_times()[:2])
                    is_at_work = worked[worker] > earlier.get(worker, worked[worker])
                    if is_at_work and worker not in tried and worker.pid not in watcher.pids:
                        tried.add(worker)
                        if is_python(worker) and not _is_copy(worker) and not is_over.is_set():
                            problem = entrance.enter(worker, settings, Path(watcher.job.folder))
                            if problem and is_running(worker.pid):
                                watcher.doubts["Some of its workers could not be joined."] = None
        tried &= worked.keys()
        is_over.wait(_LOOK_EVERY)


def _is_copy(process: psutil.Process) -> bool:
    """One that weighs the heap. It alone ends without a signal to its parent."""
    stat = Path(f"/proc/{process.pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[_EXIT_SIGNAL] == "0"

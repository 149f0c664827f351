"""Watches a job that was started without us, for a while."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from threading import Event, Thread

import psutil

from scalelab.errors import BadInputError
from scalelab.profiling.recorder.live.messages import SOCKET_FILE
from scalelab.profiling.watch.channel import agent_settings, open_channel
from scalelab.profiling.watch.entering import Entrance, is_python
from scalelab.profiling.watch.record import Ending, Job
from scalelab.profiling.watch.watcher import TICK, Watcher, is_running
from scalelab.runs.store import Record, Run

_PATIENCE, _LOOK_EVERY = 5.0, 1.0
_EXIT_SIGNAL = 35
"""Its place in /proc/PID/stat, after the name."""


def join_and_watch(
    pid: int, seconds: float, results_dir: Path, allow: list[str], say: Callable[[str], None]
) -> tuple[Record, Run | None]:
    """Ctrl-C ends it early. The run is None if the answer could not be saved."""
    entrance = Entrance(pid)
    process, (folder, listener) = entrance.process, open_channel()
    is_over = Event()
    try:
        if (user := process.uids().effective) != os.geteuid():
            for path in (folder / SOCKET_FILE, folder):
                os.chown(path, user, -1)
        target, is_module = _target_of(process.cmdline())
        settings = agent_settings(folder, target if is_module else None)
        command, title = [Path(sys.argv[0]).name, *sys.argv[1:]], Path(target).name or str(pid)
        job = Job(title, command, pid, str(results_dir), str(folder), time.monotonic(), allow, True)
        watcher = Watcher(job, listener, say)
        problems = list[str]()
        first = Thread(target=lambda: problems.append(_enter(entrance, process, watcher, settings)))
        first.daemon = True
        first.start()
        Thread(
            target=_keep_entering, args=(entrance, watcher, settings, is_over), daemon=True
        ).start()
        while first.is_alive() and not watcher.pids:  # a parent may only be waiting for its workers
            first.join(TICK / 4)
        if not watcher.pids:
            raise BadInputError(f"Process {pid} could not be joined. {''.join(problems)}")
        say(f"joined {title} (process {pid}), for {seconds:g} s. Ctrl-C ends that early.")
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


def _enter(entrance: Entrance, process: psutil.Process, watcher: Watcher, settings: str) -> str:
    def is_heard() -> bool:
        deadline = time.monotonic() + _PATIENCE
        while process.pid not in watcher.pids and time.monotonic() < deadline:
            time.sleep(TICK / 4)
        return process.pid in watcher.pids

    try:
        return entrance.enter(process, settings, is_heard)
    except (psutil.Error, OSError) as error:
        return str(error)


def _target_of(words: list[str]) -> tuple[str, bool]:
    """The script or the module on a Python's command line, and whether it is a module."""
    for before, word in pairwise(words):
        if before in ("-m", "-c") or not (word.startswith("-") or before in ("-X", "-W")):
            return "" if before == "-c" else word, before == "-m"
    return "", False


def _keep_entering(entrance: Entrance, watcher: Watcher, settings: str, is_over: Event) -> None:
    """Each process that is seen to work. A forked one has its parent's agent."""
    job, worked = entrance.process, dict[psutil.Process, float]()
    tried = {job}
    while not is_over.wait(_LOOK_EVERY * bool(worked)) and is_running(job.pid):
        earlier, worked = worked, {}
        with suppress(psutil.Error):
            for process in (job, *job.children(recursive=True)):
                with suppress(psutil.Error, OSError):
                    if is_python(process) and not _is_copy(process):
                        worked[process] = sum(process.cpu_times()[:2])
        at_work = [each for each in worked if worked[each] > earlier.get(each, worked[each])]
        unheard = [each for each in at_work if each.pid not in watcher.pids]
        watcher.unwatched = [each.pid for each in unheard if each in tried]
        for process in unheard:
            if process not in tried and not is_over.is_set():
                tried.add(process)
                _enter(entrance, process, watcher, settings)
        tried &= worked.keys()
        worked.setdefault(job, 0.0)


def _is_copy(process: psutil.Process) -> bool:
    """One that weighs the heap. It alone ends without a signal to its parent."""
    stat = Path(f"/proc/{process.pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[_EXIT_SIGNAL] == "0"

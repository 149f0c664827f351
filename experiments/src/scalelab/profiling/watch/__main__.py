"""The watcher of a job that was started under it, or of a notebook, as a process of its own.

Its standard input gives the job on one line and, when that ends, its exit status on another.
"""

import json
import os
import select
import shutil
import signal
import socket
import sys
import time

from scalelab.profiling.watch.channel import say


def _watch(listener: socket.socket) -> None:
    from scalelab.profiling.watch.record import Ending, Job
    from scalelab.profiling.watch.watcher import TICK, Watcher, is_running
    from scalelab.reports.paths import short_path
    from scalelab.reports.profile_wording import as_text
    from scalelab.runs.store import PAGE_FILE
    from scalelab.validation import validated

    orders = os.fdopen(0, "rb", buffering=0)
    job = validated(json.loads(orders.readline()), Job)
    try:
        watcher, ending = Watcher(job, listener, say), None
        while not ending:
            watcher.tick()
            if not select.select([orders], [], [], TICK)[0]:
                continue
            if line := orders.readline():
                ending = Ending(*json.loads(line))
            elif is_running(job.pid):  # only its parent was killed
                time.sleep(TICK)
            else:
                ending = Ending(has_job_ended=True)
        answer = watcher.finish(ending)
        page = f"\nReport: {short_path(watcher.run.folder / PAGE_FILE)}" if watcher.run else ""
        say(f"{job.title}: {as_text(answer)}{page}")
    finally:
        shutil.rmtree(job.folder, ignore_errors=True)


# A scheduler sends these to every process. The watcher ends when the job does.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, signal.SIG_IGN)
try:
    _watch(socket.socket(fileno=int(sys.argv[1])))
except Exception as error:
    say(f"the watcher has failed, and the job goes on without it: {error!r}")
    sys.exit(1)

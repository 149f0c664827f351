"""Starts a job as `python` would, with an agent in each of its processes and a watcher beside it.

This process only waits, so that nothing of ours that can fail stands between the job and its shell.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.profiling.measure.launcher import recorder_command
from scalelab.profiling.measure.notebooks import read_notebook
from scalelab.profiling.recorder import live
from scalelab.profiling.recorder.live.messages import SETTINGS_VARIABLE
from scalelab.profiling.recorder.protocol import Program, encode
from scalelab.profiling.request import Request
from scalelab.profiling.watch.channel import WatcherProcess, agent_settings, open_channel
from scalelab.profiling.watch.relay import Relay

_STARTUP = str(Path(live.__file__).with_name("startup"))
_PATIENCE = 60


def start_and_watch(
    request: Request, flags: list[str], results_dir: Path, say: Callable[[str], None]
) -> int:
    """`flags` are Python's own. Returns the job's exit status, which is negative for a signal."""
    python = str(Path(shutil.which(request.python or sys.executable) or "").absolute())
    command = [python, *flags, request.launcher or request.command[0], *request.command[1:]]
    is_notebook, environment, notebook = request.target.endswith(".ipynb"), {**os.environ}, None
    try:
        folder, listener = open_channel()
    except OSError as error:
        if is_notebook:
            raise
        say(f"the job runs unwatched, for want of a temporary folder: {error}")
        os.execv(python, command)
    try:
        if is_notebook:
            notebook = str(request.path(request.target)), str(folder / "notebook.py")
            command = [*_notebook_command(python, request, *notebook), *request.command[1:]]
        paths = filter(None, [_STARTUP, os.getenv("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        module = request.target if request.is_module else None
        environment[SETTINGS_VARIABLE] = agent_settings(folder, module)
        relay, origin = Relay(), time.monotonic()
        try:
            job = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            raise BadInputError(f"Cannot run {python}: {error.strerror}.") from error
        try:
            watcher = WatcherProcess(
                listener,
                title=Path(request.target).name,
                command=[Path(sys.argv[0]).name, *sys.argv[1:]],
                pid=job.pid,
                results_dir=str(results_dir.absolute()),
                folder=str(folder),
                origin=origin,
                allow=request.allow,
                notebook=notebook,
            )
        except OSError as error:
            say(f"the job runs unwatched, since its watcher could not be started: {error}")
            return relay.wait_for(job, request.command)
        status = relay.wait_for(job, request.command)
        if not watcher.end(True, status, _PATIENCE):
            watcher.process.kill()
            watcher.process.wait()
            say("the watcher ended early. `make report` finishes what it had saved.")
        return status
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _notebook_command(python: str, request: Request, file: str, script: str) -> list[str]:
    notebook = read_notebook(Path(file))
    for place in request.allow:
        notebook.in_script(place, script)
    Path(script).write_text(notebook.script, encoding="utf-8")
    program = Program(script, False, request.cwd, [], notebook=file)
    return recorder_command([python], "script:run_notebook", encode(program))

"""Brings the agent into a Python that is already running, or says what stands in the way."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import psutil

from scalelab.errors import BadInputError
from scalelab.profiling.recorder import live
from scalelab.profiling.watch.channel import own_module
from scalelab.profiling.watch.samples import py_spy

_ARRIVAL = str(Path(live.__file__).with_name("arrival.py"))
_CODE = """with open({file!r}, "rb") as file:
    exec(file.read(), names := {{"__file__": {file!r}, "__name__": "arrival"}})
names["arrive"]({settings!r}, {is_main_thread})
"""
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


class Entrance:
    """Raises `BadInputError` if the process cannot be joined. By then it has not been touched."""

    def __init__(self, pid: int) -> None:
        try:
            self.process = psutil.Process(pid)
            if self.process.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(pid)
        except (psutil.NoSuchProcess, ValueError, OverflowError) as error:
            raise BadInputError(f"There is no process {pid}.") from error
        _check_rights(self.process)
        version = _python_version(self.process)
        _check_state(self.process)
        if version < (3, 10):
            raise BadInputError(
                f"Process {pid} runs a Python before 3.10, which cannot be watched."
            )
        self._takes_scripts = version >= (3, 14)
        if not self._takes_scripts:
            _working_debugger()

    def enter(self, process: psutil.Process, settings: str, is_heard: Callable[[], bool]) -> str:
        """It is the job or one of its workers. Returns what went wrong, if anything."""
        if self._takes_scripts:
            problem = _send_script(process, _code(settings, is_main_thread=True))
            if not problem and is_heard():
                return ""
            try:  # only the main thread runs a script, and that may be waiting for the others
                _working_debugger()
            except BadInputError:
                return problem or "Its main thread is waiting. With gdb, another can let us in."
        problem = _inject(_working_debugger(), process.pid, _code(settings, is_main_thread=False))
        return problem or ("" if is_heard() else "It did not answer.")


def _code(settings: str, is_main_thread: bool) -> str:
    return _CODE.format(file=_ARRIVAL, settings=settings, is_main_thread=is_main_thread)


def _send_script(process: psutil.Process, code: str) -> str:
    """It may be run long after we have left, so it deletes itself, and shows no error."""
    with tempfile.NamedTemporaryFile("w", prefix="scalelab-", delete=False) as script:
        quietly = f"import os; os.unlink({script.name!r})\n{code}"
        script.write(f"try:\n    exec({quietly!r})\nexcept Exception:\n    pass\n")
    os.chown(script.name, process.uids().effective, -1)
    asking = f"import sys; sys.remote_exec({process.pid}, {script.name!r})"
    # Only a Python of the same version can ask for this.
    done = subprocess.run([process.exe(), "-ISc", asking], capture_output=True, text=True)
    if done.returncode:
        Path(script.name).unlink()
    return done.stderr.strip().rpartition("\n")[2]


def _inject(debugger: str, pid: int, code: str) -> str:
    command = own_module("scalelab.profiling.watch.injection", debugger, str(pid))
    pipe = subprocess.PIPE
    # Not `run`, which would kill it on Ctrl-C. Nor may the debugger fetch symbols from a server.
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    helper = subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        text=True,
        start_new_session=True,
        env=environment,
    )
    said, failure = helper.communicate(code)
    return said.strip().partition("\n")[0] or failure.strip().rpartition("\n")[2]


@cache
def _working_debugger() -> str:
    """One that is older than the processor can fail to put a job's registers back."""
    debugger = next(filter(shutil.which, ("gdb", "lldb")), None)
    needs = ["gdb (`apt install gdb`)"] * (not debugger)
    needs += ["memray (scalelab's extra `watch`)"] * (not find_spec("memray"))
    if needs or not debugger:
        raise BadInputError(f"To join a Python before 3.14, install {' and '.join(needs)}.")
    idling = (
        "import os, select\nprint(flush=True)\nwhile not select.select([0], [], [], 0.01)[0]: pass"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-ISc", idling], stdin=pipe, stdout=pipe) as stand_in:
        assert stand_in.stdout
        stand_in.stdout.readline()
        problem = _inject(debugger, stand_in.pid, "pass")
    if problem or stand_in.returncode:
        raise BadInputError(
            f"{debugger} failed on a trial process, so the job was not touched. {problem} Try a "
            f"newer {debugger}, or start the job under `scalelab watch`."
        )
    return debugger


def _check_rights(process: psutil.Process) -> None:
    if sys.platform != "linux":
        if os.geteuid():
            raise BadInputError("On this system only root may join a process: use sudo.")
        return
    try:
        Path(f"/proc/{process.pid}/mem").open("rb").close()  # it takes the right to attach
        mounts = [Path(f"/proc/{pid}/ns/mnt").readlink() for pid in (process.pid, "self")]
    except ProcessLookupError as error:
        raise BadInputError(f"Process {process.pid} is not Python.") from error
    except PermissionError as error:
        scope = int(_YAMA.read_text()) if _YAMA.exists() else 0
        why = refusal(os.geteuid(), process.uids().real, process.username(), scope)
        raise BadInputError(f"The system forbids joining process {process.pid}. {why}") from error
    if mounts[0] != mounts[1]:
        raise BadInputError(
            f"Process {process.pid} is in another container. Run scalelab inside that one."
        )


def refusal(own_user: int, user: int, user_name: str, ptrace_scope: int) -> str:
    if ptrace_scope > 2:
        return (
            "kernel.yama.ptrace_scope is 3 until a restart. Start the job under `scalelab watch`."
        )
    if own_user and own_user != user:
        return f"It belongs to {user_name}: run this as that user, or with sudo."
    if own_user and ptrace_scope:
        return (
            f"kernel.yama.ptrace_scope is {ptrace_scope}: run this with sudo, or allow it with "
            "`sudo sysctl kernel.yama.ptrace_scope=0`."
        )
    return (
        "In a container, start that with `--cap-add SYS_PTRACE`, or give its pod that capability. "
        "Otherwise use sudo."
    )


def _check_state(process: psutil.Process) -> None:
    if process.status() == psutil.STATUS_STOPPED:
        raise BadInputError(
            f"Process {process.pid} is stopped. Let it go on: kill -CONT {process.pid}"
        )
    with suppress(OSError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        if tracer := re.search(r"TracerPid:\s*([1-9]\d*)", status):
            raise BadInputError(f"Process {process.pid} is being traced, by process {tracer[1]}.")


def _python_version(process: psutil.Process) -> tuple[int, ...]:
    if not (program := py_spy()):
        raise BadInputError("Joining a process needs py-spy, of scalelab's extra `watch`.")
    command = [program, "dump", "--nonblocking", f"--pid={process.pid}"]
    for _ in range(3):  # it reads a job that is moving
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if found := re.search(r"^Python v(\d+)\.(\d+)", done.stdout, re.MULTILINE):
            return tuple(map(int, found.groups()))
    below = [str(each.pid) for each in process.children(recursive=True) if is_python(each)]
    hint = f" It has started these, which are: {', '.join(below[:5])}." if below else ""
    raise BadInputError(f"Process {process.pid} ({process.name()}) is not Python.{hint}")


def is_python(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.exe()).name.lower().startswith("python")
    return False

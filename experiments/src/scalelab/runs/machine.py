"""The interpreter, packages, platform and threads that a run had."""

import json
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab_env import EnvError, environment_folder, environment_names, lock_files
from scalelab_env.differences import drift, versions_in

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# The first entry of sys.path is the working folder, whose modules must not be imported.
_PROBE = (
    "import sys; sys.path[:] = filter(None, sys.path); import json; "
    "print(json.dumps([sys.executable, sys.version.split()[0], sys.prefix, sys.path]))"
)


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    prefix: Path
    packages: dict[str, str]


def inspect_interpreter(python: Path | None = None) -> Interpreter:
    """Describe `python`, which needs nothing of ours, or else the running interpreter."""
    answer: list[Any]
    if python is None or str(python) == sys.executable:
        answer = [sys.executable, platform.python_version(), sys.prefix, sys.path]
    else:
        try:
            probe = subprocess.run([python, "-c", _PROBE], capture_output=True, check=True)
            answer = json.loads(probe.stdout.splitlines()[-1])
        except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
            raise BadInputError(f"{python} is not a working Python interpreter.") from error
    executable, version, prefix, search_path = answer
    installed = versions_in(Path(folder) for folder in search_path if folder)
    packages = {name: versions[0] for name, versions in sorted(installed.items())}
    return Interpreter(executable, version, Path(prefix), packages)


def locks_and_drift(
    workspace: Path | None, interpreter: Interpreter
) -> tuple[list[Path], list[str] | None]:
    """The interpreter's locks and how it differs from them, if it is one of the workspace's."""
    if workspace is None:
        return [], None
    for name in (None, *environment_names(workspace)):
        if environment_folder(workspace, name).resolve() == interpreter.prefix.resolve():
            try:
                return lock_files(workspace, name), [str(one) for one in drift(workspace, name)]
            except EnvError as error:  # a half-merged lock must not cost a finished run
                return [], [str(error)]
    return [], None


def describe_platform() -> dict[str, str]:
    return {
        "system": platform.system(),
        "release": platform.release(),
        "machine": platform.machine(),
        "processor": _processor(),
    }


def _processor() -> str:
    """Vector instructions differ between models, and with them the last bits of a sum."""
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return model[1] if model else platform.processor()


def describe_threads() -> dict[str, int | str | None]:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = {name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ}
    return {"cpus": usable, **limits}

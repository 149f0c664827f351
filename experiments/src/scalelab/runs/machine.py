"""The interpreter, packages, platform and threads that a run had."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab_env.differences import installed_against_locks
from scalelab_env.environment import environment_names, find_environment

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_INSTALLED = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+?)(-py.*)?\.(dist|egg)-info")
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
    if python is None or str(python) == sys.executable:
        answer = [sys.executable, platform.python_version(), sys.prefix, sys.path]
    else:
        try:
            probe = subprocess.run([python, "-c", _PROBE], capture_output=True, check=True)
            answer = json.loads(probe.stdout.splitlines()[-1])
        except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
            raise BadInputError(f"{python} is not a working Python interpreter.") from error
    executable, version, prefix, search_path = answer
    return Interpreter(str(executable), str(version), Path(str(prefix)), _packages(search_path))


def _packages(search_path: Iterable[str]) -> dict[str, str]:
    """Versions come from the folders' names: parsing each METADATA would slow every run."""
    versions: dict[str, str] = {}
    for folder in filter(None, search_path):
        for entry in Path(folder).glob("*-info"):
            if found := _INSTALLED.fullmatch(entry.name):
                versions.setdefault(re.sub(r"[_.]+", "-", found["name"]).lower(), found["version"])
    return dict(sorted(versions.items()))


def locks_and_drift(
    workspace: Path | None, interpreter: Interpreter
) -> tuple[list[Path], list[str] | None]:
    """The interpreter's locks and how it differs from them, if it is one of the workspace's."""
    if workspace is None:
        return [], None
    prefix = interpreter.prefix.resolve()
    # An environment that was built on another Python has that version after its name.
    unversioned = Path(re.sub(r"-py\d\.\d+$", "", str(prefix)))
    for name in (None, *environment_names(workspace)):
        if (known := find_environment(workspace, name)).folder.resolve() == unversioned:
            environment = replace(known, folder=prefix)
            drift = installed_against_locks(environment)
            return environment.lock_files(), [str(difference) for difference in drift]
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
    limits = {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ}
    return {"cpus": usable, **limits}

"""Finding a working interpreter of a given version."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_PROBE = "import sys, venv; print('%d.%d' % sys.version_info[:2], sys.executable)"


@dataclass(frozen=True)
class Python:
    version: str  # such as "3.10"
    executable: Path

    def is_older_than(self, version: str | None) -> bool:
        return version is not None and _numbers(self.version) < _numbers(version)

    def is_newer_than(self, version: str | None) -> bool:
        return version is not None and _numbers(self.version) > _numbers(version)


RUNNING = Python("{}.{}".format(*sys.version_info), Path(sys.executable))


def probe(command: Path) -> Python | None:
    """Start it to be sure: pyenv's shim is on the PATH even where it refuses to run."""
    try:
        answer = subprocess.check_output(
            [command, "-I", "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    version, _, executable = os.fsdecode(answer).strip().rpartition("\n")[2].partition(" ")
    is_python = executable and version.replace(".", "").isdigit()
    return Python(version, Path(executable)) if is_python else None


def locate(version: str) -> Python | None:
    """The first working one on the PATH or among pyenv's versions."""
    on_path = [shutil.which(f"python{version}", path=folder) for folder in os.get_exec_path()]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    installed = sorted(pyenv.glob(f"versions/{version}.*/bin/python"))
    probed = (probe(Path(candidate)) for candidate in (*on_path, *installed) if candidate)
    return next((python for python in probed if python and python.version == version), None)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]

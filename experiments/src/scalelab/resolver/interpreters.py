"""Finding a working interpreter of a given version."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from scalelab.resolver.processes import NotRunError, run_process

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


def probe(command: str | Path) -> Python | None:
    """Start it to be sure: pyenv's shim is on the PATH even where it refuses to run."""
    try:
        finished = run_process([command, "-I", "-c", _PROBE], timeout=30)
    except OSError:
        return None
    version, _, executable = finished.last_line.partition(" ")
    return Python(version, Path(executable)) if finished.succeeded and executable else None


def find_python(version: str, named: Path | None = None) -> Python:
    """The interpreter that the user named, or else one on the PATH or among pyenv's versions."""
    for candidate in [named] if named else _candidates(version):
        python = probe(candidate)
        if python and python.version == version:
            return python
    if named:
        raise NotRunError(f"{named} is not a working Python {version}.")
    raise NotRunError(
        f"There is no working Python {version} on the PATH or among pyenv's versions. "
        "Name one with INTERPRETER= (--python)."
    )


def _candidates(version: str) -> list[Path]:
    on_path = [shutil.which(f"python{version}", path=folder) for folder in os.get_exec_path()]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    installed = sorted(pyenv.glob(f"versions/{version}.*/bin/python"))
    return [*(Path(found) for found in on_path if found), *installed]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]

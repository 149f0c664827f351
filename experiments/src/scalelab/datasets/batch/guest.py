"""A worker process in another Python environment."""

import os
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path, PosixPath

from scalelab.datasets import worker
from scalelab.datasets.project import as_path
from scalelab.errors import BadInputError
from scalelab.runs.machine import inspect_interpreter

# All that a worker imports, beyond Kedro and what Kedro needs. Each works without compiled parts.
_LENT = ("scalelab", "scalelab_env", "filelock")
_OLDEST_PYTHON = (3, 11)

# Python 3.13 pickles paths under a module that others lack.
ForkingPickler.register(PosixPath, lambda path: (as_path, (str(path),)))


def packages_of(python: Path) -> dict[str, str]:
    """The versions in an environment, which must be able to run a worker."""
    from packaging.version import Version  # A worker imports this module too, and may lack it.

    found = inspect_interpreter(python)
    if Version(found.version.rstrip("+")).release < _OLDEST_PYTHON:
        raise BadInputError(f"{python} is Python {found.version}, and it takes 3.11 or later.")
    kedro = found.packages.get("kedro")
    if kedro is None or Version(kedro).major < 1:
        has = f"Kedro {kedro}" if kedro else "no Kedro"
        raise BadInputError(f"{python} has {has}, and it takes Kedro 1.0 or later.")
    return {"python": found.version, **found.packages}


class GuestProcess:
    """As much of `multiprocessing.Process` as `Worker` uses."""

    def __init__(self, python: Path, connection: Connection) -> None:
        specs = filter(None, map(find_spec, _LENT))
        lent = [f"{spec.name}={Path(str(spec.origin)).parents[1]}" for spec in specs]
        script = Path(worker.__file__).with_name("guest.py")
        self._popen = subprocess.Popen(
            [python, "-P", script, str(connection.fileno()), *lent],
            pass_fds=[connection.fileno()],
            stdin=subprocess.PIPE,
            env={**os.environ, "PATH": f"{python.parent}{os.pathsep}{os.getenv('PATH', '')}"},
        )
        self.pid, self.terminate, self.kill = (
            self._popen.pid,
            self._popen.terminate,
            self._popen.kill,
        )

    @property
    def exitcode(self) -> int | None:
        return self._popen.poll()

    def is_alive(self) -> bool:
        return self.exitcode is None

    def join(self, timeout: float | None = None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(timeout)

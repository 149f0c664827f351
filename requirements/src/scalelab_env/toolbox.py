"""Running the pinned pip and pip-tools, one change to a workspace at a time.

They live in a small environment of their own, so they work however broken `.venv` is.
"""

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scalelab_env.environment import Environment
from scalelab_env.interpreters import RUNNING, Python
from scalelab_env.messages import EnvError, EnvInputError, say

INSTALL_LOCKED = ("--no-deps", "--no-compile", "--require-hashes")
# These would show pip other packages than the environment's, or send its work elsewhere.
_HIDDEN_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PIP_PREFIX", "PIP_TARGET", "PIP_PYTHON")


class ToolError(EnvError):
    """pip or pip-tools failed."""

    def __init__(self, task: str, finished: subprocess.CompletedProcess[str]) -> None:
        self.output = finished.stdout
        self.killed = finished.returncode not in (1, 2)
        super().__init__("\n".join([f"Could not {task}:", *_gist(self.output)]))


@dataclass(frozen=True)
class Toolbox:
    workspace: Path
    scratch: Path
    lock_descriptor: int

    def run(self, task: str, *command: str | Path) -> None:
        variables = {key: text for key, text in os.environ.items() if key not in _HIDDEN_VARIABLES}
        finished = subprocess.run(
            command,
            cwd=self.scratch,
            env=variables
            | {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_QUIET": "0", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            # A pip that outlives a killed make keeps the next one waiting.
            pass_fds=[self.lock_descriptor],
        )
        if finished.returncode:
            raise ToolError(task, finished)

    def pip(self, task: str, target: Environment, *arguments: str | Path) -> None:
        self.run(task, self.python(), "-m", "pip", "--python", target.python, *arguments)

    def pip_tools(self, task: str, *arguments: str | Path, on: Python = RUNNING) -> None:
        self.run(task, self.python(on), "-m", "piptools", *arguments, "--no-config")

    def write(self, name: str, lines: Iterable[object]) -> Path:
        path = self.scratch / name
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    def create(self, environment: Environment, on: Python, *options: str) -> None:
        """Replace whatever is in the environment's folder with an empty environment."""
        # The interpreter may be the one in that folder, which is about to go.
        python, folder = on.executable.resolve(), environment.folder.resolve()
        is_environment = (folder / "pyvenv.cfg").exists()
        if environment.folder.is_symlink() and not is_environment and any(folder.glob("*")):
            raise EnvInputError(
                f"{environment} is a link to {folder}, which holds something other than a virtual "
                "environment. Remove the link, or point it at an empty folder."
            )
        self.run(f"create {environment}", python, "-m", "venv", "--clear", *options, folder)

    def python(self, on: Python = RUNNING) -> Path:
        """The tools' own Python; their environment is built on first use."""
        folder = self.workspace / ".venvs" / f".tools-{on.version}"
        tools = Environment(self.workspace, folder, ("tools",))
        if not tools.lock_files():
            raise EnvInputError(
                "requirements/tools.txt is missing, and locking needs it: restore it."
            )
        if tools.read_stamp() != tools.wanted_stamp():
            say(f"Installing pip and pip-tools for Python {on.version}")
            tools.remove_stamp()
            self.create(tools, on)
            install = (tools.python, "-m", "pip", "install", *INSTALL_LOCKED)
            self.run("install pip-tools", *install, "-r", self.write("tools.txt", tools.pins()))
            tools.write_stamp(tools.wanted_stamp())
        return tools.python


@contextmanager
def open_toolbox(workspace: Path) -> Iterator[Toolbox]:
    """Wait until no other process is changing this workspace's locks or environments."""
    (workspace / ".venvs").mkdir(exist_ok=True)
    with (workspace / ".venvs" / ".busy").open("w") as busy:
        try:
            fcntl.flock(busy, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another make to finish with the environments")
            fcntl.flock(busy, fcntl.LOCK_EX)
        with tempfile.TemporaryDirectory(prefix="scalelab-env-") as scratch:
            yield Toolbox(workspace, Path(scratch), busy.fileno())


def _gist(output: str, limit: int = 8) -> list[str]:
    """The lines of a tool's output that say what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    unreachable = [line for line in lines if line.startswith("WARNING: Retrying")][-1:]
    errors = [at for at, line in enumerate(lines) if line.lower().startswith("error")]
    if errors:
        chosen = "\n".join(lines[errors[0] :]).partition("\nTraceback")[0].splitlines()
    elif "Traceback (most recent call last):" in lines:
        chosen = lines[-1:]
    else:
        chosen = lines[-limit:]
    return [f"  {_shorten(line)}" for line in (unreachable + chosen)[:limit]]


def _shorten(line: str) -> str:
    return line if len(line) <= 300 else f"{line[:170]} ... {line[-125:]}"

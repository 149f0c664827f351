"""Running pip under a time limit, and picking the cause out of what it printed."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_ERROR_START = re.compile(r"^(ERROR|error)\b", re.MULTILINE)
_GENERAL_ADVICE = "To fix this you could try"
_FEW_LINES = 3
_MOST_LINES = 12
_LONGEST_LINE = 240


class NotRunError(Exception):
    """Something that a part needs is missing here. The message is the reason to show."""


@dataclass(frozen=True)
class Finished:
    exit_status: int | None  # None if it was stopped at the time limit
    output: str

    @property
    def succeeded(self) -> bool:
        return self.exit_status == 0

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]

    @property
    def could_not_connect(self) -> bool:
        """pip reports an index that is out of reach as a package that does not exist."""
        return "after connection broken by" in self.output

    def excerpt(self) -> str:
        """pip's own account of its failure, or else the end of its output."""
        error = _ERROR_START.search(self.output)
        text = self.output[error.start() :].partition(_GENERAL_ADVICE)[0] if error else self.output
        lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        if not error:
            lines = lines[-_FEW_LINES:]
        elif len(lines) > _MOST_LINES:
            lines = [*lines[:_FEW_LINES], "...", *lines[_FEW_LINES - _MOST_LINES :]]
        return "\n".join(
            line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines
        )


def run_process(
    command: Sequence[str | Path],
    *,
    timeout: float,
    environment: Mapping[str, str] = os.environ,
    cwd: Path | None = None,
) -> Finished:
    """Run a command. Whatever it started, such as a build, is stopped and cleared away with it."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command,
            cwd=cwd,
            env={**environment, "TMPDIR": scratch, "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process,
    ):
        try:
            exit_status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            exit_status = None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        return Finished(exit_status, log.read().decode(errors="replace"))

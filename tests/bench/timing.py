"""What one command costs."""

import os
import subprocess
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mib: float
    output: str


def run_timed(command, cwd=None, env=None):
    """Run a command that must succeed. CPU time covers the children that it waited for."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        arguments = [str(argument) for argument in command]
        process = subprocess.Popen(arguments, cwd=cwd, env=env, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{output.read()}{errors.read()}")
        rss_per_mib = 2**20 if os.uname().sysname == "Darwin" else 2**10
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(wall, cpu, usage.ru_maxrss / rss_per_mib, output.read())

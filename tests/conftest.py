import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

REPO = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
# What `make test` passes down must not reach the make that a test starts.
for inherited in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
    os.environ.pop(inherited, None)


def _run(command, cwd, env):
    environment = {**os.environ, "COLUMNS": "120", **(env or {})}
    arguments = [str(argument) for argument in command]
    return subprocess.run(arguments, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="session")
def repo():
    return REPO


@pytest.fixture(scope="session")
def make():
    return lambda *arguments, cwd=REPO, env=None: _run(["make", *arguments], cwd, env)


@pytest.fixture(scope="session")
def scalelab():
    command = Path(sys.executable).with_name("scalelab")
    return lambda *arguments, cwd=REPO, env=None: _run([command, *arguments], cwd, env)

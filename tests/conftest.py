import functools
import json
import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest
import warm
from hypothesis import settings

REPO = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
# What `make test` passes down must not reach the make that a test starts.
for inherited in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
    os.environ.pop(inherited, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Every start of torch would compile it again.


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
    def run(*arguments, cwd=REPO, env=None):
        trains = arguments[:1] in [("pipeline",), ("predict",), ("sweep",), ("split",)]
        loaded = warm.TRAINING if trains else warm.BASE
        return warm.run("scalelab", *arguments, cwd=cwd, variables=env, loaded=loaded)

    return run


@pytest.fixture
def profile(scalelab, tmp_path):
    """Write `job.py` into a scratch folder and profile it there. The result has `.record`."""

    def run(source, *options, args=("{size}",), sizes="100,400", target=("job.py",), env=None):
        if source:
            (tmp_path / "job.py").write_text(textwrap.dedent(source).lstrip("\n"))
        command = [
            "profile",
            "--json",
            *(["--sizes", sizes] if sizes else []),
            *options,
            "--",
            *target,
            *args,
        ]
        done = scalelab(*command, cwd=tmp_path, env=env)
        done.record = json.loads(done.stdout) if done.stdout else None
        done.folder = done.record and tmp_path / "results" / done.record["id"]
        done.log = lambda size: (done.folder / f"size-{size}.log").read_text()
        return done

    return run


@pytest.fixture(scope="session")
def guard_is_available():
    """Skips where the system's own `unshare` cannot mount an overlay either."""

    @functools.cache
    def allows_overlays():
        mount = "mkdir l u w && mount -t overlay -o userxattr,lowerdir=l,upperdir=u,workdir=w x l"
        with tempfile.TemporaryDirectory() as folder:
            command = f"unshare -Urm sh -c 'mount -t tmpfs x {folder} && cd {folder} && {mount}'"
            return subprocess.run(command, shell=True, capture_output=True).returncode == 0

    def check(guard):
        if guard == "overlay" and not allows_overlays():
            pytest.skip("this system forbids user namespaces")

    return check

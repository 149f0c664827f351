import functools
import io
import json
import os
import shlex
import signal
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest
import warm
from hypothesis import settings
from rich.console import Console

from scalelab.reports.index import index_rows
from scalelab.reports.profile_terminal import show_files_written, show_profile
from scalelab.runs.store import list_runs

REPO = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # The tests are what runs in parallel.
# What `make test` passes down must not reach the make that a test starts.
for inherited in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
    os.environ.pop(inherited, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Every start of torch would compile it again.
# Tests that are a shell's background job would pass on its ignoring of Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _run(command, cwd, env):
    environment = {**os.environ, "COLUMNS": "120", **(env or {})}
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run([*map(str, command)], cwd=cwd, env=environment, **streams)


def _scalelab_for(verbs, env=None):
    trains = not {"pipeline", "pipelines", "predict", "split", "sweep"}.isdisjoint(verbs)
    return warm.command("scalelab", warm.TRAINING if trains else warm.BASE, env)


@pytest.fixture(scope="session")
def repo():
    return REPO


@pytest.fixture(scope="session")
def make():
    """Elsewhere than in the repository, it starts the scalelab that the Makefile names."""

    def run(*arguments, cwd=REPO, env=None):
        ours = [f"SCALELAB={shlex.join(_scalelab_for(arguments, env))}"] if cwd == REPO else []
        return _run(["make", *ours, *arguments], cwd, env)

    return run


@pytest.fixture(scope="session")
def scalelab():
    def run(*arguments, cwd=REPO, env=None):
        return _run([*_scalelab_for(arguments[:1], env), *arguments], cwd, env)

    return run


@pytest.fixture(scope="session")
def kedro():
    def run(*arguments, cwd, env=None):
        return _run([*warm.command("kedro", warm.TRAINING, env), *arguments], cwd, env)

    return run


def _screen(folder):
    """Whatever a test has profiled must also show on the screen, and in the index."""
    [run] = [each for each in list_runs(folder.parent)[0] if each.folder == folder]
    assert index_rows([run])[1] == []
    console = Console(file=io.StringIO(), markup=False, width=120)
    show_profile(console, run.record)
    show_files_written(console, run.record)
    return console.file.getvalue()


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
        done.screen = done.record and _screen(done.folder)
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

"""scalelab as a new user gets it: from a wheel or a git URL, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from functools import partial

import pytest
from offline import repack, wheelhouse
from packaging.requirements import Requirement

from scalelab.scaffold.manifest import workspace_files

SCRIPT = """\
import sys

rows = list(range(int(sys.argv[2])))
seen = []
for row in rows:
    if row not in seen:
        seen.append(row)
"""


def run(*command, cwd=None, env=None):
    variables = os.environ | (env or {})
    return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return wheelhouse(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def base_pins(repo, house):
    needs = tomllib.loads((repo / "pyproject.toml").read_text())["project"]["dependencies"]
    return repack(house.folder, *(Requirement(need).name for need in needs))


@pytest.fixture(scope="module")
def checkout(repo, tmp_path_factory):
    """A git repository of the working tree, with a user's data and secrets lying in it."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in succeed("git", "ls-files", "-zco", "--exclude-standard", cwd=repo).split("\0"):
        if (repo / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repo / name, folder / name)
    for name in (
        "kedro_project/data/01_raw/private/data.csv",
        "kedro_project/conf/local/private.yml",
        "kedro_project/src/__pycache__/private.pyc",
        "results/private/run.json",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("private")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        succeed("git", *identity, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    # By way of the sdist, as `python -m build` does it.
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, checkout)
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="module")
def install(house, base_pins, tmp_path_factory):
    def into_a_new_environment(source):
        folder = tmp_path_factory.mktemp("installed")
        succeed(sys.executable, "-m", "venv", "--without-pip", folder)
        pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
        # The wheelhouse has no Kedro or pandas: a base install that asked for them would fail.
        succeed(*pip, "install", "--no-compile", source, env=house.variables)
        return folder / "bin/scalelab"

    return into_a_new_environment


@pytest.fixture(scope="module")
def installed(install, wheel):
    return install(wheel)


def test_the_base_install_profiles_a_script_in_any_folder(installed, tmp_path):
    assert not list(installed.parents[1].glob("lib/*/site-packages/torch*"))
    (tmp_path / "job.py").write_text(SCRIPT)
    command = ("profile", "--json", "--sizes", "2000,8000", "--", "job.py", "--size", "{size}")
    record = json.loads(succeed(installed, *command, cwd=tmp_path))
    assert record["sizes"] == [2000, 8000]
    assert list(tmp_path.glob("results/*/report.html"))
    assert list(tmp_path.glob("results/*/plotly.min.js"))
    assert not list(installed.parents[1].glob("lib/*/site-packages/plotly*"))


def test_a_command_that_needs_an_extra_names_it(installed, tmp_path):
    assert "new" in succeed(installed, "--help")
    succeed(installed, "new", tmp_path)
    for command in (["pipeline", "x"], ["split", "x", "--by", "y"]):
        refused = run(installed, *command, cwd=tmp_path)
        assert (refused.returncode, "scalelab[pipeline]" in refused.stderr) == (2, True)


def test_a_workspace_is_the_repositorys_own_files_and_nothing_private(
    installed, checkout, wheel, tmp_path
):
    succeed(installed, "new", tmp_path)
    tracked = succeed("git", "ls-files", cwd=checkout).splitlines()
    parts = ("kedro_project/", "experiments/dataset_size/", "requirements/src/", "Makefile")
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    assert {name for name in tracked if name.startswith(parts)} <= written
    assert written - set(tracked) == {".scalelab-source"}
    for file in workspace_files(checkout):
        assert (tmp_path / file).read_bytes() == (checkout / file).read_bytes()
    assert "private" not in succeed("tar", "-tf", next(wheel.parent.glob("*.tar.gz")))
    assert (tmp_path / ".scalelab-source").read_text() == f"{wheel}\n"


def test_make_runs_in_a_workspace_from_a_git_install(
    install, checkout, house, base_pins, make, tmp_path
):
    repack(house.folder, "plotly")  # to build it
    url = f"git+{checkout.as_uri()}"
    succeed(install(url), "new", tmp_path)
    commit = succeed("git", "rev-parse", "HEAD", cwd=checkout)
    assert (tmp_path / ".scalelab-source").read_text() == f"{url}@{commit}"

    house.shrink(tmp_path, [pin.name for pin in base_pins], base_pins)
    (tmp_path / "job.py").write_text(SCRIPT)
    make = partial(make, cwd=tmp_path, env=house.variables)
    assert "make test" not in make().stdout
    done = make("profile", "report", "env-check", "SCRIPT=job.py", "SIZES=500,2000")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "results/index.html").is_file()

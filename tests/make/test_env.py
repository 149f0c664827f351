"""`make env` and `make env-check`. The tests share one .venv, and each leaves it sound."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from offline import TORCH, wheelhouse, write_lock, write_wheel

from scalelab_env import lock_files
from scalelab_env.building import ensure_environment
from scalelab_env.differences import Difference, drift


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return wheelhouse(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def built(house, make, tmp_path_factory):
    """A workspace in which two makes raced to build .venv, and what each of them said."""
    folder = house.workspace(tmp_path_factory.mktemp("it's a workspace"))
    with ThreadPoolExecutor() as pool:
        races = [pool.submit(make, "env", cwd=folder, env=house.variables) for _ in range(2)]
    return folder, [race.result() for race in races]


@pytest.fixture
def workspace(built):
    return built[0]


@pytest.fixture
def run(make, workspace, house):
    return partial(make, cwd=workspace, env=house.variables)


def pip(workspace, house, *arguments):
    command = [workspace / ".venv/bin/python", "-m", "pip", *arguments]
    subprocess.run(command, env=os.environ | house.variables, check=True, capture_output=True)


def test_two_makes_at_once_build_once(built, run):
    workspace, races = built
    assert [race.returncode for race in races] == [0, 0], [race.stderr for race in races]
    assert sum(race.stderr.count("Building .venv") for race in races) == 1
    subprocess.run([workspace / ".venv/bin/python", "-c", "import alpha, scalelab"], check=True)
    assert run("env-check").returncode == 0


def test_with_nothing_to_do_nothing_is_done(run):
    assert run("env").stderr == ".venv matches the locks.\n"
    assert run("ready").stderr == ""


def test_drift_is_named_and_only_make_env_repairs_it(run, workspace, house):
    pip(workspace, house, "uninstall", "--yes", "alpha")
    pip(workspace, house, "install", "core==2.0", "stray")
    expected = [
        Difference("alpha", "missing", "1.0", None),
        Difference("core", "different", "1.0", "2.0"),
        Difference("stray", "extra", None, "2.0"),
    ]
    checked = run("env-check")
    assert checked.returncode != 0
    assert all(str(difference) in checked.stdout for difference in expected)
    assert run("ready").returncode == 0
    assert drift(workspace) == expected

    # A repair that cannot get its packages fails, and does not cost the environment.
    assert run("env", env=house.variables | {"PIP_FIND_LINKS": "nowhere"}).returncode != 0
    repaired = run("env")
    assert repaired.returncode == 0, repaired.stderr
    assert "Building" not in repaired.stderr
    assert "Installing scalelab" not in repaired.stderr
    assert drift(workspace) == []


def test_a_removed_pip_is_repaired_too(run, workspace, house):
    pip(workspace, house, "uninstall", "--yes", "pip")
    assert run("env").returncode == 0
    assert drift(workspace) == []


def test_any_target_follows_a_changed_lock(run, workspace, house):
    pins = [house.pin("alpha"), house.pin("core"), house.pin("stray")]
    write_lock(workspace / "requirements", "runtime", ["alpha", "stray"], pins)
    assert "stray is missing" in run("ready").stderr
    assert drift(workspace) == []


def test_undoing_a_bad_lock_undoes_what_it_installed(run, workspace, house):
    lock = workspace / "requirements/dev.txt"
    sound = lock.read_text()
    lock.write_text(f"{house.pin('gamma')}\n")
    assert "gamma 1.0 has requirement core>=2" in run("ready").stderr
    lock.write_text(sound)
    assert run("ready").returncode == 0
    assert drift(workspace) == []


def test_a_moved_workspace_does_not_trust_its_venv(make, workspace, house, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    assert "is not built" in make("env-check", cwd=copy, env=house.variables).stdout


def test_a_missing_source_is_refused_before_anything_changes(run):
    refused = run("env", "SCALELAB_SOURCE=gone.whl")
    assert "gone.whl is not there" in refused.stderr
    assert run("env-check").returncode == 0


def test_an_interrupted_build_is_started_afresh(run, workspace, house):
    write_lock(workspace / "requirements", "cut", ["stray"], [house.pin("stray")])
    with subprocess.Popen(
        ["make", "env", "VENV=cut"],
        cwd=workspace,
        env=os.environ | house.variables,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as building:
        assert any("locked packages" in line for line in building.stderr)
        os.killpg(building.pid, signal.SIGKILL)
    assert (workspace / ".venvs/cut/bin/python").exists()
    assert "did not finish" in run("env-check", "VENV=cut").stdout
    assert "Building .venvs/cut" in run("env", "VENV=cut").stderr
    assert run("env-check", "VENV=cut").returncode == 0


def test_a_named_environment_is_locked_built_and_given_the_cpu_torch(workspace, house, monkeypatch):
    for name, value in house.variables.items():
        monkeypatch.setenv(name, value)
    (workspace / "requirements/training.in").write_text("trainer\n")
    python = ensure_environment(workspace, "training")
    code = "import core, torch, trainer; print(core.__version__, torch.__version__)"
    assert subprocess.check_output([python, "-Ic", code], text=True).split() == ["2.0", TORCH]
    assert drift(workspace, "training") == []
    assert [path.name for path in lock_files(workspace, "training")] == [
        "training.txt",
        "torch.txt",
    ]


def test_a_local_torch_with_the_wrong_hash_is_reported_not_passed_over(
    run, workspace, house, tmp_path
):
    write_wheel(tmp_path, "torch", TORCH, code="tampered = True")
    (workspace / "requirements/tampered.in").write_text("torch\n")
    variables = house.variables | {"PIP_FIND_LINKS": f"{house.folder} {tmp_path}"}
    refused = run("env", "VENV=tampered", env=variables)
    assert refused.returncode != 0
    assert "DO NOT MATCH THE HASHES" in refused.stderr


def test_a_lock_that_lacks_a_dependency_is_not_a_finished_build(run, workspace, house):
    write_lock(workspace / "requirements", "partial", ["alpha"], [house.pin("alpha")])
    quiet = house.variables | {"PIP_QUIET": "1"}  # under which pip's check would say nothing
    assert "alpha 1.0 requires core" in run("env", "VENV=partial", env=quiet).stderr
    assert "did not finish" in run("env-check", "VENV=partial").stdout


def test_an_unknown_environment_gets_the_near_match(run, workspace):
    write_lock(workspace / "requirements", "vision", [], [])
    assert "Did you mean vision?" in run("env", "VENV=vison").stderr


def test_a_link_to_a_folder_of_other_files_is_not_emptied(run, workspace, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_lock(workspace / "requirements", "linked", [], [])
    (workspace / ".venvs/linked").symlink_to(tmp_path)
    assert "Remove the link" in run("env", "VENV=linked").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]

import os
import select

import pytest

from scalelab_resolver.interpreters import find_python
from scalelab_resolver.processes import NotRunError, run_process


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def failing_shim(tmp_path, monkeypatch):
    shim = write_program(tmp_path / "shims/python3.10", "echo 'pyenv: not found'; exit 127")
    monkeypatch.setenv("PATH", str(shim.parent))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))


def test_pyenvs_own_copy_is_found_behind_a_shim_that_fails(tmp_path):
    real = write_program(tmp_path / "versions/3.10.4/bin/python", 'echo 3.10 "$0"')
    assert find_python("3.10").executable == real


def test_the_path_is_searched_past_a_shim_that_fails(tmp_path, monkeypatch):
    real = write_program(tmp_path / "my bin/python3.10", 'echo 3.10 "$0"')
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{real.parent}")
    assert find_python("3.10").executable == real


def test_with_none_the_reason_names_the_variable():
    with pytest.raises(NotRunError, match="INTERPRETER="):
        find_python("3.10")


def test_a_named_interpreter_of_another_version_is_not_used(tmp_path):
    other = write_program(tmp_path / "python", 'echo 3.12 "$0"')
    with pytest.raises(NotRunError, match=r"not a working Python 3\.10"):
        find_python("3.10", other)


def test_a_command_leaves_no_process_behind(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        script = 'exec 3>"$0"; /bin/sleep 100 &'
        assert run_process(["/bin/sh", "-c", script, pipe], timeout=60).succeeded
        # The pipe ends only when the last process that holds it open is gone.
        select.select([reader], [], [], 30)
        assert reader.read() == b""

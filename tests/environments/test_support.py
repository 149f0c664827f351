import ast
import platform
import subprocess
import sys

import pytest

from scalelab_env import EnvError
from scalelab_env.platforms import require_supported_platform


@pytest.mark.parametrize("version", [(2, 7, 18), (3, 10, 13), (3, 14, 0)])
def test_an_unsupported_python_gets_one_sentence_if_there_is_no_other(repo, version):
    script = repo / "requirements/src/bootstrap.py"
    ast.parse(script.read_text(), feature_version=(3, 4))
    code = f"import sys; sys.version_info = {version}; exec(open(sys.argv[1]).read())"
    command = [sys.executable, "-c", code, script]
    refused = subprocess.run(command, capture_output=True, text=True, env={"PATH": "/none"})
    [sentence] = refused.stderr.splitlines()
    assert (refused.returncode, sentence[:34]) == (2, "scalelab needs Python 3.11 to 3.13")


@pytest.mark.parametrize(
    ("system", "machine", "base", "supported"),
    [
        ("Linux", "aarch64", ("glibc", "2.28"), True),
        ("Darwin", "arm64", ("", "14.0"), True),
        ("Linux", "x86_64", ("glibc", "2.17"), False),
        ("Linux", "x86_64", ("", ""), False),
        ("Linux", "riscv64", ("glibc", "2.39"), False),
        ("Darwin", "x86_64", ("", "15.1"), False),
        ("Darwin", "arm64", ("", "13.6"), False),
    ],
)
def test_only_platforms_with_a_torch_build_are_supported(
    monkeypatch, system, machine, base, supported
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: base)
    monkeypatch.setattr(platform, "mac_ver", lambda: base[1:])
    if supported:
        require_supported_platform()
    else:
        with pytest.raises(EnvError, match=f"this is {system} {machine}"):
            require_supported_platform()

"""The pytest check."""

import pytest

from scalelab.errors import ScriptFailedError
from scalelab.profiling.check import assert_scales

SCRIPT = """import sys
data = list(range(int(sys.argv[1])))
for _ in range(150):
    found = -1 in data
"""


def test_the_pytest_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.py").write_text(SCRIPT)
    command, sizes = ["job.py", "{size}"], [5000, 80000]
    with pytest.raises(AssertionError, match=r"(?s)job.py:4  found = -1 in data.*Build a set"):
        assert_scales(command, sizes)
    assert assert_scales(command, sizes, allow=["job.py:4"])["verdict"] == "ok"
    with pytest.raises(ScriptFailedError, match="IndexError"):
        assert_scales(["job.py"], sizes)
    assert not (tmp_path / "results").exists()

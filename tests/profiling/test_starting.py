"""Notebooks and launchers."""

import json
import os

import pytest

from scalelab.profiling.measure.notebooks import read_notebook, without_installing

CELLS = [
    "%matplotlib inline\n%load_ext autoreload\n!pip install nothing\nimport os",
    "ROWS = 5\nremainder = (ROWS\n  % 2)\ntext = '''\n%kept\n'''",
    "names = !echo {ROWS}\n%env MODE=fast\ndisplay(names, os.environ['MODE'], text.strip())",
    "%%time\ndata = list(range(ROWS))\nfor _ in range(150):\n    %time found = -1 in data",
]
TRAIN = """
    import os, sys, time, torch, torch.distributed as dist
    dist.init_process_group("gloo")
    data = torch.randn(int(sys.argv[1]), 64, requires_grad=True)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1))
    for step in range(20):
        time.sleep(0.05 * dist.get_rank())
        model(data[torch.randint(len(data), (8,))]).sum().backward()
    dist.destroy_process_group()
"""


@pytest.fixture
def notebook(tmp_path):
    cells = [{"cell_type": "markdown", "source": ["# Title"]}]
    cells += [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in CELLS]
    (tmp_path / "study.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    return tmp_path / "study.ipynb"


def test_a_notebook_runs_with_its_magics_and_a_finding_names_its_cell(profile, notebook):
    before = notebook.read_bytes()
    done = profile(None, "--set", "ROWS", target=[notebook.name], args=[], sizes="5k,80k")
    [finding] = done.record["findings"]
    assert (finding["file"], finding["cell"], finding["line"]) == ("study.ipynb", 5, 4)
    assert done.log(5000) == "['5000']\nfast\n%kept\n"
    assert notebook.read_bytes() == before
    assert list(done.record["digests"]["code"]) == ["study.ipynb"]


def test_a_line_of_a_cell_can_be_allowed(profile, notebook):
    options = {"target": [notebook.name], "args": [], "sizes": "5k,80k"}
    record = profile(None, "--set", "ROWS", "--allow", "study.ipynb:5:4", **options).record
    assert record["findings"] == []
    assert record["settings"]["requests"][""]["allow"] == ["study.ipynb:5:4"]
    assert "no CELL:LINE" in profile(None, "--allow", "study.ipynb:9:1", **options).stderr


def test_each_line_of_a_cell_keeps_its_place(notebook):
    joined = read_notebook(notebook)
    assert joined.script.splitlines()[joined.places.index((3, 3))] == "  % 2)"


def test_torchrun_gives_one_finding_and_names_the_slow_rank(profile):
    launcher = ["torchrun", "--nproc_per_node", "2", "--rdzv-backend", "c10d"]
    target = [*launcher, "--rdzv-endpoint", "127.0.0.1:0", "job.py"]
    done = profile(TRAIN, target=target, args=["4000"], sizes="", env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    [finding] = done.record["findings"]
    assert (finding["line"], finding["proof"]["same_losses"]) == (3, True)
    assert any(note.startswith("Rank 1 holds the others up") for note in done.record["notes"])


@pytest.mark.parametrize(
    "command",
    [
        "pip install -q 'torch>=2; python_version>\"3\"' 2>&1",
        " pip3 install x",
        "python -m pip install x",
        "{sys.executable} -m pip install x",
        '"{sys.executable}" -m pip uninstall -y x',
        "uv pip install x",
        "sudo -E DEBIAN_FRONTEND=noninteractive apt-get -y install x",
        "/opt/conda/bin/mamba install x",
        "python setup.py develop",
    ],
)
def test_a_command_that_installs_is_skipped_and_the_rest_of_its_line_is_not(command):
    assert without_installing(command).split() == ["true"]
    assert without_installing(f"cd a && {command}; ls").split() == [
        "cd",
        "a",
        "&&",
        "true",
        ";",
        "ls",
    ]


@pytest.mark.parametrize(
    "command", ["echo pip install x", "uv run prepare.py", "python pipeline.py", "ls apt | wc"]
)
def test_other_commands_run(command):
    assert without_installing(command) == command


def test_a_notebook_installs_nothing_even_without_a_guard(profile, tmp_path):
    for name in ("pip", "uv", "sudo"):
        (tmp_path / name).write_text("#!/bin/sh\necho installing")
        (tmp_path / name).chmod(0o755)
    source = (
        "! pip install \\\n  x\n!uv pip install x && echo next\n!sudo apt-get update\n%uv add x"
    )
    cells = [{"cell_type": "code", "source": source}]
    (tmp_path / "setup.ipynb").write_text(json.dumps({"cells": cells}))
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert profile(None, "--overwrite", target=["setup.ipynb"], env=path).log(400) == "next\n"

"""`scalelab resolver --requirements`, with the real pinned pip on wheels made here."""

import json
import shutil
import socketserver
import threading

import pytest

from scalelab_resolver.experiment import Package
from scalelab_resolver.lab import build_wheelhouse, offline_environment
from scalelab_resolver.run import Settings, open_lab, run_resolver

PACKAGES = [
    *(Package("core", f"{n}.0") for n in range(1, 10)),
    *(Package("app", f"{n}.0", requires=(f"core>={n}",)) for n in range(1, 10)),
    Package("idle", "1.0", requires=("core>=1",)),
    Package("old", "1.0", requires=("core<3",)),
]


@pytest.fixture(scope="module", autouse=True)
def fetched_pip(repo):
    """The tests below hide the index."""
    experiment, lab = open_lab(repo)
    lab.tools(experiment.current.pins)


@pytest.fixture
def trace(scalelab, tmp_path):
    offline = offline_environment(build_wheelhouse(PACKAGES, tmp_path / "wheel house"))

    def run(requirements, *options, env=None):
        file = tmp_path / "my <b>requirements.txt"
        file.write_text(requirements, encoding="utf-8-sig")
        arguments = ("--requirements", file, "--results-dir", tmp_path / "results", *options)
        return scalelab("resolver", *arguments, env=offline | (env or {}))

    return run


def search_of(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)["parts"][0]["searches"][0]


def test_the_tree_shows_where_the_attempts_went_and_only_the_demands_that_clash(trace, tmp_path):
    finished = trace("idle==1.0\r\nold==1.0\r\napp\r\n")
    assert "app 9.0 to 3.0  7 versions rejected" in finished.stdout
    assert "app 3.0  rejected: needs core>=3, but old 1.0 needs core<3\n" in finished.stdout
    (page,) = tmp_path.glob("results/*/report.html")
    assert page.read_text().count("rejected: needs core") >= 7
    assert "<b>" not in page.read_text()


def test_a_constraint_is_named_as_the_cause(trace, tmp_path):
    (tmp_path / "limits.txt").write_text("core<9")
    search = search_of(trace("-c limits.txt\napp", "--json"))
    assert search["chosen"] == {"app": "8.0", "core": "8.0"}
    assert search["tree"][0]["reason"] == "needs core>=9, but a constraint needs core<9"


def test_a_package_with_an_extra_is_chosen_once(trace):
    assert search_of(trace("core[any]", "--json"))["chosen"] == {"core": "9.0"}


def test_an_interpreter_too_old_for_the_traced_pip_is_bad_input(trace, tmp_path):
    old = tmp_path / "python"
    old.write_text('#!/bin/sh\necho 3.9 "$0"\n')
    old.chmod(0o755)
    finished = trace("core", "--python", old)
    assert finished.returncode == 2
    assert "or later, not 3.9" in finished.stderr


def test_a_failing_resolution_is_a_result_with_pips_own_words(trace):
    search = search_of(trace("old==1.0\napp>=8", "--json"))
    assert (search["outcome"], search["rejected"], search["chosen"]) == ("failed", 2, {})
    assert "old 1.0 depends on core<3" in search["pip_says"]


def test_a_resolution_that_hangs_is_stopped_and_recorded(trace, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "hang.py").write_text("import time; time.sleep(600)")
    backend = "[build-system]\nrequires = []\nbuild-backend = 'hang'\nbackend-path = ['.']"
    (project / "pyproject.toml").write_text(backend)
    assert search_of(trace(project.as_uri(), "--timeout=2", "--json"))["outcome"] == "timed_out"


def test_a_line_that_is_no_requirement_is_bad_input(trace, tmp_path):
    finished = trace("app\nnot a requirement")
    assert finished.returncode == 2
    assert "line 2" in finished.stderr
    assert not list(tmp_path.glob("results/*"))


def test_an_index_that_hangs_up_is_not_run_and_its_password_is_not_kept(trace, tmp_path):
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index = f"--index-url http://me:hunter2@127.0.0.1:{server.server_address[1]}/simple"
        online = {"PIP_NO_INDEX": "0", "PIP_RETRIES": "1", "no_proxy": "127.0.0.1"}
        finished = trace(f"{index}\nabsent", env=online)
        server.shutdown()
    assert "Not run. The package index is out of reach" in finished.stdout
    kept = [file.read_text() for file in (tmp_path / "results").rglob("*") if file.is_file()]
    assert any("--index-url" in text for text in kept)
    assert not any("hunter2" in text for text in kept)


def test_parts_whose_pips_cannot_be_fetched_are_not_run(repo, tmp_path, monkeypatch):
    shutil.copytree(repo / "experiments/pip_resolver", tmp_path / "experiments/pip_resolver")
    for name, value in offline_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    run = run_resolver(Settings(tmp_path, None, tmp_path / "none", 60), tmp_path / "results", [])
    assert [part["status"] for part in run.record["parts"]] == ["not_run"] * 3
    assert "Could not fetch pip-" in run.record["parts"][1]["reason"]
    assert not list(tmp_path.glob(".venvs/*/*"))

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import warm


def run_module(module, *arguments, cwd, variables=None):
    command = [*warm.command(module, warm.PIPELINE, variables), *map(str, arguments)]
    environment = {**os.environ, "COLUMNS": "120", **(variables or {})}
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, cwd=cwd, env=environment, **streams)


class Shops:
    """A scratch copy of the project in `shops/`, with the datasets `north` and `south`."""

    def __init__(self, root):
        self.root = root
        self.data = root / "data"
        self.results = root / "results"
        self.variables = {}
        self._started = []

    @classmethod
    def create(cls, root):
        shutil.copytree(Path(__file__).with_name("shops"), root)
        shops = cls(root)
        (root / ".cues").mkdir()
        shops.add("north", tea=1, rice=2)
        shops.add("south", salt=4, figs=8, oil=16)
        (shops.data / "rates.json").write_text('{"EUR": 2, "USD": 3}')
        return shops

    def add(self, name, **amounts):
        (self.data / "incoming").mkdir(parents=True, exist_ok=True)
        rows = "".join(f"{item},{amount}\n" for item, amount in amounts.items())
        (self.data / "incoming" / f"{name}.csv").write_text(f"item,amount\n{rows}")

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def cue(self, name):
        (self.root / ".cues" / name).touch()
        return self.root / ".cues" / name

    def held(self, item):
        """Wait until a run stops at this item; return the ids of its parent, itself, its child."""
        file = self.root / ".cues" / f"{item}.held"
        self.wait_until(lambda: file.exists() and file.read_text().endswith("\n"))
        return [int(word) for word in file.read_text().splitlines()[0].split()]

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def start(self, *arguments, python_options=(), verb="pipeline", in_project=True):
        command = [sys.executable, *python_options, "-m", "scalelab", verb, *arguments]
        command += [f"--project={self.root}"] * in_project + [f"--results-dir={self.results}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._started.append(subprocess.Popen(command, **pipes, text=True))
        return self._started[-1]

    def run(self, *arguments, verb="pipeline"):
        return self.command(verb, *arguments, "--project", self.root)

    def command(self, *arguments):
        arguments = (*arguments, "--results-dir", self.results)
        return run_module("scalelab", *arguments, cwd=self.root, variables=self.variables)

    def kedro(self, *arguments):
        return run_module("kedro", *arguments, cwd=self.root)

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=180)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def datasets(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)["datasets"]

    def files(self, folder="out"):
        found = (self.data / folder).rglob("*")
        return {str(f.relative_to(self.data)): f.read_bytes() for f in found if f.is_file()}

    def stop(self):
        for process in self._started:
            process.kill()
            process.wait()

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("gave up waiting")
            time.sleep(0.05)


@pytest.fixture
def new_shops(tmp_path):
    shops = Shops.create(tmp_path / "o'neil's shops")
    yield shops
    shops.stop()


@pytest.fixture
def new_project(tmp_path):
    """Makes a project named `shops` with these files, and no nodes, entries or data of its own."""

    def make(files, name="project"):
        project = Shops(tmp_path / name)
        bare = dict.fromkeys(
            ["src/shops/__init__.py", "src/shops/settings.py", "conf/local/.x"], ""
        )
        bare["pyproject.toml"] = (
            Path(__file__).with_name("shops").joinpath("pyproject.toml").read_text()
        )
        for path, text in (bare | {"conf/base/parameters.yml": ""} | files).items():
            project.write(path, text)
        return project

    return make


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """The project after one run of every dataset, and how that command ended. Not to be changed."""
    shops = Shops.create(tmp_path_factory.mktemp("first") / "project")
    return shops, shops.run("--all", "--json")


@pytest.fixture
def shops(first_run, tmp_path):
    """A copy of the project in which every dataset is up to date."""
    shops = Shops(shutil.copytree(first_run[0].root, tmp_path / "project"))
    for run in shops.results.glob("[!.]*"):
        shutil.rmtree(run)
    yield shops
    shops.stop()

import json
import os

import pytest

from scalelab.datasets.freshness import assess
from scalelab.datasets.jobs import Job
from scalelab.datasets.project import find_project
from scalelab.runs.kept import Kept

FEED = """
from kedro.io import AbstractDataset

class Feed(AbstractDataset):
    def __init__(self): pass
    def load(self): return {"EUR": 5}
    def save(self, data): raise NotImplementedError
    def _describe(self): return {}
"""


def reasons(shops, dataset="north", target=None, force=False):
    project = find_project(shops.root)
    job = Job(project, project.recipe(), dataset, target, force, kept=Kept(shops.results))
    return assess(job, {"OMP_NUM_THREADS": "1", **os.environ}).reasons  # as the command sets it


@pytest.mark.parametrize(
    ("path", "reason", "concerns_all"),
    [
        ("data/incoming/north.csv", "data changed: incoming/north.csv", False),
        ("data/rates.json", "data changed: rates.json", True),
        ("data/01_raw/north/dataset.yml", "settings changed: 01_raw/north/dataset.yml", False),
        ("conf/base/parameters.yml", "parameters changed: conf/base/parameters.yml", True),
        ("conf/local/catalog.yml", "catalog changed: conf/local/catalog.yml", True),
        ("conf/base/globals.yml", "configuration changed: conf/base/globals.yml", True),
        ("src/shops/receipt.py", "code changed: src/shops/receipt.py", True),
        ("requirements.txt", "locks changed: requirements.txt", True),
        ("data/out/north/items/tea.csv", "output damaged: out/north/items/tea.csv", False),
    ],
)
def test_each_change_is_named(shops, path, reason, concerns_all):
    (shops.root / path).parent.mkdir(parents=True, exist_ok=True)
    with (shops.root / path).open("a") as file:
        file.write("\nedited = 1\n" if path.endswith(".py") else "\n")
    assert reasons(shops) == [reason]
    assert reasons(shops, "south") == [reason] * concerns_all


def test_contents_count_and_times_do_not(shops):
    for file in shops.root.rglob("*"):
        os.utime(file, (1, 1))
    (shops.root / "conf/local/credentials.yml").write_text("db: {user: me}")
    assert reasons(shops) == []
    shops.add("north", tea=1, rice=3)
    os.utime(shops.data / "incoming/north.csv", (1, 1))
    assert reasons(shops) == ["data changed: incoming/north.csv"]


def test_a_new_file_beside_the_package_is_no_change(shops):
    shops.write("src/todo.txt", "")
    assert reasons(shops) == []


def test_other_reasons(shops):
    assert reasons(shops, force=True) == ["forced"]
    assert reasons(shops, target="amount") == ["TARGET changed: from none given to amount"]
    (shops.data / "out/north/receipt.txt").unlink()
    assert reasons(shops) == ["output missing: out/north/receipt.txt"]
    (shops.data / ".scalelab/datasets/north/stamp.json").write_text('{"recipe"')
    assert reasons(shops) == ["no finished run yet"]


def test_only_what_changed_is_redone(shops):
    shops.add("north", tea=5)
    before = shops.files(".")
    planned = shops.run("--all", "--dry-run").stdout
    assert "north: data changed: incoming/north.csv" in planned
    assert "1 up to date, 1 would run" in planned
    assert shops.files(".") == before
    assert not list(shops.results.glob("[!.]*"))

    datasets = shops.datasets("--all")
    assert [entry["status"] for entry in datasets.values()] == ["ran", "up_to_date"]
    assert datasets["north"]["metrics"]["items"] == 1, "the partition for rice is overwritten"
    assert [entry["removed"] for entry in datasets.values()] == [["out/north/items/rice.csv"], []]
    assert len(list((shops.data / "out/north/total.pkl").iterdir())) == 2, "old versions stay"

    shops.edit("src/rounding.py", "round(2)", "round(1)")
    assert reasons(shops) == ["code changed: src/rounding.py"]


def test_a_helper_edited_during_the_run_is_not_taken_for_the_one_that_ran(shops):
    hold = shops.cue("tea.hold")
    command = shops.start("north", "--force")
    shops.held("tea")
    shops.edit("src/rounding.py", "round(2)", "round(1)")
    hold.unlink()
    assert "north: ran" in shops.finish(command).stdout
    assert reasons(shops) == ["code changed: src/rounding.py"]


def test_a_project_that_uses_none_of_scalelab_depends_on_none_of_it(first_run):
    code = json.loads(first_run[1].stdout)["digests"]["code"]
    assert [path for path in code if "/scalelab/" in path] == []


def test_with_nothing_to_do_neither_kedro_nor_pandas_is_imported(first_run):
    shops, _ = first_run
    [run] = shops.results.glob("[!.]*")
    result = shops.finish(shops.start("--all", python_options=["-X", "importtime"]))
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"kedro", "pandas", "numpy", "jinja2", "pydantic"}
    assert "2 datasets: 2 up to date" in result.stdout
    assert f"{run.name}/report.html" in result.stdout
    assert list(shops.results.glob("[!.]*")) == [run]


def test_an_input_that_is_no_local_file_is_never_taken_for_unchanged(shops):
    (shops.root / "src/shops/feed.py").write_text(FEED)
    shops.edit(
        "conf/base/catalog.yml", "json.JSONDataset\n  filepath: data/rates.json", "shops.feed.Feed"
    )
    assert shops.datasets("north")["north"]["metrics"]["total"] == 15
    assert reasons(shops) == ["input cannot be checked: rates"]

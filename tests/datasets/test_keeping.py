"""Kept outputs: `restore`, `space`, and files that a run replaces."""

import json
import re

from scalelab.inputs.digests import digest
from scalelab.runs.kept import Kept
from scalelab.runs.unfinished import held_folder


def plain_files(shops):
    """Without Kedro's versions, which only ever grow in number."""
    return {path: content for path, content in shops.files().items() if "total.pkl" not in path}


def test_restore_brings_back_a_runs_outputs_and_loses_nothing(shops):
    shops.run("north", "--params", "currency=USD", "--name", "dollars")
    in_dollars = plain_files(shops)
    shops.add("north", jam=5)
    later = shops.run("north", "--name", "jam")
    assert "What was removed is kept: make restore RUN=dollars" in later.stdout
    with_jam = plain_files(shops)
    shops.write("data/out/north/receipt.txt", "my notes")

    restored = shops.command("restore", "dollars")
    assert "PARAMS=currency=USD" in restored.stdout
    assert plain_files(shops) == in_dollars
    assert len(list((shops.data / "out/north/total.pkl").iterdir())) == 4, "it is the latest again"
    [copy] = shops.results.glob(".kept/rescued/*/out/north/*")
    assert copy.read_text() == "my notes"
    assert copy.name in restored.stderr

    assert "outputs restored from: dollars" in shops.run("north").stdout
    assert plain_files(shops) == with_jam
    stored = Kept(shops.results).files()
    assert all(file.name == digest(file) for file in stored)


def test_a_run_saves_what_it_replaces_if_no_run_made_it(new_shops):
    new_shops.write("data/out/north/receipt.txt", "from plain kedro")
    assert "Replaced 1 file" in new_shops.run("north").stderr
    [copy] = new_shops.results.glob(".kept/rescued/*/out/north/*")
    assert copy.read_text() == "from plain kedro"


def test_pruning_spares_named_runs_and_the_latest(shops):
    ids = []
    for amount, name in ((1, ["--name", "best"]), (2, []), (3, [])):
        shops.add("north", jam=amount)
        ids.append(json.loads(shops.run("north", "--json", *name).stdout)["id"])
    kept = Kept(shops.results)
    before = kept.files()
    promised = re.search(r"frees (.*)\.", shops.command("space", "--keep", "0").stdout)[1]
    with kept.in_use():
        assert "A run is using" in shops.command("space", "--prune").stderr
    assert kept.files() == before
    assert f"Freed {promised}" in shops.command("space", "--prune", "--keep", "0").stdout

    now = shops.files()
    refused = shops.command("restore", ids[1])
    assert (refused.returncode, shops.files()) == (2, now)
    assert "pruned" in refused.stderr
    for run, receipt in (("best", b"jam 2\n"), (ids[2], b"jam 6\n")):
        assert shops.command("restore", run).returncode == 0
        assert shops.files()["out/north/receipt.txt"] == receipt


def test_a_record_cannot_choose_where_restore_writes(shops):
    record = json.loads(shops.run("north", "--json").stdout)
    file = shops.results / record["id"] / "run.json"
    file.write_text(file.read_text().replace("out/north/receipt.txt", "../planted.txt"))
    assert shops.command("restore", record["id"]).returncode == 2
    assert not (shops.root / "planted.txt").exists()
    file.write_text(json.dumps(record).replace(str(shops.data), str(shops.root / "src")))
    assert "Name yours with DATA_DIR=" in shops.command("restore", record["id"]).stderr


def test_a_runs_page_links_to_its_own_copy(shops):
    shops.edit("conf/base/catalog.yml", "receipt.txt", "report.html")
    run = shops.results / json.loads(shops.run("north", "--json").stdout)["id"]
    shops.run("north", "--params", "currency=USD")
    links = re.findall(r'href="([^"]*)"', (run / "report.html").read_text())
    assert "pages/north/report.html" in links
    outside = [link for link in links if not (run / link).resolve().is_relative_to(run.resolve())]
    assert outside == [f"../index.html#from={run.name}"]
    assert (run / "pages/north/report.html").read_text() == "tea 2\nrice 4\n"


def test_a_damaged_kept_copy_does_not_cost_the_only_good_one(shops):
    shops.run("north", "--params", "currency=USD", "--name", "dollars")
    shops.run("north", "--name", "euros")
    good = shops.files()["out/north/receipt.txt"]
    copy = Kept(shops.results).path(digest(shops.data / "out/north/receipt.txt"))
    copy.chmod(0o644)
    copy.write_text("rot")
    for run in ("dollars", "euros"):
        assert shops.command("restore", run).returncode == 0
    assert shops.files()["out/north/receipt.txt"] == good


def test_what_a_killed_run_left_is_freed_and_a_running_ones_is_not(shops):
    shops.write("results/.20260101-000000-run-job-abcdef/output/model.pt", "x" * 5000)
    shops.write("results/20260101-000000-run-job-123456/output/model.pt", "it has no record")
    with held_folder(running := shops.results / ".20260101-000000-run-job-fedcba"):
        assert re.search(r"killed runs left +5.0 kB", shops.command("space", "--prune").stdout)
        assert [*shops.results.glob(".2*")] == [running]
    assert [*shops.results.glob("2*/output/model.pt")]

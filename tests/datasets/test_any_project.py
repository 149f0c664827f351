"""`--project` on a project that shares nothing with the bundled one."""

import hashlib
import json
import socket

import pytest

from scalelab.datasets.scratch import rerun
from scalelab.errors import BadInputError


def test_every_kind_of_entry_is_saved_and_recorded(first_run):
    shops, result = first_run
    assert result.returncode == 0, result.stderr
    record = json.loads(result.stdout)
    assert record == json.loads((shops.results / record["id"] / "run.json").read_text())
    north = record["datasets"]["north"]
    assert list(record["datasets"]) == record["settings"]["datasets"] == ["north", "south"]
    assert north["metrics"] == {"items": 2, "total": 6.0, "spread": None}
    assert set(north["inputs"]) == {"incoming/north.csv", "rates.json"}
    assert {path.removeprefix("out/north/") for path in north["outputs"]} == {
        "priced.parquet",
        "items/tea.csv",
        "items/rice.csv",
        "total.pkl/<version>/total.pkl",
        "receipt.txt",
        "metrics.json",
    }
    receipt = shops.files()["out/north/receipt.txt"]
    assert receipt == b"tea 2\nrice 4\n"
    assert north["outputs"]["out/north/receipt.txt"] == hashlib.sha256(receipt).hexdigest()
    assert "pricing 2 orders" in (shops.results / record["id"] / north["log"]).read_text()


def test_one_failure_does_not_stop_the_rest_and_odd_names_are_names(new_shops):
    odd = ["007", "1e3", "2024_01", "no", "東京 2024", "o'neil", "a,b", "<i>x", "-1"]
    for amount, name in enumerate(odd):
        new_shops.add(name, tea=amount)
    new_shops.add("${oops}", tea=1)
    (new_shops.data / "incoming" / "broken.csv").write_text("item,cost\ntea,1\n")
    result = new_shops.run("--all", "--jobs", "2")
    assert result.returncode == 1
    assert "13 datasets: 11 ran, 2 failed" in result.stdout
    assert "broken failed: KeyError: 'amount' (src/shops/pipeline_registry.py:7" in result.stderr
    assert "${oops} failed: Rename it" in result.stderr
    assert "Traceback" not in result.stderr
    files = new_shops.files()
    for amount, name in enumerate(odd):
        assert files[f"out/{name}/receipt.txt"] == f"tea {2 * amount}\n".encode()
        assert name in result.stdout
    [page] = new_shops.results.glob("*/report.html")
    assert "&lt;i&gt;x" in page.read_text()
    assert "<i>" not in page.read_text()


def test_a_catalog_that_is_not_templated_is_refused(new_shops):
    new_shops.edit("conf/base/catalog.yml", "${_out}/receipt.txt", "data/receipt.txt")
    result = new_shops.run("north")
    assert result.returncode == 2
    assert "not templated" in result.stderr
    assert "overwrite the same 'receipt'" in result.stderr
    assert not new_shops.files()


def test_a_project_that_cannot_be_imported_gets_one_line(new_shops):
    new_shops.edit("src/shops/pipeline_registry.py", "from rounding", "from ruonding")
    result = new_shops.run("--all")
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert "No module named 'ruonding' (src/shops/pipeline_registry.py:2" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nort"], "Did you mean 'north'?"),
        (["../north"], "cannot be a dataset's name"),
        (["--match", "east*"], "No dataset matches"),
        ([], "Name a dataset"),
    ],
)
def test_a_bad_choice_of_datasets_gets_one_line(first_run, arguments, message):
    result = first_run[0].run(*arguments)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert message in line


def test_a_rerun_uses_the_recorded_settings_and_writes_nothing_real(
    first_run, shops, tmp_path, monkeypatch
):
    monkeypatch.chdir(shops.root)
    record = json.loads(first_run[1].stdout.replace(str(first_run[0].root), str(shops.root)))
    shops.edit("conf/base/parameters.yml", "EUR", "USD")
    before = shops.files(".")
    again = rerun(record, tmp_path / "again").record
    assert shops.files(".") == before
    assert "USD" in (shops.root / "conf/base/parameters.yml").read_text()
    for name, entry in record["datasets"].items():
        assert again["datasets"][name]["status"] == "ran"
        assert again["datasets"][name]["outputs"] == entry["outputs"]
    assert again["digests"]["data"] == record["digests"]["data"]
    assert again["digests"]["settings"] != record["digests"]["settings"]


def test_a_rerun_has_the_parameters_that_were_added_since(first_run, shops, tmp_path):
    record = json.loads(first_run[1].stdout.replace(str(first_run[0].root), str(shops.root)))
    shops.edit("conf/base/parameters.yml", "currency: EUR", "currency: USD\npaid_in: EUR")
    shops.edit("src/shops/pipeline_registry.py", "params:currency", "params:paid_in")
    again = rerun(record, tmp_path / "again").record
    assert again["datasets"]["north"]["outputs"] == record["datasets"]["north"]["outputs"]


def test_a_rerun_is_refused_if_it_would_overwrite_real_outputs(new_shops, tmp_path):
    outside = "receipts/${runtime_params:dataset}.txt"
    new_shops.edit("conf/base/catalog.yml", "${_out}/receipt.txt", outside)
    settings = {"project": new_shops.root, "data_dir": new_shops.data, "env": None}
    with pytest.raises(BadInputError, match="would overwrite 'receipt'"):
        rerun({"settings": settings}, tmp_path)


def test_a_scratch_run_does_not_move_the_real_checkpoint(new_shops):
    new_shops.edit(
        "conf/base/catalog.yml",
        "  type: json.JSONDataset\n  filepath: data/rates.json",
        "  type: partitions.IncrementalDataset\n  path: data/rates\n  dataset: json.JSONDataset",
    )
    new_shops.edit("src/shops/pipeline_registry.py", "rates[currency]", "len(rates)")
    new_shops.edit(
        "src/shops/pipeline_registry.py", '"priced_table"),', '"priced_table", confirms="rates"),'
    )
    (new_shops.data / "rates").mkdir()
    (new_shops.data / "rates/1.json").write_text("{}")
    record = json.loads(new_shops.run("north", "--json").stdout)
    assert "up to date" in new_shops.run("north").stdout
    new_shops.edit("src/shops/pipeline_registry.py", "len(items)", "2 * len(items)")
    assert new_shops.datasets("north")["north"]["metrics"]["total"] == 3, "its input is not empty"
    (new_shops.data / "rates/2.json").write_text("{}")
    before = new_shops.files("rates")
    assert before["rates/CHECKPOINT"] == b"1.json"
    assert "2.json" in new_shops.command("reproduce", record["id"]).stdout
    assert new_shops.files("rates") == before


def test_a_node_that_is_reproduced_reaches_no_real_file_and_no_server(new_shops):
    log, registry = new_shops.root / "log", new_shops.root / "src/shops/pipeline_registry.py"
    with socket.create_server(("127.0.0.1", 0)) as server:
        effects = f"""open({str(log)!r}, "a").write("ran")
    __import__("socket").create_connection({server.getsockname()}).close()
    print("pricing\""""
        registry.write_text(registry.read_text().replace('print("pricing"', effects))
        run = json.loads(new_shops.command("pipeline", "north", "--json").stdout)["id"]
        refused = new_shops.command("reproduce", run)
        assert refused.returncode == 1
        assert f"It wanted 127.0.0.1:{server.getsockname()[1]}," in refused.stderr + refused.stdout
    assert log.read_text() == "ran"

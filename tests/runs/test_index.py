import copy
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from scalelab.errors import BadInputError
from scalelab.reports.index import index_page, index_rows
from scalelab.runs.kinds.pipeline import main_first
from scalelab.runs.store import Run, list_runs, new_run, read_run

FORMAT_1 = Path(__file__).with_name("format1")


def places(value, depth):
    members = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, member in members:
        yield (key,)
        if depth and key != "packages" and isinstance(member, dict | list):
            yield from ((key, *rest) for rest in places(member, depth - 1))


@pytest.mark.parametrize("folder", sorted(FORMAT_1.iterdir()), ids=lambda folder: folder.name)
def test_a_wrong_type_anywhere_costs_at_most_that_run(folder):
    sound, refused = read_run(folder), 0
    text = json.dumps(sound.record)
    for *parents, key in places(sound.record, 2):
        for wrong in (None, "\ud800", 10**400, [{}], {"a": []}):
            inner = record = json.loads(text)
            for parent in parents:
                inner = inner[parent]
            inner[key] = wrong
            rows, problems = index_rows([Run(folder, record)])
            assert len(rows) + len(problems) == 1
            assert "<h1>Runs" in index_page(rows, problems)
            refused += len(problems)
    assert refused


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seconds": "3"}, "seconds should be a number"),
        ({"git": {"commit": 1}}, "git.commit should be a valid string"),
        ({"git": {"commit": "a"}}, "it has no git.dirty"),
        ({"command": "ls"}, "command should be a valid list"),
    ],
)
def test_a_wrong_type_is_named_when_a_record_is_read_or_written(tmp_path, change, message):
    record = copy.deepcopy(read_run(FORMAT_1 / "profile").record) | change
    with (
        pytest.raises(BadInputError, match=re.escape(message)),
        new_run(tmp_path, "profile", "x") as draft,
    ):
        draft.save(record)
    (tmp_path / "edited").mkdir()
    (tmp_path / "edited/run.json").write_text(json.dumps(record))
    runs, (problem,) = list_runs(tmp_path)
    assert not runs
    assert message in problem


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the path")
def test_in_a_browser_it_filters_sorts_and_compares(tmp_path):
    sample, runs = read_run(FORMAT_1 / "run").record, []
    for seed, accuracy in enumerate([0.9, 0.5, 10, 2]):
        params = {"seed": seed, "width": 8, "note": "</script>"}
        own = {"id": f"run-{seed}", "params": params, "metrics": {"test": {"accuracy": accuracy}}}
        runs.append(Run(tmp_path, sample | own))
    (tmp_path / "index.html").write_text(index_page(*index_rows(runs)), encoding="utf-8")
    view = "filter=accuracy>0.6&sort=metric:test.accuracy&compare=run-0/&compare=run-3/"
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path}/browser", *["--no-sandbox"] * (os.geteuid() == 0)]
    address = f"{(tmp_path / 'index.html').as_uri()}#{view}"
    page = subprocess.run(["chromium", *flags, address], capture_output=True, text=True).stdout
    assert re.findall(r'class="setting" title="(.*?)"', page) == ["seed=2", "seed=3", "seed=0"]
    differing = re.findall(r'class="differs"><td>(.*?)</td></tr>', page)
    assert [line.split("</td><td>") for line in differing[:2]] == [
        ["test.accuracy", "0.9", "2", "+1.1"],
        ["seed", "0", "3", ""],
    ]


@pytest.mark.parametrize(
    ("names", "main"),
    [
        (["train_acc", "test_acc"], "test_acc"),
        (["seconds", "test_loss", "val_loss"], "val_loss"),
        (["baseline", "rows", "score"], "score"),
    ],
)
def test_a_run_leads_with_the_metric_that_says_most(names, main):
    assert next(iter(main_first(dict.fromkeys(names, 0.5)))) == main

import copy
import json
import re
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

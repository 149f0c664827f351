"""After any sequence of file operations the tree is intact, and the script saw a plain run."""

import json
import random
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("operations.py").read_text()
ROWS = [f"{n}\n" for n in range(90)]
FILES = {"a": "real a", "d/b": "real b", "d/e/c": "real c", "f/g": "real g"}
NAMES = [*FILES, "d/data.txt", "d", "d/e", "f", "link", "x", "y", "d/x", "x/b", "x/e/c", "f/e"]
KINDS = ["write", "append", "update", "truncate", "link", "symlink", "rename", "rename", "remove"]
KINDS += ["mkdir", "rmdir", "rmtree"]


def fill(desk, sequences, rows):
    for tree in sequences:
        desk.write({f"{tree}/{name}": text for name, text in FILES.items()})
        desk.write({f"{tree}/d/data.txt": "".join(ROWS[: rows if tree == "t0" else None])})
        (desk.cwd / tree / "link").symlink_to("d/b")
    desk.write({"operations.json": json.dumps(sequences), "job.py": SCRIPT})


@pytest.mark.parametrize(
    ("seed", "trees", "cuts_data"), [(0, 60, False), (1, 1, True), (2, 1, True)]
)
def test_random_operations(new_desk, seed, trees, cuts_data):
    pick = random.Random(seed).choice
    names = NAMES + ["d/data.txt"] * 6 * cuts_data
    kinds = [kind for kind in KINDS if not (cuts_data and kind == "rmtree")]
    sequences = {
        f"t{tree}": [(pick(kinds), pick(names), pick(NAMES)) for _ in range(25)]
        for tree in range(trees)
    }
    plain, desk = new_desk(), new_desk()
    fill(plain, sequences, 40 if cuts_data else None)
    fill(desk, sequences, None)
    before = desk.files()
    folders = {path for path in desk.cwd.rglob("*") if path.is_dir()}
    desk.profile(SCRIPT, *(["--data", "t0/d/data.txt"] if cuts_data else []))
    expected = plain.start(sys.executable, "job.py").communicate()[0]
    assert desk.log(40).splitlines() == expected.splitlines()
    after = desk.files()
    assert {name: after.get(name) for name in before} == before
    assert all(folder.is_dir() and not folder.is_symlink() for folder in folders)
    assert not cuts_data or after == before

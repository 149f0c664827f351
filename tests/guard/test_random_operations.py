"""After any file operations, by any program, the real files are intact, even after a kill.
And the script has seen what it would in a plain run."""

import json
import os
import random
import signal
import socket
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from processes import family_of, is_running, wait_until

SCRIPT = Path(__file__).with_name("operations.py").read_text()
ROWS = [f"{n}\n" for n in range(90)]
FILES = {"a": "real a", "d/b": "real b", "d/e/c": "real c", "f/g": "real g"}
NAMES = [*FILES, "d/data.txt", "d", "d/e", "f", "link", "x", "y", "d/x", "x/b", "x/e/c", "f/e"]
NAMES += ["runs.db", "runs.db"]
KINDS = ["write", "append", "update", "create", "truncate", "chmod", "link", "symlink", "rename"]
KINDS += ["rename", "remove", "mkdir", "rmdir", "rmtree", "fwrite", "fappend", "sqlite"]
KINDS += ["sqlite_wal", "echo", "sed", "mv", "cp", "rm", "cd", "run"]


def draw(seed, trees, names=NAMES):
    """Every other tree lies outside the working folder."""
    pick = random.Random(seed).choice
    return {
        f"{'../home/' * (tree % 2)}t{tree}": [
            (pick(KINDS), pick(names), pick(NAMES)) for _ in range(25)
        ]
        for tree in range(trees)
    }


def fill(desk, trees, rows=None):
    for tree in trees:
        desk.write({f"{tree}/{name}": text for name, text in FILES.items()})
        desk.write({f"{tree}/d/data.txt": "".join(ROWS[: rows if tree == "t0" else None])})
        (desk.cwd / tree / "link").symlink_to("d/b")
        with closing(sqlite3.connect(desk.cwd / tree / "runs.db")) as database:
            database.executescript("pragma synchronous = off; create table runs (n)")
    orders = {"trees": trees, "listener": str(desk.top / "socket")}
    desk.write({"operations.json": json.dumps(orders), "job.py": SCRIPT})


def state(desk):
    """Of every entry in the trees, with the times and modes of files."""
    found = {}
    for tree in [*desk.cwd.glob("t*"), *desk.home.glob("t*")]:
        for path in tree.rglob("*"):
            if path.is_symlink():
                found[path] = path.readlink()
            else:
                facts = path.stat()
                content = path.is_file() and (path.read_bytes(), facts.st_mtime_ns)
                found[path] = facts.st_mode, content
    return found


@pytest.mark.parametrize(
    ("seed", "trees", "cuts_data", "as_nobody"),
    [(0, 15, False, False), (3, 15, False, True), (1, 1, True, False), (2, 1, True, True)],
)
def test_random_operations(new_desk, seed, trees, cuts_data, as_nobody):
    trees = draw(seed, trees, NAMES + ["d/data.txt"] * 6 * cuts_data)
    plain, desk = new_desk(as_nobody), new_desk(as_nobody)
    fill(plain, trees, 40 if cuts_data else None)
    fill(desk, trees)
    before = state(desk)
    desk.profile(SCRIPT, *(["--data", "t0/d/data.txt"] if cuts_data else []), once=not cuts_data)
    expected = plain.start(sys.executable, "job.py").communicate()[0]
    assert desk.log(40 if cuts_data else None).splitlines() == expected.splitlines()
    assert state(desk) == before


@pytest.mark.parametrize("seed", range(3))
def test_a_kill_at_a_random_moment_changes_nothing(desk, seed):
    trees, chance = draw(seed + 10, 12), random.Random(seed)
    chance.choice([*trees.values()][1:6]).insert(chance.randrange(25), ("tell",))
    fill(desk, trees)
    before = state(desk)
    with socket.create_server(str(desk.top / "socket"), family=socket.AF_UNIX) as listener:
        listener.settimeout(60)
        process = desk.start_profile(SCRIPT, "--network")
        listener.accept()[0].close()  # the script goes on meanwhile
        family = family_of(process.pid)
    chance.shuffle(family)
    for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none can tidy up for another
        for member in family:
            with suppress(ProcessLookupError):
                os.kill(member, number)
    process.communicate()
    wait_until(lambda: not any(map(is_running, family)))
    assert state(desk) == before

"""Runs the file operations in operations.json, and prints all that it sees after each."""

import json
import os
import shutil
from pathlib import Path


def write(path, mode):
    with Path(path).open(mode) as file:
        file.write("written\n")


OPERATIONS = {
    "write": lambda path, _: write(path, "w"),
    "append": lambda path, _: write(path, "a"),
    "update": lambda path, _: write(path, "r+"),
    "truncate": lambda path, _: os.truncate(path, 3),
    "link": lambda path, other: os.link(os.path.realpath(path), other),
    "symlink": lambda path, other: Path(other).symlink_to(
        os.path.relpath(path, Path(other).parent)
    ),
    "rename": os.rename,
    "remove": lambda path, _: Path(path).unlink(),
    "mkdir": lambda path, _: Path(path).mkdir(),
    "rmdir": lambda path, _: Path(path).rmdir(),
    "rmtree": lambda path, _: shutil.rmtree(path),
}


def seen(path):
    if path.is_symlink():
        return f"-> {path.readlink()}"
    return {p.name: seen(p) for p in sorted(path.iterdir())} if path.is_dir() else path.read_text()


for tree, operations in json.loads(Path("operations.json").read_text()).items():
    for name, *paths in operations:
        try:
            error = OPERATIONS[name](*(f"{tree}/{path}" for path in paths))
        except OSError as failure:
            error = failure.errno
        print(tree, name, *paths, error, seen(Path(tree)))

"""Runs the file operations in operations.json, and prints all that it sees after each."""

import ctypes
import json
import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
libc.fopen.restype = ctypes.c_void_p


def write(path, mode):
    with Path(path).open(mode) as file:
        file.write("written\n")


def write_natively(path, mode):
    if not (file := libc.fopen(path.encode(), mode)):
        return ctypes.get_errno()
    libc.fputs(b"native\n", ctypes.c_void_p(file))
    return libc.fclose(ctypes.c_void_p(file))


def insert(path, journal_mode):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"pragma journal_mode = {journal_mode}")
        database.execute("pragma synchronous = off")
        database.execute("create table if not exists runs (n)")
        database.execute("insert into runs values (1)")
        return database.execute("select count(*) from runs").fetchone()


def change_mode(path, _):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fchmod(descriptor, 0o750)
    finally:
        os.close(descriptor)
    return oct(Path(path).stat().st_mode)


def shell(command):
    def run(path, other):
        done = subprocess.run(["sh", "-c", command, "sh", path, other], capture_output=True)
        return done.returncode, done.stdout

    return run


OPERATIONS = {
    "write": lambda path, _: write(path, "w"),
    "append": lambda path, _: write(path, "a"),
    "update": lambda path, _: write(path, "r+"),
    "create": lambda path, _: write(path, "x"),
    "truncate": lambda path, _: os.truncate(path, 3),
    "chmod": change_mode,
    "link": lambda path, other: os.link(os.path.realpath(path), other),
    "symlink": lambda path, other: Path(other).symlink_to(
        os.path.relpath(path, Path(other).parent)
    ),
    "rename": os.rename,
    "remove": lambda path, _: Path(path).unlink(),
    "mkdir": lambda path, _: Path(path).mkdir(),
    "rmdir": lambda path, _: Path(path).rmdir(),
    "rmtree": lambda path, _: shutil.rmtree(path),
    "fwrite": lambda path, _: write_natively(path, b"w"),
    "fappend": lambda path, _: write_natively(path, b"a"),
    "sqlite": lambda path, _: insert(path, "delete"),
    "sqlite_wal": lambda path, _: insert(path, "wal"),
    "echo": shell('echo shell >> "$1"'),
    "sed": shell('sed -i s/real/sed/ "$1"'),
    "mv": shell('mv "$1" "$2"'),
    "cp": shell('test -f "$1" && cp -p "$1" "$2"'),
    "rm": shell('rm -r "$1"'),
    "cd": shell('cd "$1" && echo cd > here && ls && basename "$(pwd -P)" && ls ..'),
    "run": shell('rm "$1" && echo "#!/bin/cat" > "$1" && chmod +x "$1" && "$1"'),
}


def seen(path):
    if path.is_symlink():
        return f"-> {path.readlink()}"
    if path.is_dir():
        return {p.name: seen(p) for p in sorted(path.iterdir())}
    content = path.read_bytes()
    return len(content) if content.startswith(b"SQL") else content


orders = json.loads(Path("operations.json").read_text())
for tree, operations in orders["trees"].items():
    for name, *paths in operations:
        if name == "tell":
            socket.socket(socket.AF_UNIX).connect(orders["listener"])
            continue
        try:
            result = OPERATIONS[name](*(f"{tree}/{path}" for path in paths))
        except OSError as failure:
            result = failure.errno
        except sqlite3.Error as failure:
            result = str(failure)
        print(Path(tree).name, name, *paths, result, seen(Path(tree)))

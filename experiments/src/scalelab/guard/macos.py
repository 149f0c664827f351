"""The guard on macOS: the run works in a clone of its folder, and the system's sandbox denies it
every other write and every socket but its own."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import tempfile

from . import linux
from .files import is_folder
from .mounts import is_within
from .plan import Plan


def clone_folder(plan: Plan) -> str:
    return os.path.join(plan.folder, "clone")


def enter(plan: Plan) -> None:
    os.mkdir(temporary := os.path.join(plan.folder, "tmp"))
    os.environ["TMPDIR"] = tempfile.tempdir = temporary
    if plan.guard != "none":
        work_in_clone(plan)
    confine(sandbox_rules(plan, set() if plan.network else _ports_in_use()))


def sandbox_rules(plan: Plan, ports_in_use: set[int]) -> str:
    """Of two rules that fit, the later one holds."""
    own = _subpaths([plan.folder, *plan.shared])
    rules = ["(version 1)", "(allow default)"]
    if plan.guard != "none":
        rules += ["(deny file-write*)", f'(allow file-write* (subpath "/dev") {own})']
    if plan.stand_ins:  # by its full path, the script would get all of its data
        rules.append(f"(deny file-read-data {_subpaths([*plan.stand_ins])})")
    if not plan.network:
        rules += ["(deny network-outbound)", f"(allow network-outbound {own})"]
        rules.append('(allow network-outbound (remote ip "localhost:*"))')
        rules += [f'(deny network-outbound (remote ip "localhost:{n}"))' for n in ports_in_use]
    return "\n".join(rules)


def confine(rules: str) -> None:
    error = ctypes.c_char_p()
    if ctypes.CDLL(None).sandbox_init(os.fsencode(rules), ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError(f"sandbox_init: {os.fsdecode(error.value or b'')}")


def clone(source: str, destination: str) -> None:
    """On APFS this copies no content."""
    linux.call("clonefile", os.fsencode(source), os.fsencode(destination), 0)


def work_in_clone(plan: Plan) -> None:
    cwd, folder = os.getcwd(), clone_folder(plan)
    clone(cwd, folder)
    for real, stand_in in plan.stand_ins.items():
        if is_within(real, cwd):
            place = folder + real.removeprefix(cwd)
            (shutil.rmtree if is_folder(place) else os.unlink)(place)
            clone(stand_in, place)
    os.chdir(folder)


def _ports_in_use() -> set[int]:
    table = subprocess.run(["netstat", "-an"], capture_output=True, text=True, check=True).stdout
    return {*map(int, re.findall(r"^(?:tcp|udp)\S*\s+\d+\s+\d+\s+\S*\.(\d+)\s", table, re.M))}


def _subpaths(paths: list[str]) -> str:
    return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

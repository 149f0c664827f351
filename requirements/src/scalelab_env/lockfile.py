"""Reading and writing `requirements/*.txt`: hashed pins, under a note of what was asked for."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from scalelab_env.inputs import canonical, logical_lines, read_text, without_comment
from scalelab_env.markers import is_supported
from scalelab_env.messages import EnvInputError

_PIN = re.compile(r"(?P<name>[\w.-]+)==(?P<version>[^\s;]+)\s*(?:;\s*(?P<marker>.+))?")
_INPUT = re.compile(r"# input: (?P<text>.+) -> (?P<version>\S+)")
_TORCH = "# with torch.txt: "
_VIA = re.compile(r"# via (.+)")


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    marker: str = ""
    hashes: tuple[str, ...] = ()
    via: tuple[str, ...] = ()

    def __str__(self) -> str:
        head = f"{self.name}=={self.version}" + (f" ; {self.marker}" if self.marker else "")
        return " \\\n    ".join([head, *(f"--hash={digest}" for digest in self.hashes)])


@dataclass
class Lock:
    pins: list[Pin] = field(default_factory=list)
    # Each input line with the version that it got: how a stale lock is told without an index.
    inputs: dict[str, str] = field(default_factory=dict)
    # The lines of torch.in that it was resolved against; empty when it needs no torch.txt.
    torch: str = ""

    def versions(self) -> dict[str, str]:
        return {pin.name: pin.version for pin in self.pins}

    def answer(self, package: str) -> str:
        """What an input line that names `package` got."""
        absent = "torch.txt" if package == "torch" and self.torch else "nothing"
        return self.versions().get(package, absent)


def read_lock(path: Path) -> Lock:
    lock = _parse(read_text(path), path.name)
    return Lock(list(lock.pins), dict(lock.inputs), lock.torch)


@cache  # Every make reads each lock several times.
def _parse(text: str, name: str) -> Lock:
    lock = Lock()
    for number, line in logical_lines(text):
        if recorded := _INPUT.fullmatch(line):
            lock.inputs[recorded["text"]] = recorded["version"]
        elif line.startswith(_TORCH):
            lock.torch = line.removeprefix(_TORCH)
        elif pin := without_comment(line):
            lock.pins.append(_pin(pin, f"{name}:{number}"))
        if (via := _VIA.search(line)) and lock.pins:
            lock.pins[-1] = replace(lock.pins[-1], via=tuple(via[1].split(", ")))
    return lock


def render_lock(lock: Lock, source: str) -> str:
    lines = [f"# Compiled from {source} by `make lock`. Edit that file, not this one.", "#"]
    lines += [f"# input: {text} -> {version}" for text, version in sorted(lock.inputs.items())]
    if lock.torch:
        lines.append(_TORCH + lock.torch)
    lines.append("")
    for pin in lock.pins:
        lines.append(str(pin))
        if pin.via:
            lines.append(f"    # via {', '.join(pin.via)}")
    return "\n".join(lines) + "\n"


def _pin(line: str, origin: str) -> Pin:
    head, *hashes = (part.strip() for part in line.split("--hash="))
    found, head = _PIN.fullmatch(head), head or "--hash"
    if not found or not is_supported(found["marker"] or ""):
        raise EnvInputError(
            f"requirements/{origin}: `{head}` is not a pin. Restore the lock, then run `make lock`."
        )
    return Pin(canonical(found["name"]), found["version"], found["marker"] or "", tuple(hashes))

"""Places in a recording, as the lines and library frames that a finding shows."""

import functools
import importlib.metadata
import sys
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from scalelab.profiling.model.result import LibraryFrame, Line
from scalelab.profiling.model.source import Sources
from scalelab.profiling.model.tree import Key, Node
from scalelab.profiling.recorder.ownership import PACKAGE_FOLDERS
from scalelab.profiling.recorder.recording import Frame
from scalelab.reports.paths import short_path

CARRIES = 0.5
"""A part stands for the whole, in blame, if it has this much of the excess."""


def line_at(sources: Sources, file: str, line: int) -> Line:
    first = sources.statement(file, line).line
    return Line(short_path(file), first, sources.text(file, first))


def descend(node: Node, excess: Callable[[Node], float]) -> Node:
    """To the deepest part that carries the excess. A loop or a function always has such a part."""
    while node.children:
        child = max(node.children.values(), key=excess)
        if node.key.kind not in ("loop", "function") and excess(child) < CARRIES * excess(node):
            break
        node = child
    return node


def callers(sources: Sources, keys: list[Key]) -> list[Line]:
    """The innermost first."""
    return [line_at(sources, key.file, key.line) for key in keys[::-1] if key.kind == "statement"]


def library_chain(keys: list[Key]) -> list[LibraryFrame]:
    frames = []
    for key in keys:
        if key.kind == "line" and not key.function.endswith("comp>"):
            file, package, version = _origin(key.file)
            frames.append(LibraryFrame(file, key.line, key.function, package, version))
    return frames


def library_frames(frames: list[Frame]) -> list[LibraryFrame]:
    """Those below the user's last."""
    below = takewhile(lambda frame: not frame.is_users, reversed(frames))
    return library_chain([Key("line", *frame[:3]) for frame in below][::-1])


def is_backward(file: str) -> bool:
    return "/torch/autograd/" in file and file.endswith(("graph.py", "__init__.py"))


def outside_modules(path: list[Frame]) -> list[Frame]:
    """The line to change is the one that runs a module, not one inside its `forward`."""
    inside = [at for at, frame in enumerate(path) if frame.function == "forward"]
    return path[: inside[0]] if inside and inside[0] else path


@functools.cache
def _origin(file: str) -> tuple[str, str, str]:
    """Its path within its library, that library's name, and its version."""
    parts = Path(file).parts
    for at in reversed(range(len(parts) - 1)):
        if parts[at] in PACKAGE_FOLDERS:
            return "/".join(parts[at + 1 :]), *_distribution(Path(*parts[: at + 1]), parts[at + 1])
        if parts[at].startswith("python3") and Path(parts[at + 1]).stem in sys.stdlib_module_names:
            return "/".join(parts[at + 1 :]), "Python", parts[at].removeprefix("python")
    return file, "", ""


@functools.cache
def _distribution(site: Path, top: str) -> tuple[str, str]:
    name = Path(top).stem
    folders = sorted(
        site.glob("*.dist-info"), key=lambda f: not f.name.lower().startswith(f"{name.lower()}-")
    )
    for folder in folders:
        package = importlib.metadata.Distribution.at(folder)
        if f"\n{top}" in f"\n{package.read_text('RECORD') or ''}".replace(f"\n{top}_", "").replace(
            f"\n{top}-", ""
        ):
            return package.name, package.version
    return name, ""

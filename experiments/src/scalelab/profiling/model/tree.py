"""Stacks as paths through a tree of loops, statements and library functions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Frame, Process, Stack, Tensor


class Key(NamedTuple):
    kind: Literal["root", "loop", "statement", "function", "line", "operator"]
    """`function` and `line` are a library's, and `operator` is torch's."""
    file: str = ""
    line: int = 0
    function: str = ""
    first_line: int = 0

    @property
    def is_users(self) -> bool:
        return self.kind in ("loop", "statement")


@dataclass
class Amount:
    value: float = 0.0
    variance: float = 0.0
    samples: int = 0
    tensor: Tensor | None = None


@dataclass(eq=False)
class Node:
    """`amounts` has one for each thing that is compared, such as two sizes."""

    key: Key
    amounts: list[Amount]
    parent: "Node | None" = None
    children: dict[Key, "Node"] = field(default_factory=dict)

    @classmethod
    def root(cls, columns: int) -> "Node":
        return cls(Key("root"), [Amount() for _ in range(columns)])

    def add(self, path: tuple[Key, ...], column: int, amount: Amount) -> None:
        node = self
        for key in (*path, None):
            total = node.amounts[column]
            total.value += amount.value
            total.variance += amount.variance
            total.samples += amount.samples
            if key is None:
                total.tensor = amount.tensor or total.tensor
            elif key in node.children:
                node = node.children[key]
            else:
                child = Node(key, [Amount() for _ in self.amounts], node)
                node = node.children.setdefault(key, child)

    def without_children(self) -> "Node":
        """A twin that has only what was spent in the line itself, and not in what it calls."""
        own = [replace(amount) for amount in self.amounts]
        for child in self.children.values():
            for total, part in zip(own, child.amounts, strict=True):
                total.value = max(0.0, total.value - part.value)
                total.variance = max(0.0, total.variance - part.variance)
                total.samples -= part.samples
        return Node(self.key, own, self.parent)

    def lineage(self) -> list["Node"]:
        """From below the root down to this one."""
        return [*self.parent.lineage(), self] if self.parent else []

    def walk(self) -> Iterator["Node"]:
        queue = [self]
        for node in queue:
            yield node
            queue += node.children.values()


class Paths:
    """A path starts at the first frame of the user's, and is empty without one."""

    def __init__(self, sources: Sources, joins_callbacks: bool = False) -> None:
        """With `joins_callbacks`, the ways by which one library call reaches the user's code are
        one. Which of them is taken, as in a line search, can depend on the data."""
        self._sources, self._joins_callbacks = sources, joins_callbacks
        self._keys: dict[Frame, tuple[Key, ...]] = {}

    def of(self, process: Process, stack: Stack) -> tuple[Key, ...]:
        path = self.through([process.frames[index] for index in stack.frames])
        return (
            (*path, Key("operator", function=stack.tensor.operator))
            if path and stack.tensor
            else path
        )

    def through(self, frames: list[Frame]) -> tuple[Key, ...]:
        first = next((at for at, frame in enumerate(frames) if frame.is_users), len(frames))
        if self._joins_callbacks:
            last = max((at for at, frame in enumerate(frames) if frame.is_users), default=0)
            frames = [
                frame for at, frame in enumerate(frames) if frame.is_users or not first < at < last
            ]
        # A comprehension has a frame of its own only before Python 3.12, and adds no key.
        return tuple(dict.fromkeys(key for frame in frames[first:] for key in self._keys_of(frame)))

    def _keys_of(self, frame: Frame) -> tuple[Key, ...]:
        if frame not in self._keys:
            if frame.is_users:
                statement = self._sources.statement(frame.file, frame.line)
                loops = [*statement.loops, *[statement] * statement.is_loop]
                keys = [Key("loop", frame.file, loop.line) for loop in loops]
                self._keys[frame] = *keys, Key("statement", frame.file, statement.line)
            else:
                line = Key("line", frame.file, frame.line, frame.function, frame.first_line)
                self._keys[frame] = line._replace(kind="function", line=0), line
        return self._keys[frame]

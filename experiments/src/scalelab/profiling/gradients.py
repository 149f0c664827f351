"""Traces a backward pass that grows back to the line that put the data into the graph."""

import math
from dataclasses import dataclass
from typing import Any

from scalelab.profiling import causes
from scalelab.profiling.regions import Both, Region

CallPath = list[list[Any]]


@dataclass(frozen=True)
class Origin:
    """`path` is the chain of calls down to the line. `shapes` are its tensor's."""

    cause: causes.Cause
    path: CallPath
    shapes: Both[list[int]]

    @property
    def place(self) -> tuple[str, int]:
        file, line, _ = self.path[-1]
        return file, line

    @property
    def is_data(self) -> bool:
        return self.cause in (causes.REQUIRES_GRAD_ON_DATA, causes.COMPUTED_WITH_GRAD)


def find_origins(backward: Region) -> list[Origin]:
    """What makes this backward pass grow, largest first. Empty if its graph does not say."""
    small, large = backward.detail("graph")
    if not (small and large):
        return []
    if leaves := _growing_leaves(small["leaves"], large["leaves"]):
        return leaves
    if "oldest" not in small or "oldest" not in large:
        return []
    if large["nodes"] > 2 * large["first_nodes"]:
        name, cause = "carried", causes.GRAPH_KEPT
    else:
        name, cause = "oldest", causes.COMPUTED_WITH_GRAD
    path = _outside_modules(large[name]["path"])
    return [Origin(cause, path, Both(small[name]["shape"], large[name]["shape"]))] if path else []


def _growing_leaves(small: dict[str, Any], large: dict[str, Any]) -> list[Origin]:
    only_small = [leaf for key, leaf in small.items() if key not in large]
    origins = []
    for leaf in (leaf for key, leaf in large.items() if key not in small and leaf["path"]):
        alike = [
            other["shape"]
            for other in only_small
            if other["path"] == leaf["path"] and len(other["shape"]) == len(leaf["shape"])
        ]
        before = max(alike, key=math.prod, default=None)
        if before and math.prod(leaf["shape"]) > 1.2 * math.prod(before):
            cause = causes.DENSE_PARAMETER if leaf["trained"] else causes.REQUIRES_GRAD_ON_DATA
            origins.append(Origin(cause, leaf["path"], Both(before, leaf["shape"])))
    return sorted(origins, key=lambda origin: -math.prod(origin.shapes.large))


def _outside_modules(path: CallPath) -> CallPath:
    """The line to change is the one that runs a module, not one inside its `forward`."""
    inside = [at for at, (_, _, function) in enumerate(path) if function == "forward"]
    return path[: inside[0]] if inside and inside[0] else path

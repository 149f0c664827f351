"""Gives each live object to its first, shortest path from a root, and adds up each path's bytes.

The items of a container share one path, and are handled together, by C loops where possible.
"""

import gc
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress, filterfalse
from typing import Any

from ..ownership import UserFiles
from ..recording import GARBAGE, NATIVE, Mark, Path
from .kinds import INERT, LRU_CACHE, Kind, attribute_edges, limit_of, may_grow
from .roots import FRAME_OF, OWN_PACKAGE, Frames, Root, is_root, locals_of, module_roots, root_named
from .tensors import Tensors

# Whatever lies deeper is taken for links of a chain, and shares one path.
_DEEPEST = 28


class Node:
    """All the objects on one path."""

    __slots__ = (
        *("bytes", "children", "count", "device_bytes", "identity", "is_users", "length"),
        *("limit", "marks", "path", "type"),
    )

    def __init__(self, path: Path, is_users: bool = False) -> None:
        self.path, self.is_users, self.type, self.identity = path, is_users, "", 0
        self.bytes = self.device_bytes = self.count = self.length = 0
        self.limit: int | None = None
        self.marks: tuple[Mark, ...] = ()
        self.children: dict[str, Node] = {}

    def child(self, label: str) -> "Node":
        if len(self.path) >= _DEEPEST:
            self.mark("chain")
            return self
        if label not in self.children:
            self.children[label] = Node((*self.path, label), self.is_users)
        return self.children[label]

    def mark(self, mark: Mark) -> None:
        self.marks += (mark,) * (mark not in self.marks)


class Walk:
    def __init__(self, user_files: UserFiles, looks_for_generators: bool = True) -> None:
        """To find a suspended generator, `find` must list every object of the process."""
        self.top, self._looks_for_generators = Node(()), looks_for_generators
        self._user_files, self._tensors = user_files, Tensors()
        self._seen: set[int] = set()
        self._alive: list[Any] = []
        """What the walk itself has made, so that no id comes again."""
        self._kinds: dict[int, Kind] = {}
        self._queue: deque[tuple[Node, list[Any]]] = deque()
        self._own: list[Any] = []
        self._wanted: Path = ()
        self._frames = Frames(user_files, ())
        self._found: list[Any] = []

    def weigh_users(self) -> None:
        """What the user's own modules and running functions reach. This is quick."""
        self._young = gc.get_objects(0)
        self._seen.update(map(id, (self, *vars(self).values(), *vars(self._tensors).values())))
        self._frames = Frames(self._user_files, ())
        self._spread_from([*module_roots(self._user_files, of_users=True)])
        for root in self._frames.roots():
            self._spread_from([root] if root.is_users else [])
        self._spread_over_graphs()

    def weigh_the_rest(self) -> None:
        """With torch loaded, this takes a second or two."""
        gc.unfreeze()
        # The collector is off, so what the walk has made is still in the youngest generation.
        everything = [*gc.get_objects(1), *gc.get_objects(2), *self._young]
        self._young.clear()
        self._frames = Frames(self._user_files, everything)
        frames = [root for root in self._frames.roots() if id(root.owner or root) not in self._seen]
        self._seen.update(id(root.owner) for root in frames)
        self._spread_from([root for root in frames if root.is_users and root.owner])
        self._spread_from([*module_roots(self._user_files, of_users=False)])
        for root in frames:
            self._spread_from([] if root.is_users else [root])
        self._spread_over_graphs()
        self._spread_over_own()
        self._spread_over_unreached(everything)
        self._spread_over_graphs()

    def find(self, path: Path) -> list[Any]:
        """The objects on this path, by looking only along it. For a path that has no root, all
        objects of its type."""
        self.top, self._wanted, self._seen, scope = Node(()), path, set(), path[0]
        if scope in (GARBAGE, NATIVE):
            return [each for each in gc.get_objects() if self._kind(type(each)).name == path[1][1:]]
        if scope.endswith("()"):
            running = [*Frames(self._user_files, ()).roots(scope)]
            if not running and self._looks_for_generators:
                running = [*Frames(self._user_files, gc.get_objects()).roots(scope)]
            self._spread_from(running)
        elif root := root_named(scope, self._user_files):
            self._spread_from([root])
        found, self._found, self._alive, self._own = self._found, [], [], []
        return found

    def _spread_from(self, roots: list[Root]) -> None:
        self._alive.append(roots)
        self._seen.update(id(root.values) for root in roots)
        for root in roots:
            values = [*root.values.items()]
            if self._wanted:
                values = [(name := self._wanted[1][1:], root.values.get(name))]
            elif not root.is_users:  # the interpreter's own attributes are many, and stay the same
                values = [pair for pair in values if not str(pair[0]).endswith("__")]
            values = [pair for pair in values if may_grow(pair[1])]
            if root.scope.partition(".")[0] == OWN_PACKAGE:
                self._own += [value for _, value in values]
                continue
            scope = self.top.child(root.scope)
            scope.is_users = root.is_users
            self._follow(scope, ((f".{name}", [value]) for name, value in values))
        self._spread()

    def _spread_over_graphs(self) -> None:
        self._queue += self._tensors.graphs()
        self._spread()

    def _spread_over_own(self) -> None:
        """The recorder's memory is in the books too, but on no path of the script's."""
        self._queue.append((self.top.child(OWN_PACKAGE), self._own))
        self._spread()

    def _spread_over_unreached(self, everything: list[Any]) -> None:
        """What has more references than the others account for is held by native code."""
        rest = [*compress(everything, (id(each) not in self._seen for each in everything))]
        inner = Counter(map(id, gc.get_referents(*rest)))
        # `everything`, `rest`, and the call that counts.
        counts = [*map(sys.getrefcount, rest)]
        held = [each for each, n in zip(rest, counts, strict=True) if n > inner[id(each)] + 3]
        for scope, objects in ((NATIVE, held), (GARBAGE, rest)):
            # Instances first, so that their own tables and lists count for them.
            groups = sorted(
                _by_type(objects), key=lambda group: bool(self._kind(group[0]).container)
            )
            for kind, group in groups:
                self._queue.append(
                    (self.top.child(scope).child(f".{self._kind(kind).name}"), group)
                )
                self._spread()

    def _spread(self) -> None:
        queue, seen = self._queue, self._seen
        while queue:
            node, objects = queue.popleft()
            if node.path == self._wanted:
                self._found += objects
                continue
            if len(objects) == 1:
                if id(objects[0]) not in seen:
                    self._take(node, type(objects[0]), objects)
                continue
            fresh = dict(zip(map(id, objects), objects, strict=True))
            for key in seen.intersection(fresh):
                del fresh[key]
            for kind, group in _by_type([*fresh.values()]):
                self._take(node, kind, group)

    def _take(self, node: Node, type_: type, objects: list[Any]) -> None:
        kind = self._kind(type_)
        if kind.library == OWN_PACKAGE and node.path[0] != OWN_PACKAGE:
            self._own += objects
            return
        if kind.is_class or kind.is_module:
            objects = [*filterfalse(is_root, objects)]
        if type_ in INERT or not objects:
            return
        self._seen.update(map(id, objects))
        self._alive.append(objects)
        if len(objects) > node.count:
            node.type = kind.name
        node.identity = 0 if node.count or len(objects) > 1 else id(objects[0])
        node.count += len(objects)
        if kind.mark:
            node.mark(kind.mark)
        with suppress(Exception):  # such as for an object that is half built
            if not self._wanted:
                self._weigh(node, kind, objects)
            self._follow(node, self._edges(type_, kind, objects))

    def _weigh(self, node: Node, kind: Kind, objects: list[Any]) -> None:
        node.length += kind.length(objects)
        node.bytes += kind.size(objects)
        if type(objects[0]) is LRU_CACHE:
            node.length += sum(each.cache_info().currsize for each in objects)
        if limit := limit_of(objects[0]):
            node.limit = (node.limit or 0) + limit * len(objects)
        if kind.is_array and self._is_small_view(objects[-1]):
            node.mark("views")
        if kind.is_tensor:
            self._follow(node, [(".grad", self._tensors.weigh(node, objects))])

    def _is_small_view(self, array: Any) -> bool:
        return (
            getattr(array.base, "nbytes", 0) > 2 * array.nbytes and id(array.base) not in self._seen
        )

    def _edges(
        self, type_: type, kind: Kind, objects: list[Any]
    ) -> Iterator[tuple[str, list[Any]]]:
        frames = []
        if type_ in FRAME_OF:
            frames = [*filter(None, (getattr(each, FRAME_OF[type_]) for each in objects))]
        elif kind.mark == "threads":
            frames = [frame for each in objects for frame in self._frames.of_thread(each)]
        yield from attribute_edges([*map(locals_of, frames)]) if frames else ()
        yield from kind.edges(objects)

    def _follow(self, node: Node, edges: Iterable[tuple[str, list[Any]]]) -> None:
        wanted = self._wanted
        for label, objects in edges:
            if not label:
                self._seen.update(map(id, objects))
                node.bytes += sum(map(dict.__sizeof__, objects))
            elif wanted and wanted[len(node.path) : len(node.path) + 1] != (label,):
                continue
            elif len(objects) > 1 or (objects and id(objects[0]) not in self._seen):
                self._queue.append((node.child(label), objects))

    def _kind(self, type_: type) -> Kind:
        if (kind := self._kinds.get(id(type_))) is None:  # a metaclass may not allow hashing
            kind = self._kinds[id(type_)] = Kind(type_)
        return kind


def _by_type(objects: list[Any]) -> list[tuple[type, list[Any]]]:
    kinds = [*map(id, map(type, objects))]
    if len({*kinds}) == 1:
        return [(type(objects[0]), objects)]
    groups: dict[int, list[Any]] = {kind: [] for kind in dict.fromkeys(kinds)}
    deque(map(list.append, map(groups.__getitem__, kinds), objects), maxlen=0)
    return [(type(group[0]), group) for group in groups.values()]

"""The code that a function can reach, as far as no lock pins it."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType

from scalelab.datasets.reuse.syntax import Chain, Module, Piece
from scalelab.datasets.worker.imports import is_pinned
from scalelab.inputs.digests import digest

# With these, code finds other code by a name that it computes.
_DYNAMIC_BUILTINS = {"__import__", "eval", "exec", "globals"}
_DYNAMIC = {
    *("__globals__", "__subclasses__", "exec_module", "getmodule", "getsource", "import_module"),
    *("instantiate", "load_obj", "locate", "resolve_name", "run_module", "run_path"),
}
_DOTTED_NAME = re.compile(r"\w+([.:]\w+)+")
# A package that exports a function under its module's name makes a chain grow without end.
_LONGEST_CHAIN = 12


class Reach:
    """Starts empty. Each `add_` method follows what it is given as far as it leads."""

    def __init__(self) -> None:
        self.digests: set[str] = set()
        self.words: set[str] = set()
        self.strings: set[str] = set()
        self.variables: set[tuple[str, str]] = set()
        """The names at the top of modules that it uses, each after its module's."""
        self.values: set[str] = set()
        """The texts in its parameters and variables."""
        self.is_open_ended = False
        """Whether it may reach more than can be read from the source."""
        self._seen: set[object] = set()

    def add_function(self, function: FunctionType) -> None:
        code = function.__code__
        module = _module(function.__globals__.get("__name__", ""))
        if module and (pieces := module.functions.get(code.co_firstlineno)):
            self.add_effects(module.name)
            self._add_pieces(module, pieces)
        elif not is_pinned(code.co_filename) and not _is_ours(function.__module__ or ""):
            self.is_open_ended = True

    def add_named(self, text: str) -> None:
        """A catalog or a parameter may name a class, as in `models.trees.Forest`."""
        self.values.add(text)
        if _DOTTED_NAME.fullmatch(text) and _location(re.split("[.:]", text)[0]):
            self.add_chain(tuple(re.split("[.:]", text)))

    def add_chain(self, chain: Chain) -> None:
        """Follow a module's full name, and then any attributes."""
        chain = chain[:_LONGEST_CHAIN]
        if not self._is_new(chain):
            return
        self.words.update(chain)
        self.is_open_ended |= chain[:2] == ("sys", "modules") or not _DYNAMIC.isdisjoint(chain)
        self.is_open_ended |= not _exists(chain[0])
        for end in range(1, len(chain) + 1):
            name = ".".join(chain[:end])
            if (location := _location(name)) is None:
                return
            self.add_effects(name)
            if end == len(chain):
                self._add_whole(name, location)
            elif module := _module(name):
                self._add_global(module, chain[end:])
                self._add_global(module, ("__getattr__",))

    def add_effects(self, name: str) -> None:
        """What merely importing a module does."""
        if not self._is_new(name) or (location := _location(name)) is None:
            return
        if module := _module(name):
            self._add_pieces(module, module.effects)
            for chain in module.loads:
                for end in range(1, len(chain) + 1):
                    self.add_effects(".".join(chain[:end]))
        elif location.is_file():  # compiled, or not valid Python
            self.digests.add(digest(location))

    def _add_whole(self, name: str, location: Path) -> None:
        if module := _module(name):
            for member in [*module.definitions, *module.imports]:
                self._add_global(module, (member,))
        for child in location.iterdir() if location.is_dir() else ():
            if child.stem.isidentifier() and not child.stem.startswith("__"):
                self.add_chain((*name.split("."), child.stem))

    def _add_global(self, module: Module, chain: Chain) -> None:
        name = chain[0]
        if not self._is_new((module, chain)):
            return
        if name in module.definitions:
            self.variables.add((module.name, name))
            self._add_pieces(module, module.definitions[name])
        for target in module.imports.get(name, ()):
            self.digests.add(f"{module.name}.{name}={target}")
            self.add_chain(target[:-1] if name == "*" else (*target, *chain[1:]))
        for star in module.imports.get("*", ()):
            self.digests.add(f"{module.name}.*={star}")
            self.add_chain((*star[:-1], *chain))

    def _add_pieces(self, module: Module, pieces: Iterable[Piece]) -> None:
        for piece in filter(self._is_new, pieces):
            self.digests.add(f"{module.name}:{module.rank(piece)}:{piece.digest}")
            self.words |= piece.words
            self.strings |= piece.strings
            self.is_open_ended |= not _DYNAMIC.isdisjoint(piece.words)
            for chain in piece.chains:
                self.is_open_ended |= chain[0] in _DYNAMIC_BUILTINS
                self._add_global(module, chain)

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new


def is_followed(module: str) -> bool:
    return _location(module) is not None


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in ("scalelab", "scalelab_env")


@cache
def _exists(top: str) -> bool:
    return top in sys.stdlib_module_names or top in sys.modules or bool(top and find_spec(top))


@cache
def _location(name: str) -> Path | None:
    """The file or folder of a module that is not pinned, found without importing it."""
    parent, _, last = name.rpartition(".")
    if parent:
        folder = _location(parent)
        if folder is None or not folder.is_dir() or not last.isidentifier():
            return None
        candidates = [folder / last / "__init__.py", folder / f"{last}.py"]
        candidates += [*folder.glob(f"{last}.*so"), folder / last]
        found = next((path for path in candidates if path.exists()), None)
        return found.parent if found and found.name == "__init__.py" else found
    with suppress(ImportError, ValueError):
        if not _is_ours(name) and (spec := find_spec(name)):
            path = next(iter(spec.submodule_search_locations or ()), spec.origin)
            if path and Path(path).is_absolute() and not is_pinned(path):
                return Path(path)
    return None


@cache
def _module(name: str) -> Module | None:
    """Read once, as Python does."""
    if location := _location(name):
        file = location / "__init__.py" if location.is_dir() else location
        with suppress(OSError, SyntaxError, ValueError):
            return Module(name, file) if file.suffix == ".py" else None
    return None

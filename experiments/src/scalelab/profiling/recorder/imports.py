"""Finds modules without running them, and acts on a module once the script has imported it."""

import importlib._bootstrap
import importlib.util
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any


def module_files(name: str) -> list[Path]:
    """The source files that importing `name` runs, packages first, as far as they are found."""
    top, *rest = name.split(".")
    try:
        spec: ModuleSpec | None = importlib.util.find_spec(top)
    except ValueError:
        return []
    files = []
    for part in [*rest, None]:
        if spec is None:
            break
        if spec.origin and spec.origin.endswith(".py"):
            files.append(Path(spec.origin))
        folders = list(spec.submodule_search_locations or [])
        spec = PathFinder.find_spec(part, folders) if part else None
    return files


def forget_shadowed(folder: str | Path, names: Iterable[str]) -> None:
    """The script must get its own module, where one has the name of one that we have imported."""
    for name in names:
        top, spec = name.partition(".")[0], getattr(sys.modules.get(name), "__spec__", None)
        siblings = (Path(folder, f"{top}.py"), Path(folder, top, "__init__.py"))
        if spec and spec.has_location and any(sibling.is_file() for sibling in siblings):
            del sys.modules[name]


class ImportHooks:
    def __init__(self) -> None:
        self._waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
        self.begin: Callable[[str], Callable[[], None] | None] = lambda name: None
        """Called before an import. It may return something to call after it."""
        # Every import of a module that is not yet loaded goes through this one function.
        bootstrap: Any = importlib._bootstrap
        self._load, bootstrap._find_and_load = bootstrap._find_and_load, self._load_and_notify

    def after(self, name: str, action: Callable[[ModuleType], None]) -> None:
        if name in sys.modules:
            action(sys.modules[name])
        else:
            self._waiting.setdefault(name, []).append(action)

    def _load_and_notify(self, name: str, importer: object) -> Any:
        was_loading, end = name in sys.modules, self.begin(name)
        try:
            module = self._load(name, importer)
            for action in [] if was_loading else self._waiting.pop(name, []):
                action(module)
        finally:
            if end:
                end()
        return module

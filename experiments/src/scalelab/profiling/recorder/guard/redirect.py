"""`--data FILE` under the journal: whoever reads the file gets an excerpt of it instead."""

import builtins
import functools
import io
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from types import ModuleType
from typing import Any

from ..imports import ImportHooks
from .files import copy_file, walk

# These open files in native code, out of sight of `open`. Each takes the path first.
_NATIVE_READERS = {
    "pyarrow": ("memory_map", "input_stream"),
    "pyarrow.csv": ("read_csv", "open_csv"),
    "pyarrow.dataset": ("dataset",),
    "pyarrow.json": ("read_json",),
    "pyarrow.parquet": ("read_table", "read_pandas", "read_metadata"),
    "pandas": ("read_parquet",),
    "polars": (
        "read_csv",
        "scan_csv",
        "read_ndjson",
        "scan_ndjson",
        "read_parquet",
        "scan_parquet",
    ),
}


class Redirect:
    """Installed before any library is loaded, since some keep their own reference to `open`."""

    def __init__(self, hooks: ImportHooks) -> None:
        self._excerpts: dict[tuple[int, int], str] = {}
        real_open = builtins.open

        @functools.wraps(real_open)
        def open_excerpt(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            reading = not set(mode) & set("wax+")
            return real_open(self._swap(file) if reading else file, mode, *args, **kwargs)

        # As a staticmethod it stays unbound in a class, like the built-in that it replaces.
        builtins.open = io.open = staticmethod(open_excerpt)
        hooks.after("pathlib", self._patch_old_pathlib)
        for module in _NATIVE_READERS:
            hooks.after(module, self._patch_readers)

    def add(self, original: str, inode: list[int], excerpt: str) -> None:
        """By inode, so that it ends once the script has put a file of its own in that place."""
        if os.path.isdir(excerpt):
            _hide_other_files(original, excerpt)
            return
        self._excerpts[inode[0], inode[1]] = excerpt
        with suppress(OSError):
            os.open(original, os.O_RDONLY)  # left open, or the number could go to another file

    def is_original(self, path: str) -> bool:
        return self._swap(path) is not path and not os.path.islink(path)

    def put_excerpt_at(self, path: str) -> None:
        """The script is about to change the file. It gets the one that it has been reading."""
        partial = f"{path}.{os.urandom(4).hex()}"
        copy_file(self._swap(path), partial)
        shutil.copymode(path, partial)
        os.replace(partial, path)

    def _swap(self, file: Any) -> Any:
        if self._excerpts and isinstance(file, str | bytes | os.PathLike):
            with suppress(OSError, ValueError):
                state = os.stat(file)
                return self._excerpts.get((state.st_dev, state.st_ino), file)
        return file

    def _patch_old_pathlib(self, pathlib: ModuleType) -> None:
        if accessor := getattr(pathlib, "_normal_accessor", None):  # Python 3.10
            accessor.open = io.open

    def _patch_readers(self, module: ModuleType) -> None:
        for name in _NATIVE_READERS[module.__name__]:
            if hasattr(module, name):
                setattr(module, name, self._reading_excerpt(getattr(module, name), position=0))
        if reader := getattr(module, "ParquetFile", None):
            reader.__init__ = self._reading_excerpt(reader.__init__, position=1)

    def _reading_excerpt(self, reader: Callable[..., Any], position: int) -> Callable[..., Any]:
        @functools.wraps(reader)
        def read(*args: Any, **kwargs: Any) -> Any:
            args = tuple(self._swap(arg) if at == position else arg for at, arg in enumerate(args))
            kwargs.update(
                {key: self._swap(kwargs[key]) for key in {"source", "path"} & set(kwargs)}
            )
            return reader(*args, **kwargs)

        return read


def _hide_other_files(folder: str, excerpt: str) -> None:
    """Listing the folder leaves out the samples that its excerpt does not have."""
    listdir, scandir = os.listdir, os.scandir
    hidden = {p for p in walk(folder) if not os.path.lexists(excerpt + p.removeprefix(folder))}

    def is_shown(parent: Any, name: Any) -> bool:
        is_path = not isinstance(parent, int)
        return (
            not is_path
            or f"{real_folder(os.fsdecode(parent or '.'), os.getcwd())}/{os.fsdecode(name)}"
            not in hidden
        )

    @functools.cache
    def real_folder(parent: str, cwd: str) -> str:
        return os.path.realpath(parent)

    class Entries(AbstractContextManager["Entries"]):
        def __init__(self, path: Any = ".") -> None:
            with scandir(path) as entries:
                self._left = iter([entry for entry in entries if is_shown(path, entry.name)])

        def __iter__(self) -> "Entries":
            return self

        def __next__(self) -> Any:
            return next(self._left)

        def __exit__(self, *_: object) -> None:
            pass

        close = __exit__

    vars(os).update(
        listdir=lambda path=".": [n for n in listdir(path) if is_shown(path, n)], scandir=Entries
    )

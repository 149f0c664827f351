"""`--data FILE`: whoever reads the file gets an excerpt of it instead."""

import builtins
import functools
import io
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .imports import ImportHooks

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

    def __init__(self, data_file: str, hooks: ImportHooks) -> None:
        self.excerpt: str | None = None
        self._original = Path(data_file).resolve()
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

    def _swap(self, file: Any) -> Any:
        is_path = isinstance(file, str | bytes | os.PathLike)
        if self.excerpt and is_path and Path(os.fsdecode(file)).resolve() == self._original:
            return self.excerpt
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

"""Notes in the journal every file that the script is about to write, replace or delete."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .imports import ImportHooks
from .journal import Journal

_WRITING = os.O_WRONLY | os.O_RDWR
_EVENTS = {
    *("open", "os.truncate", "os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.symlink"),
    *("os.link", "shutil.rmtree", "sqlite3.connect"),
}
_POLARS_FORMATS = ("csv", "ipc", "ndjson", "parquet")
# These open files in native code, which raises no audit event. Each takes the path second, or by
# the keyword given.
_NATIVE_WRITERS = {
    "torch": {
        "serialization._open_zipfile_writer_file.__init__": "name",
        "jit.RecursiveScriptModule.save": "f",
        "jit.ScriptModule.save": "f",
    },
    "safetensors.torch": {"serialize_file": "filename"},
    "safetensors.numpy": {"serialize_file": "filename"},
    "pyarrow.parquet": {"ParquetWriter.__init__": "where"},
    "polars": {
        **{f"DataFrame.write_{kind}": "file" for kind in (*_POLARS_FORMATS, "avro", "json")},
        **{f"LazyFrame.sink_{kind}": "path" for kind in _POLARS_FORMATS},
    },
}
_NOT_FILES = ("/proc/", "/sys/")


class Guard:
    def __init__(self, journal: Journal, own_folder: Path, keep_originals: bool) -> None:
        self._journal = journal
        self._ignored = (*_NOT_FILES, f"{own_folder}/", f"{journal.folder}/")
        self._keep_originals = keep_originals
        self._noted: set[Path] = set()
        self._state = threading.local()

    def install(self, hooks: ImportHooks) -> None:
        on_event = self._on_event

        # Python calls this for many more events, so it is a plain function that returns early.
        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS:
                on_event(event, args)

        sys.addaudithook(audit)
        for module in _NATIVE_WRITERS:
            hooks.after(module, self._watch_native_writers)

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "os.mkdir" and os.path.lexists(args[0]):
            return
        if event == "open":
            if args[2] & _WRITING:
                self._note(args[0], follow_links=True)
        elif event == "os.truncate":
            self._note(args[0], follow_links=True)
        elif event == "sqlite3.connect":
            # An existing database may be in use elsewhere, so it is never rolled back.
            if not Path(os.fsdecode(args[0])).exists():
                self._note(args[0], follow_links=True)
        elif event == "shutil.rmtree":
            self._note(args[0], whole_tree=True)
        elif args[-1] not in (None, -1):
            return  # relative to an open folder, as inside `rmtree`, which is noted whole
        elif event == "os.rename":
            self._note(args[0], whole_tree=True)
            self._note(args[1])
        else:
            self._note(args[1] if event in ("os.symlink", "os.link") else args[0])

    def _note(self, file: Any, *, follow_links: bool = False, whole_tree: bool = False) -> None:
        if isinstance(file, int) or getattr(self._state, "busy", False):
            return
        given = Path(os.fsdecode(file)).absolute()
        path = given.resolve() if follow_links else given.parent.resolve() / given.name
        if self._is_ignored(given) or self._is_ignored(path):
            return
        if follow_links and path.is_dir():
            return  # an unnamed temporary file is opened by its folder
        self._state.busy = True
        try:
            inside = path.rglob("*") if whole_tree and not path.is_symlink() else []
            for changed in [path, *inside]:
                is_special = changed.exists() and not (changed.is_file() or changed.is_dir())
                if changed not in self._noted and not is_special:
                    self._journal.add(changed, self._keep_originals)
                    self._noted.add(changed)
        finally:
            self._state.busy = False

    def _is_ignored(self, path: Path) -> bool:
        return f"{path}/".startswith(self._ignored) or "__pycache__" in path.parts

    def _watch_native_writers(self, module: ModuleType) -> None:
        for name, keyword in _NATIVE_WRITERS[module.__name__].items():
            *owners, attribute = name.split(".")
            with suppress(AttributeError):  # not in this version of the library
                owner = functools.reduce(getattr, owners, module)
                setattr(owner, attribute, self._noting_first(getattr(owner, attribute), keyword))

    def _noting_first(self, write: Callable[..., Any], keyword: str) -> Callable[..., Any]:
        @functools.wraps(write)
        def note_and_write(*args: Any, **kwargs: Any) -> Any:
            file = args[1] if len(args) > 1 else kwargs.get(keyword)
            if isinstance(file, str | os.PathLike) and "://" not in str(file):
                self._note(file, follow_links=True)
            return write(*args, **kwargs)

        return note_and_write

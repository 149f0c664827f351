"""`%watch`: watches the cells that follow, and shows the answer below itself."""

import linecache
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from scalelab.errors import ScalelabError
from scalelab.profiling.recorder.live.agent import Agent
from scalelab.profiling.recorder.live.messages import Settings
from scalelab.profiling.recorder.ownership import UserFiles
from scalelab.profiling.watch.channel import WatcherProcess, open_channel
from scalelab.reports.paths import short_path
from scalelab.reports.profile_wording import as_text
from scalelab.runs.store import PAGE_FILE, read_run
from scalelab.workspace import default_results_dir

_REFRESH_SECONDS, _PATIENCE = 1.0, 30


def add_magic(shell: Any) -> None:
    shell.register_magic_function(_Magic(shell).watch, "line")


class _Magic:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._watch: _CellWatch | None = None

    def watch(self, line: str) -> None:
        """Name the line that leaks or slows down in the next cells. `%watch off` ends it."""
        if line.strip() not in ("", "off"):
            print("Write `%watch`, or `%watch off`.", file=sys.stderr)
            return
        if self._watch:
            self._watch.end()
        self._watch = None if line.strip() else _CellWatch(self._shell)


class _CellWatch:
    """The agent's clock runs only while a cell does, so a leak is not taken to have stopped."""

    def __init__(self, shell: Any) -> None:
        display = import_module("IPython.display").display
        (folder, listener), self._results = open_channel(), default_results_dir()
        self._earlier = {*self._results.glob("*-watch-*")}
        self._watcher = WatcherProcess(
            listener,
            stderr=subprocess.PIPE,
            title="notebook",
            command=["%watch"],
            pid=os.getpid(),
            results_dir=str(self._results),
            folder=str(folder),
            origin=time.monotonic(),
        )
        self._shell, self._agent, self._is_over = (
            shell,
            Agent(Settings(str(folder))),
            threading.Event(),
        )
        self._agent.user_files = self._own = UserFiles(None, ["."])
        self._own["None"] = True  # the notebook's module has no file
        self._agent.idle_since = time.monotonic()
        self._cache, shell.compile.cache = shell.compile.cache, self._cache_cell
        for name, number in shell.compile._filename_map.items():
            self._add_cell(name, number)
        assert self._watcher.process.stderr
        os.set_blocking(self._watcher.process.stderr.fileno(), False)
        shell.events.register("pre_execute", self._before_cell)
        shell.events.register("post_execute", self._after_cell)
        self._agent.start()
        self._shown = "scalelab watches the cells that follow."
        self._display = display({"text/plain": self._shown}, raw=True, display_id=True)
        if hasattr(shell, "kernel"):
            threading.Thread(target=self._keep_current, daemon=True).start()

    def end(self) -> None:
        self._is_over.set()
        self._shell.compile.cache = self._cache
        self._shell.events.unregister("pre_execute", self._before_cell)
        self._shell.events.unregister("post_execute", self._after_cell)
        self._agent.is_wanted = False
        self._watcher.end(False, None, _PATIENCE)
        self._after_cell()
        if hasattr(self._shell, "kernel"):
            self._refresh()

    def _cache_cell(self, code: str, number: int = 0, **options: Any) -> str:
        name: str = self._cache(code, number, **options)
        self._add_cell(name, number)
        return name

    def _add_cell(self, name: str, number: int) -> None:
        self._own[name] = True
        self._agent.new_cells[name] = number, "".join(linecache.getlines(name))

    def _before_cell(self) -> None:
        if (since := self._agent.idle_since) is not None:
            self._agent.idle_seconds += time.monotonic() - since
            self._agent.idle_since = None

    def _after_cell(self) -> None:
        self._agent.idle_since = self._agent.idle_since or time.monotonic()
        assert self._watcher.process.stderr
        if said := self._watcher.process.stderr.read():
            print(said.decode(errors="replace"), end="", file=sys.stderr)

    def _keep_current(self) -> None:
        while not self._is_over.wait(_REFRESH_SECONDS):
            self._refresh()

    def _refresh(self) -> None:
        for folder in {*self._results.glob("[!.]*-watch-*")} - self._earlier:
            with suppress(ScalelabError):
                if (record := read_run(folder).record)["job"]["pid"] != os.getpid():
                    self._earlier.add(folder)
                    continue
                text = f"{as_text(record)}\nReport: {short_path(Path(folder, PAGE_FILE))}"
                if text != self._shown:
                    self._shown = text
                    self._display.update({"text/plain": text}, raw=True)

"""`--guard overlay`: plans each measurement's private view, and reads what was written in it."""

import json
import os
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scalelab.profiling.measure.launcher import recorder_command
from scalelab.profiling.measure.places import foreign_entries, writable_places
from scalelab.profiling.measure.written import Changes, WrittenFiles, place_if_free
from scalelab.profiling.recorder.guard.files import is_folder, remove_own_folder, walk
from scalelab.profiling.recorder.guard.mounts import is_within, mount_holding, mount_table
from scalelab.profiling.recorder.guard.view import MANIFEST_FILE, Manifest, fingerprint
from scalelab.profiling.recorder.protocol import Task, ViewPlan

# Files of other owners are copied for each measurement.
_MOST_FOREIGN_BYTES = 64 << 20
_VIEW_ERRORS = ("Read-only file system", "Value too large for", "cross-device", "resource busy")


class NoOverlayError(Exception):
    """Says why this system, or this working folder, allows no private view."""


class OverlayGuard:
    name = "overlay"
    redirects_data = False

    def __init__(
        self, cwd: str, named: list[str], spared: str | None, written: WrittenFiles
    ) -> None:
        """`named` are paths that the script is known to use. New files under `spared` stay."""
        if sys.platform != "linux":
            raise NoOverlayError("only Linux has private views")
        self._cwd, self._spared, self._written = cwd, spared, written
        self._places = writable_places([cwd, *named])
        self._foreign = foreign_entries(self._places, cwd, named)
        files = [path for path in self._foreign if not is_folder(path)]
        if sum(map(os.path.getsize, files)) > _MOST_FOREIGN_BYTES:
            raise NoOverlayError(
                f"a private view cannot change files of other owners or groups, such as {files[0]}"
            )
        self._folder = _folder_for_layers(cwd)
        self._kept: tuple[str, Changes] | None = None

    def protect(self, task: Task, excerpts: dict[str, str]) -> None:
        layers = tempfile.mkdtemp(dir=self._folder)
        shared = [os.path.dirname(task.folder)]
        task.view = ViewPlan(layers, self._places, shared, self._foreign, excerpts)
        self._started_ns = time.time_ns()

    def collect(self, task: Task, keeps_new_files: bool) -> None:
        assert task.view
        changes = _read_layers(task.view.layers, self._started_ns)
        for path in [path for path in changes.new if self._is_cache(path)]:
            place_if_free(changes.new.pop(path), path)
        self._written.note(changes.existing, "restored")
        discarded: str | None = task.view.layers
        if keeps_new_files:
            discarded, self._kept = self._kept and self._kept[0], (task.view.layers, changes)
        if discarded:
            remove_own_folder(discarded)

    def advice(self, log: str) -> str:
        if not any(error in log for error in _VIEW_ERRORS):
            return ""
        return "The private view of your files may have caused this error. Try --guard journal."

    def close(self, delivers: bool, may_stay: bool) -> None:
        if self._kept and delivers:
            self._written.deliver(self._kept[1], self._cwd, may_stay)
        remove_own_folder(self._folder)

    def _is_cache(self, path: str) -> bool:
        package, is_bytecode, _ = path.partition("/__pycache__/")
        if is_bytecode:
            return os.path.isdir(package)
        return self._spared is not None and is_within(path, self._spared)


def _folder_for_layers(cwd: str) -> str:
    """The first folder whose file system can hold an upper layer: on a disk, if possible."""
    table, reasons = mount_table(), []
    homes = [tempfile.gettempdir(), "/var/tmp", str(Path.home()), "/dev/shm"]
    for home in sorted(homes, key=lambda home: mount_holding(home, table).kind == "tmpfs"):
        with suppress(OSError):
            folder = os.path.realpath(tempfile.mkdtemp(prefix=".scalelab-layers-", dir=home))
            trial = tempfile.mkdtemp(dir=folder)
            covered = cwd if os.access(cwd, os.W_OK) else os.path.join(trial, "lower")
            command = recorder_command(
                [sys.executable, "-ISB"], "guard.entry:try_view", trial, covered
            )
            done = subprocess.run(command, capture_output=True, text=True)
            remove_own_folder(folder if done.returncode else trial)
            if not done.returncode:
                return folder
            reasons.append(done.stderr.strip().rpartition("\n")[2].rpartition("] ")[2])
            if "unshare" in reasons[-1]:
                break
    raise NoOverlayError(f"this system allows no private view ({next(iter(reasons), 'no space')})")


def _read_layers(layers: str, started_ns: int) -> Changes:
    changes, file = Changes(), Path(layers, MANIFEST_FILE)
    if not file.exists():
        return changes
    manifest = Manifest(**json.loads(file.read_bytes()))
    unseen = set(manifest.seeded)
    for place, upper in manifest.uppers.items():
        for path, entry in _upper_entries(upper, place.rstrip("/")):
            unseen.discard(path)
            if path in manifest.seeded and manifest.seeded[path] == fingerprint(entry.path):
                continue
            is_file = entry.is_file(follow_symlinks=False) or entry.is_symlink()
            if not os.path.lexists(path):
                if is_file:
                    changes.new[path] = entry.path
            elif is_file and os.lstat(path).st_ctime_ns >= started_ns:
                changes.new[path] = entry.path  # someone else took the name meanwhile
            elif is_file or not (entry.is_dir() and is_folder(path)) or _is_opaque(entry.path):
                changes.existing |= {real for real in walk(path) if not is_folder(real)}
    changes.existing = {path for path in changes.existing | unseen if "/__pycache__/" not in path}
    return changes


def _upper_entries(upper: str, place: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each real path with the entry that stands for it."""
    if not os.access(upper, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(upper, stat.S_IRWXU)
    for entry in list(os.scandir(upper)):
        yield f"{place}/{entry.name}", entry
        if entry.is_dir(follow_symlinks=False):
            yield from _upper_entries(entry.path, f"{place}/{entry.name}")


def _is_opaque(folder: str) -> bool:
    """Whether it replaced the real folder, and so hides all that is in there."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False

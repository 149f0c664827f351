"""`--guard journal`: the script changes the real files, and each change is undone afterwards.

With `--overwrite` the same journal only lists them.
"""

import os
import stat
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scalelab.errors import ScalelabError
from scalelab.profiling.measure.journals import new_journals_folder, retire
from scalelab.profiling.measure.places import folder_entries
from scalelab.profiling.measure.written import Changes, WrittenFiles
from scalelab.profiling.recorder.guard.files import is_folder, remove_own_folder
from scalelab.profiling.recorder.guard.journal import ABSENT, FOLDER, Journal
from scalelab.profiling.recorder.guard.mounts import is_within
from scalelab.profiling.recorder.guard.undo import ASIDE_FOLDER, undo
from scalelab.profiling.recorder.protocol import JournalPlan, Task

_NOT_COVERED = (
    "It does not cover other programs, existing databases or native libraries that it does not "
    "know. What they change in the working folder is listed, but not put back."
)
_MOST_SURVEYED = 200_000


class JournalGuard:
    redirects_data = True

    def __init__(
        self, cwd: str, spared: str | None, written: WrittenFiles, why: str | None
    ) -> None:
        """Without a reason `why` it is needed, nothing is protected."""
        self.name = "journal" if why else "none"
        self._cwd, self._spared, self._written = cwd, spared, written
        self._undoes = bool(why)
        if why:
            written.notes.append(f"The journal guarded your files, because {why}. {_NOT_COVERED}")
            self._folder, self.lock = new_journals_folder()
        else:
            self._folder = Path(tempfile.mkdtemp(prefix="scalelab-"))
            self.lock = os.open(self._folder, os.O_RDONLY)
        self._before = self._survey()
        self._kept, self._count, self._has_failed = Changes(), 0, False

    def protect(self, task: Task, excerpts: dict[str, str]) -> None:
        self._count += 1
        (folder := self._folder / str(self._count)).mkdir()
        inodes = {path: [os.stat(path).st_dev, os.stat(path).st_ino] for path in excerpts}
        task.journal = JournalPlan(str(folder), self._undoes, self._spared, excerpts, inodes)

    def collect(self, task: Task, keeps_new_files: bool) -> None:
        assert task.journal
        journal = Journal(task.journal.folder)
        if not self._undoes:
            self._list_changes(journal)
            return
        self._has_failed = True
        undone = undo(journal, self._spared)  # the server has done it, unless it was killed
        self._written.note(undone.restored, "restored")
        if undone.failed:
            listed = "".join(f"\n  {path}: {why}" for path, why in undone.failed.items())
            raise ScalelabError(
                f"These files could not be put back as they were:{listed}\n"
                f"The originals are in {journal.folder}. `scalelab recover` tries again."
            )
        self._has_failed = False
        for original in [*Path(journal.folder).glob("held-*"), *Path(journal.folder).glob("orig*")]:
            original.unlink()
        if keeps_new_files:
            self._kept = Changes(set(undone.restored), undone.made)

    def advice(self, log: str) -> str:
        return ""

    def close(self, delivers: bool, may_stay: bool) -> None:
        after, known = self._survey(), self._written.fates
        others = {path for path, _ in self._before.items() ^ after.items()} - {
            *known,
            *self._kept.new,
        }
        self._written.note(others, "changed")
        if delivers:
            self._written.deliver(self._kept, self._cwd, may_stay)
        if not self._undoes:
            remove_own_folder(str(self._folder))
        elif not self._has_failed:
            inside = self._written.run_folder / ASIDE_FOLDER
            kept = retire(self._folder, inside if delivers and self._written.is_kept else None)
            if kept:
                where = f"{ASIDE_FOLDER}/ in the run's folder" if kept == inside else kept
                self._written.notes.append(f"Copies of all that it took away or reverted: {where}")
        os.close(self.lock)

    def _list_changes(self, journal: Journal) -> None:
        for path, entry in journal.entries().items():
            if entry.kind == ABSENT and os.path.lexists(path) and not is_folder(path):
                self._kept.new[path] = path
            elif entry.kind not in (ABSENT, FOLDER) and path not in self._kept.new:
                self._written.note([path], "overwritten")

    def _survey(self) -> dict[str, tuple[int, int]]:
        """The size and time of each file in the working folder."""
        files, own = {}, (str(self._written.run_folder), str(self._folder.parent))
        if not self._undoes:
            own = own[0], str(self._folder)
        for path in islice(folder_entries(self._cwd), _MOST_SURVEYED):
            with suppress(OSError):
                if not (stat.S_ISDIR((state := os.lstat(path)).st_mode) or is_within(path, *own)):
                    files[path] = state.st_size, state.st_mtime_ns
        return files

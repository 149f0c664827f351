"""What a project looks at in this worker, apart from its catalog's entries."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scalelab.datasets.project import CONF_FOLDER, Project
from scalelab.inputs.notes import Looks, Note, NoteFile
from scalelab.inputs.reaper import reaper_command
from scalelab.inputs.seen import Seen
from scalelab.inputs.watching import NOTES, Watch, variables_for_children


class WorkerWatch:
    """Between nodes it notes only what is done for the project's own code, such as its hooks."""

    def __init__(self, project: Project) -> None:
        self.variables = dict(os.environ)
        """As the command gave them, whatever the project sets later."""
        self._project, frozen = project, project.frozen
        self._file = NoteFile(Path(frozen.folder, f"notes-{os.urandom(8).hex()}"))
        self._watch = Watch(str(self._file.path), frozen, [])
        self.remembered: list[Note] = []
        self._started_ns = 0
        if frozen.folder:  # Otherwise nothing is reused: it only predicts, or is being profiled.
            self._file.path.touch()
            reaper = reaper_command(os.getpid(), f"{NOTES}={self._file.path}")
            self._reaper = subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True)
            self.turn_to(project)
            self._watch.install()

    def turn_to(self, project: Project) -> None:
        """Each trial has a data folder of its own."""
        self._project, self._roots = project, [str(project.data_dir), str(project.root)]
        if project.frozen.folder:
            self.new_notes()
            self._started_ns = self._file.now()
            self._watch.begin(self._roots, counts_libraries=False)
            os.environ |= variables_for_children(str(self._file.path), project.frozen, self._roots)

    def new_notes(self) -> list[Note]:
        notes = self._file.new_notes()
        # A pool's process may outlast its node, and notes each thing only once.
        self.remember(
            note for note in notes if note.process != os.getpid() and _lives(note.process)
        )
        return notes

    def between_nodes(self) -> list[Note]:
        """The settings that were loaded reach a node as its parameters and entries."""
        project = self._project
        loaded = tuple(f"{f}/" for f in (project.root / CONF_FOLDER, project.conf_source) if f)
        return [note for note in self.new_notes() if not f"{note.subject}/".startswith(loaded)]

    def remember(self, notes: Iterable[Note]) -> None:
        """They count for every later node too."""
        looks = (note for note in notes if note.kind not in ("wrote", "made", "doubt"))
        self.remembered = [*dict.fromkeys([*self.remembered, *looks])]

    @contextmanager
    def in_node(self) -> Iterator[None]:
        self._started_ns = self._file.now()
        self._watch.begin(self._roots, counts_libraries=True)
        try:
            yield
        finally:
            self._watch.begin(self._roots, counts_libraries=False)

    def seen(self, notes: Iterable[Note], known: Iterable[Path], *, trusts: bool = False) -> Seen:
        """`known` are the files and folders that a key, or a node's outputs, cover already."""
        project, known = self._project, {*known}
        above = {folder for path in (*known, project.root / "*") for folder in path.parents}

        def is_covered(kind: str, path: Path) -> bool:
            if path.name.startswith(".saving-"):
                return True
            if path.suffix == ".py" or (
                kind in ("path", "size", "made", "named") and path in above
            ):
                return True
            is_listed = kind not in ("file", "named") and path.is_relative_to(project.package_dir)
            return is_listed or path in known or not known.isdisjoint(path.parents)

        looks = Looks(project.world(self.variables), self._started_ns, is_covered)
        looks.add(notes)
        return looks.settle(trusts=trusts)


_watches: list[WorkerWatch] = []


def worker_watch(project: Project) -> WorkerWatch:
    """A process can have only one."""
    _watches.extend([] if _watches else [WorkerWatch(project)])
    return _watches[0]


def _lives(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return process > 0

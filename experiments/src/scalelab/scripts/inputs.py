"""What a script ran, read and wrote, outside its output folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from scalelab.inputs.digests import digest_or_blank
from scalelab.inputs.frozen import Frozen
from scalelab.inputs.notes import Looks, Note, NoteFile
from scalelab.inputs.seen import Seen, World, shown
from scalelab.inputs.versions import listing_of, status_of, version_of
from scalelab.inputs.watching import IS_COPY, NOTES, variables_for_children
from scalelab.reports.paths import some
from scalelab.runs.machine import THREAD_VARIABLES
from scalelab.runs.provenance import visible_files
from scalelab.scripts.experiment import ScriptExperiment
from scalelab.scripts.outcome import ScriptOutcome
from scalelab.workspace import find_workspace

# JSON is as often a script's data, or what a native library has just written for it.
SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg", ".gin")
_FILE_NAME = re.compile(r"""(?:["']|[:=] +)([^\s"'#{}]{1,300}\.\w{1,10})(?=["'\s])""")


def freeze_experiment(experiment: ScriptExperiment, frozen: Frozen) -> None:
    home = Path(experiment.folder)
    script = [Path(os.path.normpath(home / experiment.script))] if experiment.script else []
    for file in (*script, *visible_files(home)):
        if file.suffix in (".py", *SETTINGS) and "site-packages" not in file.parts:
            frozen.add(file)


def world_of(experiment: ScriptExperiment, frozen: Frozen, threads: int | None) -> World:
    limits = dict.fromkeys(THREAD_VARIABLES if threads else (), str(threads))
    return World({"experiment": Path(experiment.folder)}, frozen, os.environ | limits)


class ScriptInputs:
    """Make it just before the script starts, and give the script its `variables`."""

    def __init__(
        self, experiment: ScriptExperiment, arguments: list[str], run_folder: Path, world: World
    ) -> None:
        self._home, self._world = Path(experiment.folder), world
        frozen = world.frozen
        self._is_declared, self._run_folder = bool(experiment.data), run_folder
        self._file = NoteFile(Path(frozen.folder, f"notes-{os.urandom(8).hex()}"))
        self._file.path.touch()
        self._started_ns = self._file.now()
        self._looks = Looks(self._world, self._started_ns, self._is_covered)
        roots = [str(root) for root in (self._home, find_workspace(self._home)) if root]
        self.variables = variables_for_children(str(self._file.path), frozen, roots)
        self.mark = f"{NOTES}={self._file.path}"
        declared = [str(path) for name in experiment.data for path in _all_at(self._home / name)]
        self._name(word.rpartition("=")[2] for word in arguments)
        self._looks.add(map(self._look_at, declared))

    def catch_up(self) -> None:
        self._looks.add(notes := self._file.new_notes())
        for file in (note.subject for note in notes if note.value == IS_COPY):
            with suppress(OSError):
                text = Path(self._world.frozen.source(file)).read_text("utf-8", "replace")
                self._name(_FILE_NAME.findall(text))

    def settle(self, outcome: ScriptOutcome) -> Seen:
        """It fills in the outcome."""
        self.catch_up()
        seen, path = self._looks.settle(trusts=self._is_declared), self._world.path
        self._file.path.unlink(missing_ok=True)
        read = {str(path(subject)): sha256 for subject, sha256 in seen.files.items()}
        code = [file for file in read if file.endswith((".py", ".so"))]
        outcome.code = sorted(code, key=lambda file: (not file.startswith(str(self._home)), file))
        outcome.data = {f: read[f] for f in sorted(read) if f not in code}
        beside = (str(file) for file in visible_files(self._home))
        fresh = [f for f in beside if (s := status_of(f)) and s.st_mtime_ns > self._started_ns]
        written = {str(path(subject)) for subject, sha256 in seen.written.items() if sha256}
        written |= {f for f in fresh if f not in read and self._world.frozen.source(f) == f}
        frozen = self._world.frozen
        if edited := [
            f for f in read if frozen.is_copied(f) and digest_or_blank(Path(f)) != read[f]
        ]:
            names = sorted(shown(self._world.spelling(file)) for file in edited)
            outcome.notes.append(f"Edited since, and used as at the start: {some(names)}.")
        if seen.doubt:
            outcome.notes.append(f"The record may not name all that made it: {seen.doubt}.")
        if names := sorted(
            shown(self._world.spelling(f)) for f in written if not self._is_covered("", Path(f))
        ):
            outcome.notes.append(
                "Changed outside $SCALELAB_OUTPUT, so not kept with this run and open to the next: "
                f"{some(names)}."
            )
        return seen

    def _name(self, words: Iterable[str]) -> None:
        """Native libraries read unseen, so a file that an argument or the code names counts too."""
        files = (os.path.normpath(self._home / word) for word in words)
        known = (file for file in files if version_of(file)[:1].isdigit() and file[-3:] != ".py")
        self._looks.add(Note(0, "named", file) for file in known)

    def _is_covered(self, kind: str, path: Path) -> bool:
        return path.is_relative_to(self._run_folder)

    def _look_at(self, path: str) -> Note:
        if version_of(path).startswith("folder"):
            return Note(0, "folder", path, listing_of(path))
        return Note(0, "file", path, version_of(self._world.frozen.source(path)))


def _all_at(path: Path) -> list[Path]:
    files = [*visible_files(path := Path(os.path.normpath(path)))]
    return [*dict.fromkeys([path, *(file.parent for file in files), *files])]

"""What becomes of the files that the script wrote, and the list of them for the record."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from scalelab.profiling.recorder.journal import Journal
from scalelab.profiling.recorder.protocol import Program

WRITTEN_FOLDER = "written"

Fate = Literal["restored", "overwritten", "new", "moved"]


@dataclass
class Aftermath:
    """Leaves the new files of the largest size alone, as one run of the script would."""

    run_folder: Path
    may_leave_files: bool = True
    fates: dict[Path, Fate] = field(default_factory=dict)
    _journals: list[tuple[Journal, bool]] = field(default_factory=list)

    def note(self, journal: Journal, is_last: bool) -> None:
        self._journals.append((journal, is_last))

    def settle(self, program: Program) -> None:
        made: dict[Path, Path] = {}
        for journal, is_last in self._journals:
            made |= journal.new_files() if is_last or not program.protect_files else {}
            existing = [path for path in journal.existing_files() if path not in made]
            fate: Fate = "restored" if program.protect_files else "overwritten"
            self.fates.update(dict.fromkeys(existing, fate))
        self._journals.clear()
        for path, content in made.items():
            self.fates[path] = self._place(path, content, program)

    def _place(self, path: Path, content: Path, program: Program) -> Fate:
        if content == path:
            return "new"
        is_free = not (os.path.lexists(path) or any(folder.is_file() for folder in path.parents))
        stays = is_free and self.may_leave_files and not program.size_is_hidden
        base = program.cwd if path.is_relative_to(program.cwd) else path.anchor
        destination = path if stays else self.run_folder / WRITTEN_FOLDER / path.relative_to(base)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(content, destination)
        return "new" if stays else "moved"

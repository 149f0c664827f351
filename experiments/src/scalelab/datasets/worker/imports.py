"""Code that a project uses from outside its package and that no lock pins."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from scalelab.datasets.project import Project
from scalelab.runs.offered import offered_files

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class ImportedCode:
    """Follows the modules loaded after it was made, such as helpers and editable installs."""

    def __init__(self) -> None:
        self._before = frozenset(sys.modules)
        self._seen = set(sys.modules)
        self._digests: dict[Path, str] = {}

    def modules(self) -> frozenset[str]:
        return frozenset(name for name in sys.modules.keys() - self._before if _own_file(name))

    def digests(self, project: Project) -> dict[Path, str]:
        """Each file as it was when first found here, since a process never loads it again."""
        for file in (*self._new_modules(), *offered_files(sys.modules)):
            if file not in self._digests and project.package_dir not in file.parents:
                self._digests |= {file: sha256} if (sha256 := project.digest(file)) else {}
        return dict(self._digests)

    def _new_modules(self) -> Iterator[Path]:
        for name in set(sys.modules) - self._seen:
            self._seen.add(name)
            if file := _own_file(name):
                yield file


def _own_file(name: str) -> Path | None:
    # Not getattr: a lazy module would answer by importing more.
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    is_own = isinstance(file, str) and not name.startswith("scalelab.") and not is_pinned(file)
    return Path(os.path.normpath(str(file))) if is_own else None


def is_pinned(file: str) -> bool:
    return bool(_INSTALLED.intersection(file.split("/"))) or file.startswith(_STANDARD_LIBRARY)

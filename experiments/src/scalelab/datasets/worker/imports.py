"""Code that a project imports from outside its package and that no lock pins."""

import sys
import sysconfig
from pathlib import Path

from scalelab.runs.provenance import digest

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class ImportedCode:
    """Follows the modules loaded after it was made: helpers, editable installs, scalelab's own."""

    def __init__(self) -> None:
        self._seen = set(sys.modules)
        self._digests: dict[Path, str] = {}

    def digests(self, package_dir: Path) -> dict[Path, str]:
        for name in set(sys.modules) - self._seen:
            self._seen.add(name)
            # Not getattr: a lazy module would answer by importing more.
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and (name.startswith("scalelab.") or not _is_pinned(file)):
                path = Path(file)
                if path.is_file() and not path.is_relative_to(package_dir):
                    self._digests[path] = digest(path)
        return dict(self._digests)


def _is_pinned(file: str) -> bool:
    return bool(_INSTALLED.intersection(file.split("/"))) or file.startswith(_STANDARD_LIBRARY)

"""The chart library lies in each run's folder, so that a run opens anywhere, and is stored once."""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

LIBRARY_FILE = "plotly.min.js"


def share_library(source: Path, folder: Path) -> None:
    """As a hard link to an equal file in a run beside this one, or else as a copy."""
    partial = folder / f".{token_hex(4)}.partial"
    try:
        if not _link_to_equal(source, folder, partial):
            shutil.copyfile(source, partial)
            partial.chmod(partial.stat().st_mode & 0o444)  # An edit would reach every run.
        partial.replace(folder / LIBRARY_FILE)
    finally:
        partial.unlink(missing_ok=True)


def _link_to_equal(source: Path, folder: Path, link: Path) -> bool:
    # Newest first, since older runs may have an older version.
    runs = sorted(folder.parent.iterdir(), key=lambda run: run.name, reverse=True)
    others = (run / LIBRARY_FILE for run in runs if run != folder)
    if equal := next((other for other in others if _is_equal(other, source)), None):
        with suppress(OSError):  # Not every file system has hard links.
            link.hardlink_to(equal)
    return link.exists()


def _is_equal(other: Path, source: Path) -> bool:
    with suppress(OSError):
        return not other.is_symlink() and filecmp.cmp(other, source, shallow=False)
    return False

"""Where the user can write, and so where a private view needs an overlay."""

import os
import stat
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from .linux import may_mount
from .mounts import SHARED_FOLDERS, SHARED_MEMORY, is_within, mount_table, outermost

_SYSTEM_FOLDERS = ("/boot", "/etc", "/nix", "/snap", "/usr", "/var/lib", *SHARED_FOLDERS)
# Both searches go breadth first, and stop here so that a huge disk cannot hold up the start.
_MOST_FOLDERS, _MOST_ENTRIES = 3_000, 50_000


def writable_places(named: Iterable[str]) -> list[str]:
    """`named` are paths that the script is known to use."""
    known = [os.path.realpath(path) for path in (*named, str(Path.home()), tempfile.gettempdir())]
    places = [place for path in known if (place := _outermost_writable(Path(path)))]
    if not os.access("/", os.W_OK):
        places += filter(_is_writable, islice(_search(), _MOST_FOLDERS))
    in_memory = [SHARED_MEMORY] if SHARED_MEMORY in known else []
    return sorted({*outermost(places), *in_memory})


def foreign_entries(places: list[str], cwd: str, named: Iterable[str]) -> list[str]:
    """What the user can change but does not own, in the working folder and at the named paths."""
    if may_mount():
        return []
    known = [Path(path).resolve() for path in (cwd, *named) if os.path.exists(path)]
    ways = {str(step) for path in known for step in (path, *path.parents)}
    candidates = {*ways, *islice(folder_entries(cwd), _MOST_ENTRIES)}
    owner = os.geteuid(), os.getegid()
    return sorted(
        path
        for path in candidates
        if is_within(path, *places)
        and os.access(path, os.W_OK | os.R_OK)
        and stat.S_IFMT((state := os.lstat(path)).st_mode) in (stat.S_IFREG, stat.S_IFDIR)
        and ((state.st_uid, state.st_gid) != owner or path in ways)
        and (stat.S_ISDIR(state.st_mode) or (state.st_uid, state.st_gid) != owner)
    )


def folder_entries(top: str) -> Iterator[str]:
    """Breadth first, without version control, bytecode and virtual environments."""
    folders = deque([top])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name in (".git", "__pycache__") or Path(entry, "pyvenv.cfg").exists():
                        continue
                    folders.append(entry.path)
                yield entry.path


def _is_writable(folder: str) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def _outermost_writable(path: Path) -> str | None:
    steps = [str(step) for step in (path, *path.parents) if _is_writable(str(step))]
    return steps[-1] if steps and not is_within(str(path), *SHARED_FOLDERS) else None


def _search() -> Iterator[str]:
    folders = deque(point for point in mount_table() if not is_within(point, *SHARED_FOLDERS))
    while folders:
        yield (folder := folders.popleft())
        if not (_is_writable(folder) or is_within(folder, *_SYSTEM_FOLDERS)):
            with suppress(OSError), os.scandir(folder) as entries:
                inside = (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
                folders += sorted(path for path in inside if not is_within(path, *SHARED_FOLDERS))

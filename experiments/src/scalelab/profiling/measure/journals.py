"""Where journals are kept, and how one that a killed run left behind is found and undone."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scalelab.profiling.recorder.guard.files import move, remove_own_folder, walk
from scalelab.profiling.recorder.guard.journal import FILE, Journal
from scalelab.profiling.recorder.guard.undo import ASIDE_FOLDER, RESULT_FILE, Undone, undo
from scalelab.workspace import state_folders

JOURNALS_FOLDER = "journals"
_FILES_SHOWN = 10


def new_journals_folder() -> tuple[Path, int]:
    """A folder for one run's journals, and a descriptor that holds its lock."""
    *preferred, last_resort = (home / JOURNALS_FOLDER for home in state_folders())
    for home in preferred:
        with suppress(OSError):
            return _new_folder(home)
    return _new_folder(last_resort)


def _new_folder(home: Path) -> tuple[Path, int]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=".", dir=home)).resolve()
    lock = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot lock a folder
        fcntl.flock(lock, fcntl.LOCK_EX)
    # Only now may another command look at it.
    return folder.rename(folder.with_name(f"run-{folder.name[1:]}")), lock


def retire(folder: Path, destination: Path | None = None) -> Path | None:
    """Remove journals that have been undone. Returns where their set-aside files are, if any."""
    kept = folder.parents[1] / ASIDE_FOLDER / folder.name
    for aside in sorted(folder.glob(f"*/{ASIDE_FOLDER}")):
        if any(os.path.islink(path) or os.path.isfile(path) for path in walk(str(aside))):
            kept.mkdir(mode=0o700, parents=True, exist_ok=True)
            move(str(aside), str(kept / aside.parent.name))
    remove_own_folder(str(folder))
    if not kept.exists():
        return None
    with suppress(OSError):  # from another disk, it would take a copy of every file
        kept = kept.rename(destination) if destination else kept
    return kept


def abandoned_notices() -> Iterator[str]:
    for folder in _abandoned():
        pending = [journal for journal in _journals(folder) if _is_pending(journal)]
        if not pending:
            if kept := retire(folder):
                yield f"A profile was killed. Your files are back, and what it wrote is in {kept}."
            continue
        originals = [
            f"\n  {entry.path}  (original: {journal.original(entry)})"
            for journal in pending
            for entry in journal.entries().values()
            if entry.kind == FILE
        ]
        more = f"\n  and {len(originals) - _FILES_SHOWN:,} more" * (len(originals) > _FILES_SHOWN)
        yield (
            "A profile ended before it could undo what its script wrote."
            + " These files may be changed:" * bool(originals)
            + "".join(originals[:_FILES_SHOWN])
            + f"{more}\n`scalelab recover` (make recover) puts the originals back, and keeps a "
            f"copy of what it replaces. To leave everything as it is now, delete {folder}."
        )


def recover_abandoned() -> Iterator[tuple[Undone, Path | None]]:
    """For each journal, what was undone and where the files that it replaced are."""
    for folder in _abandoned():
        results = [undo(journal) for journal in _journals(folder) if _is_pending(journal)]
        for undone in results:
            yield undone, folder if undone.failed else retire(folder)


def _journals(folder: Path) -> list[Journal]:
    return [Journal(str(log.parent)) for log in sorted(folder.glob("*/log"))]


def _is_pending(journal: Journal) -> bool:
    return not Path(journal.folder, RESULT_FILE).exists() or bool(_failures(journal))


def _failures(journal: Journal) -> dict[str, str]:
    return Undone(**json.loads(Path(journal.folder, RESULT_FILE).read_bytes())).failed


def _abandoned() -> Iterator[Path]:
    for home in state_folders():
        for folder in sorted((home / JOURNALS_FOLDER).glob("run-*")):
            with _locked(folder) as is_free:
                if is_free:
                    yield folder


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    try:
        lock = os.open(folder, os.O_RDONLY)
    except OSError:
        yield False
        return
    try:
        is_free = False
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = os.fstat(lock).st_uid == os.geteuid()
        yield is_free
    finally:
        os.close(lock)

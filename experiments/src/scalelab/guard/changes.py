"""Reads, from what a guarded run left in its folder, which files it changed and which it made."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from .files import copy_file, is_folder, walk
from .journal import Journal
from .macos import clone_folder
from .overlay import MANIFEST_FILE, Manifest, fingerprint
from .places import folder_entries
from .plan import Plan, Report

_MOST_SURVEYED = 200_000

Survey = dict[str, tuple[int, int]]


@dataclass
class Changes:
    existing: set[str] = field(default_factory=set)
    """Files that were there before, and that the run wrote, replaced or deleted."""
    new: dict[str, str] = field(default_factory=dict)
    """Each file that it made, and where that is now."""


def survey(folder: str) -> Survey:
    """The size and time of each file, by its path below the folder."""
    files = {}
    for path in islice(folder_entries(folder), _MOST_SURVEYED):
        with suppress(OSError):
            if not stat.S_ISDIR((state := os.lstat(path)).st_mode):
                files[path.removeprefix(folder)] = state.st_size, state.st_mtime_ns
    return files


def compare_surveys(before: Survey, folder: str, cwd: str) -> Changes:
    """`before` is of `cwd`, and the run has worked in `folder`."""
    after = survey(folder)
    return Changes(
        existing={cwd + path for path in before if after.get(path) != before[path]},
        new={cwd + path: folder + path for path in after.keys() - before},
    )


def read_clone(plan: Plan, cwd: str) -> Changes:
    changes = compare_surveys(survey(cwd), clone_folder(plan), cwd)
    changes.existing -= {path for real in plan.stand_ins for path in walk(real)}
    return changes


def read_journal(plan: Plan, report: Report, started_ns: int, copies_moved: bool) -> Changes:
    """A real file that was renamed is new only with `copies_moved`, since that takes a copy."""
    changes, before, after = Changes(), Journal(plan), Journal(plan)
    after.origins = report.origins or after.origins
    changed = {path for path in after.origins if after.locate(path) != before.locate(path)}
    for top in (path for path in changed if os.path.dirname(path) not in changed):
        for path in _files_in(after, top):
            content = after.locate(path)
            if os.path.lexists(path) and os.lstat(path).st_ctime_ns < started_ns:
                continue
            if after.owns(content):
                changes.new[path] = content
            elif copies_moved and content != before.locate(path):
                changes.new[path] = os.path.join(plan.folder, f"moved-{len(changes.new)}")
                copy_file(content, changes.new[path])
        real = (path for path in walk(top) if os.path.lexists(path) and not is_folder(path))
        changes.existing |= {path for path in real if after.locate(path) != before.locate(path)}
    changes.existing -= changes.new.keys()
    return changes


def _files_in(journal: Journal, top: str) -> Iterator[str]:
    with suppress(OSError):
        mode = os.lstat(location := journal.locate(top)).st_mode
        if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            yield top
        elif stat.S_ISDIR(mode):
            if journal.owns(location):
                os.chmod(location, stat.S_IRWXU)
            for path in journal.entries(top):
                yield from _files_in(journal, path)


def read_overlay(plan: Plan, started_ns: int) -> Changes:
    changes, file = Changes(), Path(plan.folder, MANIFEST_FILE)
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
    changes.existing |= unseen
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

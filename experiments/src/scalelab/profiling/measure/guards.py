"""Chooses what keeps the user's files safe from the script."""

import os

from scalelab.errors import BadInputError
from scalelab.profiling.measure.journal_guard import JournalGuard
from scalelab.profiling.measure.overlay_guard import NoOverlayError, OverlayGuard
from scalelab.profiling.measure.written import WrittenFiles, spared_cache
from scalelab.profiling.request import Request

Guard = OverlayGuard | JournalGuard


def choose_guard(request: Request, written: WrittenFiles) -> Guard:
    cwd = os.path.realpath(request.cwd)
    spared = None if request.size_is_hidden else spared_cache(cwd)
    if request.overwrite:
        return JournalGuard(cwd, spared, written, why=None)
    if request.guard == "journal":
        return JournalGuard(cwd, spared, written, why="you asked for it")
    words = [word.rpartition("=")[2] for word in request.command]
    named = [
        str(request.path(word))
        for word in [*words, request.data or ".", *request.more_data]
        if len(word) < 256
    ]
    try:
        return OverlayGuard(cwd, named, spared, written)
    except NoOverlayError as reason:
        if request.guard == "overlay":
            raise BadInputError(f"--guard overlay: {reason}. Use --guard journal.") from None
        return JournalGuard(cwd, spared, written, why=str(reason))

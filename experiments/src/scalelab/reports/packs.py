"""Packing and unpacking a run, in the terminal, and the first page of a pack."""

import shlex
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from scalelab.reports.pages import render_page
from scalelab.reports.paths import printable, short_path, some
from scalelab.runs.envelope import envelope_of
from scalelab.runs.packs.manifest import input_name
from scalelab.runs.packs.pack import Contents
from scalelab.runs.packs.unpack import Unpacked
from scalelab.runs.store import PAGE_FILE, Run


def pack_index(run: Run) -> str:
    """It names only the id, since an earlier release's record may still hold a secret."""
    has_page = (run.folder / PAGE_FILE).exists()
    return render_page("pack.html", id=run.record["id"], page=PAGE_FILE) if has_page else ""


def show_pack(console: Console, file: Path, contents: Contents) -> None:
    _show(
        console,
        f"Packed: {short_path(file)} ({decimal(file.stat().st_size)})",
        contents.data and f"  With the data: {some(contents.data)}",
        *(f"  Left out ({why}): {some(names)}" for why, names in contents.left_out.items()),
        f"To open it: make unpack INPUT={shlex.quote(file.name)}",
    )


def show_unpacked(console: Console, unpacked: Unpacked) -> None:
    run, shared = unpacked.run, envelope_of(unpacked.run.record)
    needed = [
        name
        for name in shared.digests.data
        if not (run.folder / input_name(name, shared.workspace, shared.root)).exists()
    ]
    _show(
        console,
        f"{'Already here' if unpacked.was_here else 'Unpacked'}: {short_path(run.folder)}",
        unpacked.lost_name and f"  It has no name here: {unpacked.lost_name}",
        needed and f"  It came without its data. To reproduce it you need: {some(needed)}",
        (run.folder / PAGE_FILE).exists() and f"Report: {short_path(run.folder / PAGE_FILE)}",
        f"To run it and compare: make reproduce RUN={shlex.quote(run.name or run.folder.name)}",
    )


def _show(console: Console, *lines: object) -> None:
    for line in filter(None, lines):
        console.print(printable(str(line)), soft_wrap=True)

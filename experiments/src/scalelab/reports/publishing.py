"""Putting a page, with its scripts and the chart library, into a run's folder."""

import base64
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from scalelab.atomic import write_atomically
from scalelab.reports.pages import render_page
from scalelab.runs.sharing import LIBRARY_FILE, share_library
from scalelab.runs.store import PAGE_FILE, Record

_LIVE_FILE = "report.live.js"
_HERE = Path(__file__).parent


class Belonging(NamedTuple):
    """The trial or dataset that a page below a run's own is about."""

    page: str
    """Its path in the run's folder."""
    label: str
    settings: str

    @property
    def top(self) -> str:
        return "../" * self.page.count("/")


def write_run_page(
    folder: Path,
    template: str,
    record: Record,
    scripts: Sequence[str] = (),
    has_charts: bool = False,
    part: Belonging | None = None,
    **values: Any,
) -> None:
    """The template extends `run.html`. The page of a watched job may be written again and again."""
    is_live = bool(record.get("watching"))
    has_charts = has_charts or is_live
    if has_charts and not (folder / LIBRARY_FILE).exists() and (library := _library()):
        with suppress(OSError):  # On a disk that is nearly full, the record matters more.
            share_library(library, folder)
    page = render_scripted(
        template,
        [*["charts"] * has_charts, *scripts, "run", *["live"] * is_live],
        record=record,
        part=part,
        top=part.top if part else "",
        library_file=LIBRARY_FILE if has_charts and (folder / LIBRARY_FILE).exists() else None,
        live_file=_LIVE_FILE,
        **values,
    )
    # A page that is open learns of the watch's end in the same way.
    if is_live or (folder / _LIVE_FILE).exists():
        write_atomically(folder / _LIVE_FILE, f"refresh({json.dumps(page)});\n")
    write_atomically(folder / (part.page if part else PAGE_FILE), page)


def render_scripted(template: str, scripts: Sequence[str], **values: Any) -> str:
    """The template extends `scripted.html`, which lets no other inline script run."""
    script = "\n".join(map(_script, ["elements", *scripts]))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render_page(template, script=script, script_hash=script_hash, **values)


@cache
def _script(name: str) -> str:
    return (_HERE / "templates" / "scripts" / f"{name}.js").read_text("utf-8")


def _library() -> Path | None:
    """A wheel of scalelab brings its own copy. A checkout takes that of the plotly package."""
    package = find_spec("plotly")
    homes = (package and package.submodule_search_locations) or ()
    files = [_HERE / LIBRARY_FILE, *(Path(home, "package_data", LIBRARY_FILE) for home in homes)]
    return next(filter(Path.is_file, files), None)

"""Putting a page, and the chart library that it needs, into a run's folder."""

from pathlib import Path
from secrets import token_hex


def write_whole(file: Path, text: str) -> None:
    """A browser may read it at any time, so it is never there in part."""
    partial = file.with_name(f".{token_hex(4)}.partial")
    try:
        partial.write_text(text, "utf-8", "backslashreplace")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)

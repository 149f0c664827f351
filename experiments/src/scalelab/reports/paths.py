"""Paths as they are shown to the user."""

from pathlib import Path


def short_path(path: str | Path) -> str:
    """From the working folder, if it lies there."""
    full, here = Path(path), Path.cwd()
    return str(full.relative_to(here) if full.is_relative_to(here) else path)

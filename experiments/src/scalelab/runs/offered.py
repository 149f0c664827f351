"""The parts of scalelab that a project's nodes can use, and so that its outputs depend on."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from scalelab.inputs.digests import combined, digest

_SCALELAB = Path(__file__).parents[1]
# Imports cannot show which of our own files nodes use: a worker has loaded some for itself, and
# templates are no modules. So a module that only nodes load stands for the files behind it.
_OFFERED_TO_NODES = {
    "scalelab.tables.options": ("tables/*.py", "datasets/settings.py"),
    "scalelab.reports.pages": (
        "reports/pages.py",
        "reports/charts.py",
        "reports/templates/base.html",
        "reports/templates/theme.css",
    ),
}
_OWN_FILE = re.compile(r"(?:experiments/src|requirements/src|-packages)/scalelab(?:_env)?/")


def offered_files(modules: Collection[str] = _OFFERED_TO_NODES) -> list[Path]:
    patterns = (
        each for name, some in _OFFERED_TO_NODES.items() if name in modules for each in some
    )
    return [file for pattern in patterns for file in sorted(_SCALELAB.glob(pattern))]


@cache
def offered_code() -> str:
    return combined([*map(digest, offered_files())])


def is_scalelabs(name: str) -> bool:
    """Whether the file is one of scalelab's own, and so none of the user's code."""
    return bool(_OWN_FILE.search(name))

"""Notes the files that the script reads, so that its training data can be told."""

import os
import sys
from typing import Any

_MOST_FILES = 500
_NO_DATA = ("/site-packages/", "/dist-packages/", "/.cache/", "/.config/", "/__pycache__/")
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", f"{os.path.dirname(os.__file__)}/")  # noqa: PTH120


def note_reads(files: dict[str, None], own_folder: str) -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and len(files) < _MOST_FILES and not isinstance(args[0], int):
            path = os.path.abspath(os.fsdecode(args[0]))  # noqa: PTH100
            is_data = not (path.startswith((*_SYSTEM, own_folder)) or path.endswith(".py"))
            if (
                is_data
                and args[2] & os.O_ACCMODE == os.O_RDONLY
                and not any(n in path for n in _NO_DATA)
            ):
                files[path] = None

    sys.addaudithook(audit)

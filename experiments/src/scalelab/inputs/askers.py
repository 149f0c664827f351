"""Tells from the stack for whom a file or a variable is being looked at."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
OURS = os.path.dirname(os.path.dirname(__file__)) + "/"
_WORKER = ("scalelab.datasets.worker", "scalelab.datasets.reuse")
_LISTING_PACKAGES = ("importlib.metadata", "importlib_metadata", "scalelab_env")
_ASKING_THE_MACHINE = ("platform", "uuid", "ctypes.util")


def who_asks() -> str:
    """Who is at work: the `user`, a library `for the user`, a `hook`, an `import`, or a `library`
    by itself. What a library does as it is imported is the same for every job."""
    frame: Any = sys._getframe(1)
    found, is_direct = "library", True
    while frame and not (module := str(frame.f_globals.get("__name__"))).startswith(_WORKER):
        file = frame.f_code.co_filename
        if found != "library":
            if module.startswith("pluggy."):
                return "hook"
        elif file.startswith("<frozen importlib") or module.startswith(_LISTING_PACKAGES):
            return "import"
        elif module.startswith("omegaconf."):  # It fills in the user's templates.
            found = "for the user"
        elif module.startswith("joblib.externals."):  # It hands the variables to watched workers.
            return "import"
        elif "-packages/" in file or module in _ASKING_THE_MACHINE:
            is_direct = False
        elif not file.startswith((STANDARD_LIBRARY, OURS, "<frozen")):
            found = "user" if is_direct else "for the user"
        frame = frame.f_back
    return found

"""Every Python of a watched job runs this as it starts, since its folder is on PYTHONPATH."""

import os
import sys
from contextlib import suppress

_HERE = os.path.dirname(__file__)  # noqa: PTH120
sys.path[:] = [each for each in sys.path if each != _HERE]

if sys.version_info >= (3, 10) and "SCALELAB_WATCH" in os.environ:
    _ARRIVAL = os.path.normpath(_HERE + "/../arrival.py")
    with suppress(Exception), open(_ARRIVAL, "rb") as file:  # noqa: PTH123
        names = {"__file__": _ARRIVAL, "__name__": "arrival"}
        exec(file.read(), names)
        names["arrive"](os.environ["SCALELAB_WATCH"], True)  # type: ignore[operator]

# The environment may have a module of this name too. If not, Python ignores the error.
del sys.modules["sitecustomize"]
__import__("sitecustomize")

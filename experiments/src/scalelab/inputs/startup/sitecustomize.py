"""Starts the watch in a script, and in each interpreter that the work starts.

Python imports this by itself, from PYTHONPATH. So a script starts just as it would by hand.
"""

import os
import sys
from importlib import import_module

_PACKAGE = "_scalelab_inputs"


def _start_watch() -> None:
    """Its environment need not have scalelab, or may have another."""
    package = sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    package.__path__ = [os.path.dirname(os.path.dirname(__file__))]
    watching = import_module(f"{_PACKAGE}.watching")
    if notes := os.getenv(watching.NOTES):
        frozen = watching.Frozen(os.environ[watching.FROZEN])
        watching.Watch(notes, frozen, os.environ[watching.ROOTS].split("\n")).install()


def _import_the_one_this_hides() -> None:
    sys.path.remove(os.path.dirname(__file__))
    this = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _import_the_one_this_hides()
    _start_watch()

"""Loads the recorder by path, so that nothing is installed or added to the script's `sys.path`."""

import importlib
import importlib.util
import os
import sys

# The script may import a scalelab of its own.
PACKAGE = "_scalelab"
RECORDER = f"{PACKAGE}.profiling.recorder"


def _load_package() -> None:
    top = os.path.normpath(f"{__file__}/../../../__init__.py")
    spec = importlib.util.spec_from_file_location(PACKAGE, top)
    assert spec is not None
    sys.modules.setdefault(PACKAGE, importlib.util.module_from_spec(spec))


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("scalelab profiles on Python 3.10 or later, and this is " + sys.version.split()[0])
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    _load_package()
    module, _, function = sys.argv[1].partition(":")
    getattr(importlib.import_module(f"{RECORDER}.{module}"), function)(*sys.argv[2:])
elif __name__ == "__watched__":
    _load_package()
elif __name__ == "__worker__":
    _load_package()
    importlib.import_module(f"{RECORDER}.measurement").join_as_worker(*globals()["orders"])

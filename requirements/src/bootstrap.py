"""What the Makefile runs before any environment exists.

Every Python must be able to parse this file, so that an old one gets a sentence, not a traceback.
"""

import os
import sys

if not (3, 11) <= sys.version_info[:2] <= (3, 13):
    for name in ("python3.13", "python3.12", "python3.11"):
        # It is started first, since pyenv's shim is on the path even where it refuses to run.
        if os.system(name + " -c 'import venv' >/dev/null 2>&1") == 0:
            os.execvp(name, [name, "-ES"] + sys.argv)  # noqa: RUF005
    sys.stderr.write(
        "scalelab needs Python 3.11 to 3.13, and this is Python "
        + sys.version.split()[0]
        + ": name another, as in `make env PYTHON=python3.12`.\n"
    )
    sys.exit(2)

from scalelab_env.cli import main

sys.exit(main())

"""What the Makefile runs before any environment exists.

Every Python must be able to parse this file, so that an old one gets a sentence, not a traceback.
"""

import sys

if not (3, 11) <= sys.version_info[:2] <= (3, 13):
    sys.stderr.write(
        "scalelab needs Python 3.11 to 3.13, and this is Python "
        + sys.version.split()[0]
        + ": name another, as in `make env PYTHON=python3.12`.\n"
    )
    sys.exit(2)

from scalelab_env.cli import main

sys.exit(main())

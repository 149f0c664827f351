"""What `make env` costs with nothing to do, beside pip-sync finding the same."""

import sys
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile

from timing import run_timed

from scalelab_env import lock_files

REPO = Path(__file__).parents[2]


def main() -> bool:
    ours = median(run_timed(["make", "env"], cwd=REPO).wall for _ in range(5))
    with NamedTemporaryFile("w", suffix=".txt") as itself:
        # Or the dry run would offer to remove scalelab, and exit 1.
        print(f"scalelab=={version('scalelab')}", file=itself, flush=True)
        pip_sync = [sys.executable, "-m", "piptools", "sync", "--dry-run", *lock_files(REPO)]
        peer = median(run_timed([*pip_sync, itself.name]).wall for _ in range(5))
    print(f"make env with nothing to do: {ours:.2f} s (goal: under 1 s)")
    print(f"pip-sync on the same locks:  {peer:.2f} s, {peer / ours:.1f} times as long")
    return ours < 1

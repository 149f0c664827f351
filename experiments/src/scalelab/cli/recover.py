"""`scalelab recover`"""

from scalelab.cli.console import out
from scalelab.errors import ScalelabError
from scalelab.profiling.measure.journals import recover_abandoned
from scalelab.reports.paths import printable


def recover() -> None:
    """Put back the files that a killed profile left changed."""
    results = list(recover_abandoned())
    lines = [] if results else ["No profile has left a file changed."]
    for undone, kept in results:
        lines += [f"Put back: {path}" for path in undone.restored]
        lines += [f"Not put back: {path}: {why}" for path, why in undone.failed.items()]
        lines += [f"What was there until now is in {kept}"] if kept else []
    out.print(printable("\n".join(lines)), soft_wrap=True)
    if any(undone.failed for undone, _ in results):
        raise ScalelabError("Some files could not be put back.")

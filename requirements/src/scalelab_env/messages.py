"""What users are told: errors and progress, never with an index's credentials."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches

from scalelab_env.redaction import redact


class EnvError(Exception):
    """A lock or an environment could not be made. The message says what to change."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class EnvInputError(EnvError):
    """A name, a line of an `.in` file, the Python or the platform cannot be used."""

    exit_status = 2


def say(message: str) -> None:
    # Standard output is kept for results: `--json` may be on.
    print(redact(message), file=sys.stderr, flush=True)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    matches = get_close_matches(name, sorted(known))
    return f" Did you mean {' or '.join(matches)}?" if matches else ""

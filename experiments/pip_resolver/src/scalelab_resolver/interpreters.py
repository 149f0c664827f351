"""The interpreter that a part needs, or the reason that it cannot run."""

from pathlib import Path

from scalelab_env.interpreters import Python, locate, probe
from scalelab_resolver.processes import NotRunError


def find_python(version: str, named: Path | None = None) -> Python:
    """The interpreter that the user named, or else one on the PATH or among pyenv's versions."""
    python = probe(named) if named else locate(version)
    if python and python.version == version:
        return python
    if named:
        raise NotRunError(f"{named} is not a working Python {version}.")
    raise NotRunError(
        f"There is no working Python {version} on the PATH or among pyenv's versions. "
        "Name one with INTERPRETER= (--python)."
    )

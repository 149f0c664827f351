"""Where scalelab itself is installed from. It is in no lock, and never taken by name."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from scalelab_env.environment import digest
from scalelab_env.inputs import read_text
from scalelab_env.messages import EnvInputError
from scalelab_env.redaction import without_credentials

SOURCE_FILE = ".scalelab-source"
_NAME_ONE = (
    "name a wheel, a checkout or a git URL, as in `make env SCALELAB_SOURCE=git+https://...`."
)


@dataclass(frozen=True)
class Source:
    location: str
    # Changes when scalelab must be installed again.
    fingerprint: str
    editable: bool = False


def find_source(workspace: Path, named: str | None = None) -> Source:
    """The source that the user names, or else this checkout, or else the one remembered."""
    if (workspace / "experiments" / "src" / "scalelab").is_dir():
        if named:
            raise EnvInputError("This is scalelab's own checkout, so it takes no SCALELAB_SOURCE.")
        project = tomllib.loads(read_text(workspace / "pyproject.toml"))["project"]
        return Source(str(workspace), digest(repr(project)), editable=True)
    remembered = workspace / SOURCE_FILE
    location = named or (read_text(remembered).strip() if remembered.is_file() else "")
    if not location:
        raise EnvInputError(f"This workspace does not know where scalelab comes from: {_NAME_ONE}")
    location = _absolute(location)
    return Source(location, digest(without_credentials(location)))


def require_source(text: str) -> str:
    """The URL or absolute path that a user means by `text`, refused if there is no such file."""
    location = _absolute(text)
    if "://" not in location and not Path(location).exists():
        raise EnvInputError(f"scalelab's source {location} is not there: {_NAME_ONE}")
    return location


def remember_source(workspace: Path, location: str) -> None:
    (workspace / SOURCE_FILE).write_text(without_credentials(location) + "\n", encoding="utf-8")


def _absolute(location: str) -> str:
    return location if "://" in location else str(Path(location).expanduser().absolute())

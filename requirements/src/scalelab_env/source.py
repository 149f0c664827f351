"""Where scalelab itself is installed from. It is in no lock, and never taken by name."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from scalelab_env.environment import digest
from scalelab_env.inputs import read_text
from scalelab_env.messages import EnvInputError, redact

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

    def check_exists(self) -> None:
        if "://" not in self.location and not Path(self.location).exists():
            raise EnvInputError(f"scalelab's source {self.location} is not there: {_NAME_ONE}")


def find_source(workspace: Path, named: str | None = None) -> Source:
    """The source that the user names, or else this checkout, or else the one remembered."""
    if named:
        location = absolute_location(named)
    elif (workspace / "experiments" / "src" / "scalelab").is_dir():
        project = tomllib.loads(read_text(workspace / "pyproject.toml"))["project"]
        return Source(str(workspace), digest(repr(project)), editable=True)
    elif (workspace / SOURCE_FILE).is_file():
        location = read_text(workspace / SOURCE_FILE).strip()
    else:
        location = ""
    if not location:
        raise EnvInputError(f"This workspace does not know where scalelab comes from: {_NAME_ONE}")
    if "://" not in location:
        location = str(workspace / location)
    return Source(location, digest(redact(location)))


def absolute_location(named: str) -> str:
    return named if "://" in named else str(Path(named).expanduser().absolute())


def remember_source(workspace: Path, location: str) -> None:
    (workspace / SOURCE_FILE).write_text(redact(location) + "\n", encoding="utf-8")

"""Copying the workspace's files into a new folder."""

from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.scaffold.manifest import copy_workspace_files
from scalelab_env.source import remember_source


def template_root() -> Path:
    """The copy that a wheel carries or, in an editable install, the checkout itself."""
    packaged = Path(__file__).with_name("template")
    return packaged if packaged.is_dir() else Path(__file__).parents[4]


def write_workspace(folder: Path, source: str | None) -> None:
    """`source` is where `make env` is to install scalelab from, if that is known."""
    try:
        # A repository that was only just created or cloned empty counts as empty.
        if folder.exists() and any(entry.name != ".git" for entry in folder.iterdir()):
            raise BadInputError(f"{folder} is not empty: name a new or an empty folder.")
        copy_workspace_files(template_root(), folder)
        if source:
            remember_source(folder, source)
    except OSError as error:
        raise BadInputError(f"Cannot write a workspace in {folder}: {error.strerror}.") from None

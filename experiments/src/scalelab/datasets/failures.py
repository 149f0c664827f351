"""A failure's cause in a line or two, in place of Kedro's pages of traceback."""

import errno
import textwrap
import traceback
from pathlib import Path

from kedro.io import DatasetError

from scalelab.datasets.project import Project
from scalelab.errors import ScalelabError

_LONGEST = 400


def root_cause(error: BaseException) -> BaseException:
    """The error inside those that Kedro wraps round a failed load, save or import."""
    while isinstance(error, DatasetError | Warning | ImportError):
        inner = error.__cause__ or (error.__context__ if isinstance(error, Warning) else None)
        if inner is None:
            break
        error = inner
    return error


def explain(error: BaseException, project: Project) -> str:
    cause = root_cause(error)
    if isinstance(cause, ScalelabError):
        return str(cause)
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full ({cause.strerror}). Make room and run again."
    message = textwrap.shorten(str(cause), _LONGEST, placeholder=" ...")
    text = f"{type(cause).__name__}: {message}".removesuffix(": ")
    for frame in reversed(traceback.extract_tb(cause.__traceback__)):
        if Path(frame.filename).is_relative_to(project.package_dir):
            file = Path(frame.filename).relative_to(project.root)
            return f"{text} ({file}:{frame.lineno}, in {frame.name})"
    return text

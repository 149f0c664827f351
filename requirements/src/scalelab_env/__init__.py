"""Locks and environments. Standard library only: this runs before any environment exists."""

from scalelab_env.environment import environment_folder, environment_names, lock_files
from scalelab_env.messages import EnvError
from scalelab_env.redaction import redact, without_credentials

__all__ = [
    "EnvError",
    "environment_folder",
    "environment_names",
    "lock_files",
    "redact",
    "without_credentials",
]

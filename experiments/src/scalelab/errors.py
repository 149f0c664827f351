"""Failures that users are meant to read, each with the exit status that it stands for."""


class ScalelabError(Exception):
    exit_status = 1


class BadInputError(ScalelabError):
    """An argument, a setting or a file cannot be used. The message says what to change."""

    exit_status = 2


class ScriptFailedError(ScalelabError):
    """The user's own script failed, was killed or ran out of time."""

    exit_status = 3

"""Deciding what an environment needs, and doing it so that a half-done one is never trusted."""

from dataclasses import replace
from pathlib import Path

from scalelab_env.differences import (
    installed_against_locks,
    installed_versions,
    locks_against_inputs,
)
from scalelab_env.environment import Environment, Stamp, find_environment
from scalelab_env.installing import check_dependencies, install_locks, install_scalelab
from scalelab_env.interpreters import RUNNING
from scalelab_env.locking import compile_locks, save_lock
from scalelab_env.messages import say
from scalelab_env.source import Source, require_source
from scalelab_env.toolbox import Toolbox, ToolError, open_toolbox


def ensure_environment(workspace: Path, name: str) -> Path:
    """The Python of the environment that `requirements/<name>.in` describes, built if need be."""
    environment = find_environment(workspace, name)
    build(environment)
    return environment.python


def build(environment: Environment, source: Source | None = None, *, repair: bool = False) -> bool:
    """Build it if it is missing or its locks changed; with `repair`, also if it drifted.

    Returns whether anything was done.
    """
    if not all(path.is_file() for path in environment.own_locks):
        _lock_first(environment)
    if stale := locks_against_inputs(environment):
        say(f"The locks are behind their inputs ({stale[0]}): run `make lock`.")

    if _is_ready(environment, source, repair):
        return False
    with open_toolbox(environment.workspace) as tools:
        # Another make may have done the work while this one waited.
        if not _is_ready(environment, source, repair):
            _update(tools, environment, source, repair)
    return True


def _lock_first(environment: Environment) -> None:
    with open_toolbox(environment.workspace) as tools:
        for path, lock in compile_locks(tools, environment).items():
            save_lock(path, lock)


def _is_ready(environment: Environment, source: Source | None, repair: bool) -> bool:
    stamp = _finished_build(environment)
    if stamp is None or stamp.pins != environment.wanted_stamp().pins:
        return False
    if source and not _has_scalelab(environment, stamp, source):
        return False
    return not (repair and installed_against_locks(environment))


def _finished_build(environment: Environment) -> Stamp | None:
    same_python = (environment.python_version() or "").startswith(f"{RUNNING.version}.")
    return environment.read_stamp() if same_python else None


def _has_scalelab(environment: Environment, stamp: Stamp | None, source: Source) -> bool:
    same_source = stamp is not None and stamp.scalelab == source.fingerprint
    return same_source and "scalelab" in installed_versions(environment)


def _update(tools: Toolbox, environment: Environment, source: Source | None, repair: bool) -> None:
    before = _finished_build(environment)
    new_source = source if source and not _has_scalelab(environment, before, source) else None
    if new_source:
        require_source(new_source.location)
    environment.remove_stamp()
    if before is None:
        say(f"Building {environment} on Python {RUNNING.version}")
        tools.create(environment, RUNNING, "--without-pip")
    wanted = environment.wanted_stamp(source.fingerprint if source else "")
    same_pins = before is not None and before.pins == wanted.pins
    try:
        if repair or not same_pins:
            install_locks(tools, environment, is_new=before is None)
        if new_source:
            install_scalelab(tools, environment, new_source)
        check_dependencies(tools, environment)
    except ToolError as error:
        # A pip that gives up leaves whole packages behind, so the environment is worth keeping.
        if before and not error.killed:
            # Part of the way to new locks, it answers to neither the old nor the new.
            environment.write_stamp(before if same_pins else replace(before, pins=""))
        raise
    environment.write_stamp(wanted)

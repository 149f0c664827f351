"""Building an environment from its locks, and bringing one back to them."""

import json
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from scalelab_env.differences import (
    installed_against_locks,
    installed_versions,
    locks_against_inputs,
)
from scalelab_env.environment import Environment, Stamp, find_environment
from scalelab_env.inputs import read_inputs
from scalelab_env.locking import compile_locks, save_lock
from scalelab_env.messages import EnvError, EnvInputError, say
from scalelab_env.source import Source, named_source
from scalelab_env.toolbox import (
    INSTALL_LOCKED,
    THIS_PYTHON,
    Interpreter,
    Toolbox,
    ToolError,
    open_toolbox,
    probe,
)
from scalelab_env.torch_build import CPU_INDEX


def ensure_environment(workspace: Path, name: str, python: Path | None = None) -> Path:
    """The Python of the environment that `requirements/<name>.in` describes, built if need be."""
    environment = find_environment(workspace, name)
    interpreter = probe(python) if python else THIS_PYTHON
    if interpreter is None:
        raise EnvInputError(f"{python} is not a Python that runs.")
    if interpreter.release != THIS_PYTHON.release:
        folder = environment.folder.with_name(f"{name}-py{interpreter.release}")
        environment = replace(environment, folder=folder)
    build(environment, interpreter=interpreter)
    return environment.python


def build(
    environment: Environment,
    source: Source | None = None,
    *,
    interpreter: Interpreter = THIS_PYTHON,
    repair: bool = False,
) -> bool:
    """Build it if it is missing or its locks changed; with `repair`, also if it drifted.

    Returns whether anything was done.
    """
    if not all(path.is_file() for path in environment.own_locks):
        _lock_first(environment)
    if stale := locks_against_inputs(environment):
        say(f"The locks are behind their inputs ({stale[0]}): run `make lock`.")

    def is_ready() -> bool:
        wanted = environment.wanted_stamp(source.fingerprint if source else "")
        drifted = repair and (installed_against_locks(environment) or _lacks(environment, source))
        return _finished_build(environment, interpreter) == wanted and not drifted

    if is_ready():
        return False
    with open_toolbox(environment.workspace) as tools:
        # Another make may have done the work while this one waited.
        if not is_ready():
            _update(tools, environment, source, interpreter, repair)
    return True


def _lock_first(environment: Environment) -> None:
    with open_toolbox(environment.workspace) as tools:
        for path, lock in compile_locks(tools, environment).items():
            save_lock(path, lock)


def _finished_build(environment: Environment, interpreter: Interpreter) -> Stamp | None:
    same_python = (environment.python_version() or "").startswith(f"{interpreter.release}.")
    return environment.read_stamp() if same_python else None


def _lacks(environment: Environment, source: Source | None) -> bool:
    return source is not None and "scalelab" not in installed_versions(environment)


def _update(
    tools: Toolbox,
    environment: Environment,
    source: Source | None,
    interpreter: Interpreter,
    repair: bool,
) -> None:
    before = _finished_build(environment, interpreter)
    if (
        before
        and source
        and before.scalelab == source.fingerprint
        and not _lacks(environment, source)
    ):
        to_install = None
    elif to_install := source:
        named_source(to_install.location)
    environment.remove_stamp()
    if not before:
        say(f"Building {environment} on Python {interpreter.release}")
        tools.create(environment, interpreter, "--without-pip")
    wanted = environment.wanted_stamp(source.fingerprint if source else "")
    try:
        if to_match := not before or repair or before.pins != wanted.pins:
            _match_locks(tools, environment, is_new=not before)
        if to_install:
            _install_scalelab(tools, environment, to_install)
        if to_match:
            tools.pip(f"confirm that the packages in {environment} agree", environment, "check")
    except ToolError as error:
        # A pip that gives up leaves whole packages behind, so the environment is worth keeping.
        if before and not error.killed:
            environment.write_stamp(before)
        raise
    environment.write_stamp(wanted)


def _match_locks(tools: Toolbox, environment: Environment, is_new: bool) -> None:
    differences = installed_against_locks(environment)
    packages = {difference.package for difference in differences}
    if not is_new:
        for difference in differences:
            say(f"Repairing {environment}: {difference}")
    if "torch" in packages and environment.requirements / "torch.txt" in environment.lock_files():
        _install_torch(tools, environment)
    options = read_inputs(*environment.input_files).options
    locked = tools.write("locked.txt", [*options, *environment.pins()])
    # pip-sync works through the environment's own pip.
    if environment.is_main and differences and not is_new and "pip" not in packages:
        keep = tools.write("keep.txt", _as_installed(environment))
        target = f"--python-executable={environment.python}"
        pip_options = f"--pip-args={shlex.join(INSTALL_LOCKED)}"
        tools.pip_tools(f"repair {environment}", "sync", target, pip_options, locked, keep)
    left = installed_against_locks(environment)
    if extra := [difference.package for difference in left if difference.kind == "extra"]:
        tools.pip(f"repair {environment}", environment, "uninstall", "--yes", *extra)
    if len(left) > len(extra):
        say(f"Installing {len(left) - len(extra)} locked packages")
        tools.pip("install the locks", environment, "install", *INSTALL_LOCKED, "-r", locked)
    if left := installed_against_locks(environment):
        raise EnvError(f"{left[0]}, and pip cannot repair that. Run `make env` to start afresh.")


def _install_scalelab(tools: Toolbox, environment: Environment, source: Source) -> None:
    say(f"Installing scalelab from {source.location}")
    # Without isolation it is built by the hatchling in tools.txt, and nothing unpinned is fetched.
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--force-reinstall"]
    options += ["--editable"] if source.editable else []
    tools.pip("install scalelab", environment, "install", *options, source.location)


def _as_installed(environment: Environment) -> list[str]:
    """scalelab in the words by which pip-sync knows it, or it would be removed as an extra."""
    for info in environment.site_packages("scalelab-*.dist-info/direct_url.json"):
        origin = json.loads(info.read_bytes())
        if archive_hash := origin.get("archive_info", {}).get("hash"):
            return [f"scalelab @ {origin['url']}#{archive_hash}"]
    return [
        f"scalelab=={version}" for version in installed_versions(environment).get("scalelab", [])
    ]


def _install_torch(tools: Toolbox, environment: Environment) -> None:
    """Take a local wheel if pip knows of one. PyTorch's index serves no other package."""
    say("Installing torch, CPU build")
    lock = tools.write("torch.txt", [pin for pin in environment.pins() if pin.name == "torch"])
    install = ("install", *INSTALL_LOCKED, "-r", lock)
    try:
        tools.pip("install torch", environment, *install, "--no-index")
    except ToolError as error:
        if "DO NOT MATCH THE HASHES" in error.output:
            raise
        # On macOS the build on the default index is the CPU build.
        index = os.environ.get("TORCH_INDEX") or (CPU_INDEX if sys.platform == "linux" else "")
        task = f"install torch from {index or 'the default index'} (TORCH_INDEX= names another)"
        tools.pip(task, environment, *install, *([f"--index-url={index}"] if index else []))

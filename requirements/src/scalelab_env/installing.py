"""The pip and pip-sync commands that put packages into an environment."""

import json
import os
import shlex
import sys

from scalelab_env.differences import installed_against_locks, installed_versions
from scalelab_env.environment import Environment
from scalelab_env.inputs import read_inputs
from scalelab_env.messages import EnvError, say
from scalelab_env.source import Source
from scalelab_env.toolbox import INSTALL_LOCKED, Toolbox, ToolError

TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def install_locks(tools: Toolbox, environment: Environment, is_new: bool) -> None:
    """Leave the environment with the locked packages and no others."""
    differences = installed_against_locks(environment)
    packages = {difference.package for difference in differences}
    if not is_new:
        for difference in differences:
            say(f"Repairing {environment}: {difference}")
    if "torch" in packages and environment.requirements / "torch.txt" in environment.lock_files():
        _install_torch(tools, environment)
    options = read_inputs(*environment.input_files).options
    locked = tools.write("locked.txt", [*options, *environment.pins()])
    # pip-sync works through the environment's own pip. Without a sound one, the tools' pip does it.
    if environment.is_main and packages and "pip" not in packages:
        keep = tools.write("keep.txt", _scalelab_as_installed(environment))
        target = f"--python-executable={environment.python}"
        pip_options = f"--pip-args={shlex.join(INSTALL_LOCKED)}"
        tools.pip_tools(f"repair {environment}", "sync", target, pip_options, locked, keep)
    left = installed_against_locks(environment)
    if extra := [difference.package for difference in left if difference.kind == "extra"]:
        tools.pip(f"repair {environment}", environment, "uninstall", "--yes", *extra)
    if len(left) > len(extra):
        say(f"Installing the locked packages ({len(left) - len(extra)})")
        tools.pip("install the locks", environment, "install", *INSTALL_LOCKED, "-r", locked)
    if left := installed_against_locks(environment):
        raise EnvError(f"pip left a difference ({left[0]}). The next make starts afresh.")


def install_scalelab(tools: Toolbox, environment: Environment, source: Source) -> None:
    say(f"Installing scalelab from {source.location}")
    # Without isolation it is built by the hatchling in tools.txt, and nothing unpinned is fetched.
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--force-reinstall"]
    options += ["--editable"] if source.editable else []
    tools.pip("install scalelab", environment, "install", *options, source.location)


def check_dependencies(tools: Toolbox, environment: Environment) -> None:
    try:
        tools.pip(f"confirm that the packages in {environment} agree", environment, "check")
    except ToolError as error:
        # pip also objects to a wheel that installs and works but misstates its platform inside.
        objections = error.output.splitlines()
        if (
            error.killed
            or not objections
            or not all("not supported on this platform" in line for line in objections)
        ):
            raise


def _install_torch(tools: Toolbox, environment: Environment) -> None:
    """Take a local wheel if pip knows of one. PyTorch's index serves no other package."""
    say("Installing torch, CPU build")
    lock = tools.write("torch.txt", [pin for pin in environment.pins() if pin.name == "torch"])
    install = ("install", *INSTALL_LOCKED, "-r", lock)
    try:
        tools.pip("install torch", environment, *install, "--no-index")
    except ToolError as error:
        if error.killed or "DO NOT MATCH THE HASHES" in error.output:
            raise
        # On macOS the build on the usual index is the CPU build.
        default = TORCH_CPU_INDEX if sys.platform == "linux" else ""
        index = os.environ.get("TORCH_INDEX") or default
        task = f"install torch from {index or 'the index'} (TORCH_INDEX= names another)"
        tools.pip(task, environment, *install, *([f"--index-url={index}"] if index else []))


def _scalelab_as_installed(environment: Environment) -> list[str]:
    """scalelab in the words by which pip-sync knows it, or it would be removed as an extra."""
    for info in environment.site_packages("scalelab-*.dist-info/direct_url.json"):
        origin = json.loads(info.read_bytes())
        if archive_hash := origin.get("archive_info", {}).get("hash"):
            return [f"scalelab @ {origin['url']}#{archive_hash}"]
    return [f"scalelab=={each}" for each in installed_versions(environment).get("scalelab", [])]

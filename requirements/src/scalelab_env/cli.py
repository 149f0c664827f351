"""The commands behind `make env`, `make lock` and `make env-check`."""

import argparse
from pathlib import Path

from scalelab_env.building import build
from scalelab_env.differences import (
    installed_against_locks,
    installed_versions,
    locks_against_inputs,
)
from scalelab_env.environment import Environment, environment_names, find_environment
from scalelab_env.inputs import package_of
from scalelab_env.lockfile import Lock
from scalelab_env.locking import compile_locks, save_lock
from scalelab_env.messages import EnvError, EnvInputError, did_you_mean, say
from scalelab_env.platforms import require_supported_platform
from scalelab_env.source import find_source, remember_source
from scalelab_env.toolbox import open_toolbox


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["sync", "ensure", "lock", "check"])
    parser.add_argument("--venv", help="a named environment instead of .venv")
    parser.add_argument("--source", help="where to install scalelab from")
    parser.add_argument("--upgrade", default="", help="packages that may move, or `all`")
    arguments = parser.parse_args()
    try:
        require_supported_platform()
        environment = find_environment(Path.cwd(), arguments.venv)
        if arguments.command == "check":
            return _check(_with_named(environment))
        if arguments.command == "lock":
            _lock(_with_named(environment), arguments.upgrade.replace(",", " ").split())
        else:
            _build(environment, arguments.source, repair=arguments.command == "sync")
    except EnvError as error:
        say(str(error))
        return error.exit_status
    except OSError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("Interrupted. The next make starts this step afresh.")
        return 130
    return 0


def _with_named(environment: Environment) -> list[Environment]:
    """Without `VENV=`, locking and checking cover every environment of the workspace."""
    names = environment_names(environment.workspace) if environment.is_main else []
    return [environment, *(find_environment(environment.workspace, name) for name in names)]


def _build(environment: Environment, named: str | None, repair: bool) -> None:
    source = find_source(environment.workspace, named) if environment.is_main else None
    changed = build(environment, source, repair=repair)
    if source and named:
        remember_source(environment.workspace, source.location)
    if changed or repair:
        say(f"{environment} matches the locks.")


def _check(environments: list[Environment]) -> int:
    chosen, status = environments[0], 0
    for environment in environments:
        repair = "make env" + ("" if environment.is_main else f" VENV={environment.folder.name}")
        if stale := locks_against_inputs(environment):
            _report("The locks are behind their inputs; run `make lock`:", stale)
            status = 1
        if environment.read_stamp():
            drifted = [str(difference) for difference in installed_against_locks(environment)]
            if environment.is_main and "scalelab" not in installed_versions(environment):
                drifted.append("scalelab is missing: none is installed")
            if drifted:
                _report(f"{environment} has drifted from its locks; run `{repair}`:", drifted)
                status = 1
        elif environment is chosen:
            print(f"{environment} is not built, or its build did not finish; run `{repair}`.")
            status = 1
    if status == 0:
        print(f"{chosen} matches the locks, and the locks match their inputs.")
    return status


def _report(heading: str, problems: list[str]) -> None:
    print(heading, *problems, sep="\n  ")


def _lock(environments: list[Environment], upgrade: list[str]) -> None:
    locks: dict[Path, Lock] = {}
    with open_toolbox(environments[0].workspace) as tools:
        for environment, packages in _upgrades(environments, upgrade).items():
            if packages or locks_against_inputs(environment):
                locks |= compile_locks(tools, environment, packages)
        # Saved last, so that a conflict anywhere leaves every lock as it was.
        moves = [move for path, lock in locks.items() for move in save_lock(path, lock)]
    print("\n".join(moves) or ("No package moved." if locks else "The locks match their inputs."))


def _upgrades(environments: list[Environment], upgrade: list[str]) -> dict[Environment, list[str]]:
    """For each environment, the requested upgrades that concern a package it pins."""
    pinned = {
        environment: {pin.name for pin in environment.own_pins()} for environment in environments
    }
    if upgrade == ["all"]:
        return {environment: sorted(names) for environment, names in pinned.items()}
    packages = {text: package_of(text) for text in upgrade}
    known = set().union(*pinned.values())
    for package in sorted(set(packages.values()) - known):
        if package == "torch":
            raise EnvInputError("torch is pinned by hand, in requirements/torch.in and torch.txt.")
        raise EnvInputError(f"No lock pins {package}.{did_you_mean(package, known)}")
    return {
        environment: [text for text, package in packages.items() if package in names]
        for environment, names in pinned.items()
    }

"""Comparing an environment with its locks, and a lock with its inputs. Files are all it reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scalelab_env.environment import Environment, find_environment
from scalelab_env.inputs import canonical, package_of, read_inputs
from scalelab_env.lockfile import read_lock
from scalelab_env.torch_build import read_torch_inputs


@dataclass(frozen=True)
class Difference:
    package: str
    kind: Literal["missing", "extra", "different"]
    locked: str | None
    installed: str | None

    def __str__(self) -> str:
        locked = f"{self.locked} is locked" if self.locked else "no lock has it"
        installed = f"{self.installed} is installed" if self.installed else "none is installed"
        return f"{self.package} is {self.kind}: {locked}, {installed}"


def drift(workspace: Path, name: str | None = None) -> list[Difference]:
    """How `.venv`, or the named environment, differs from its locks."""
    return installed_against_locks(find_environment(workspace, name))


def installed_against_locks(environment: Environment) -> list[Difference]:
    pins, installed = environment.pins(), installed_versions(environment)
    differences = []
    for pin in pins:
        versions = installed.get(pin.name, [])
        if not versions:
            differences.append(Difference(pin.name, "missing", pin.version, None))
        elif not all(_satisfies(version, pin.version) for version in versions):
            differences.append(Difference(pin.name, "different", pin.version, ", ".join(versions)))
    # scalelab itself is installed outside the locks.
    for name in installed.keys() - {pin.name for pin in pins} - {"scalelab"}:
        differences.append(Difference(name, "extra", None, ", ".join(installed[name])))
    return sorted(differences, key=lambda difference: difference.package)


def installed_versions(environment: Environment) -> dict[str, list[str]]:
    return versions_in(environment.site_packages())


def versions_in(folders: Iterable[Path]) -> dict[str, list[str]]:
    """Every version of each package that is installed in these folders, in their order."""
    installed: dict[str, list[str]] = {}
    # Names are enough, and many times faster than parsing every package's metadata.
    for path in (path for folder in folders for path in sorted(folder.glob("*-info"))):
        if found := re.fullmatch(r"(\w[\w.-]*?)-(\d[^-]*)(-.*)?", path.stem):
            installed.setdefault(canonical(found[1]), []).append(found[2])
    return installed


def locks_against_inputs(environment: Environment) -> list[str]:
    """A sentence for each way in which a lock no longer answers its `.in` file."""
    own_torch = read_inputs(*environment.input_files).own_torch
    return [problem for path in environment.input_files for problem in _stale(path, own_torch)]


def _stale(input_file: Path, own_torch: bool) -> list[str]:
    lock_file = input_file.with_suffix(".txt")
    if not lock_file.is_file():
        return [f"{lock_file.name} is missing: {input_file.name} has never been locked"]
    lock, inputs = read_lock(lock_file), read_inputs(input_file)
    asked = {requirement.text: requirement for requirement in inputs.requirements}
    gone = sorted(lock.inputs.keys() - asked.keys())
    dropped = {package_of(text.removeprefix("-c ")): text for text in gone}
    problems = []
    for text, requirement in asked.items():
        name, asks = requirement.name, f"{requirement.origin} asks for {text}"
        if text in lock.inputs:
            if lock.inputs[text] != lock.answer(name):
                problems.append(
                    f"{name} is different: {lock_file.name} was compiled with "
                    f"{lock.inputs[text]} and now pins {lock.answer(name)}"
                )
        elif name in dropped:
            compiled = f"{lock_file.name} was compiled for {dropped.pop(name)}"
            problems.append(f"{name} is different: {asks}, {compiled}")
        else:
            problems.append(f"{name} is missing: {asks}, {lock_file.name} was compiled without it")
    problems += [
        f"{name} is extra: {lock_file.name} was compiled for {text}, {input_file.name} dropped it"
        for name, text in dropped.items()
    ]
    if lock.torch or "torch" in lock.versions():
        wanted = "" if own_torch else str(read_torch_inputs(input_file.parent))
        if lock.torch != wanted:
            problems.append(f"torch is different: {lock_file.name} was compiled for another one")
    return problems


def _satisfies(installed: str, pinned: str) -> bool:
    # As for pip, `==1.0` admits 1.0.0 and 1.0+cpu, and 2024.07.04 is 2024.7.4.
    return _parts(installed if "+" in pinned else installed.partition("+")[0]) == _parts(pinned)


def _parts(version: str) -> list[str]:
    version = re.sub(r"(\.0)+(?=\+|$)", "", version.lower())
    return [part.lstrip("0") for part in re.findall(r"\d+|[a-z]+", version)]

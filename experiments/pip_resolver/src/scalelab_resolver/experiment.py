"""The resolver experiment's settings, read from its folder."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError

SETTINGS_FILES = ("experiment.toml", "wheelhouse.toml")
_RESOLVER_FLAGS = {"legacy": "--use-deprecated=legacy-resolver"}


@dataclass(frozen=True)
class Installer:
    """One version of pip, with one of its resolvers."""

    pip: str
    resolver: str
    flags: tuple[str, ...]
    oldest_python: str | None
    newest_python: str | None

    @property
    def pins(self) -> str:
        return f"pip-{self.pip}"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: str = ""
    requires: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: list[list[str]]
    lock: bool = False


@dataclass(frozen=True)
class TagCase:
    """A reported failure with real wheels, and the installers that serve as its controls."""

    requirement: str
    module: str
    python: str
    pins: str
    reported: dict[str, str]
    installers: list[Installer]
    renamed: list[Installer]


@dataclass(frozen=True)
class Experiment:
    title: str
    current: Installer
    packages: list[Package]
    installers: list[Installer]
    scenarios: list[Scenario]
    requests: list[list[str]]
    tag_case: TagCase


def load_experiment(folder: Path) -> Experiment:
    settings: dict[str, Any] = {}
    for file in (folder / name for name in SETTINGS_FILES):
        try:
            settings |= tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise BadInputError(f"Cannot read {file}: {error}") from error
    try:
        return _parse(settings)
    except KeyError as error:
        raise BadInputError(f"The settings in {folder} lack an entry for {error}.") from error
    except TypeError as error:
        raise BadInputError(f"The settings in {folder} cannot be used: {error}.") from error


def _parse(settings: dict[str, Any]) -> Experiment:
    def installer(pip: str, resolver: str | None = None) -> Installer:
        facts = settings["pips"][pip]
        resolver = resolver or facts["resolver"]
        flags = () if resolver == facts["resolver"] else (_RESOLVER_FLAGS[resolver],)
        return Installer(
            pip, resolver, flags, facts.get("oldest_python"), facts.get("newest_python")
        )

    tags = settings["wheel_tags"]
    controls = {
        key: [installer(**entry) for entry in tags[key]] for key in ("installers", "renamed")
    }
    return Experiment(
        title=settings["title"],
        current=installer(settings["current_pip"]),
        packages=[Package(**entry) for entry in settings["packages"]],
        installers=[installer(**entry) for entry in settings["scenarios"]["installers"]],
        scenarios=[Scenario(**entry) for entry in settings["scenarios"]["cases"]],
        requests=settings["search"]["requests"],
        tag_case=TagCase(**tags | controls),
    )

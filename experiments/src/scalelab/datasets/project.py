"""A Kedro project, as far as it can be known without importing Kedro."""

import os
import shutil
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from scalelab.datasets.files import files_at
from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest_or_blank
from scalelab.inputs.frozen import Frozen
from scalelab.inputs.seen import World
from scalelab.workspace import find_workspace
from scalelab_env import lock_files

# Everything but the data that decides a run's result: kind -> path from the project -> SHA-256.
Recipe = dict[str, dict[str, str]]

CONF_FOLDER = "conf"
CONF_SUFFIXES = (".yml", ".yaml", ".json")
_OWN_LOCKS = ("requirements*.txt", "*.lock", "pylock*.toml")


@dataclass(frozen=True)
class Project:
    root: Path
    source_dir: Path
    package: str
    env: str | None
    """The Kedro configuration environment, if it is not the project's default."""
    own_data_dir: Path
    data_dir: Path
    """The folder that stands in for `own_data_dir` in this run; usually the same."""
    default_dataset: str | None
    conf_source: Path | None = None
    """In a scratch run, the folder that stands in for `conf`."""
    copied_from: Path | None = None
    """In a scratch run, the real data folder."""
    python: Path | None = None
    """The interpreter of the project's own environment, if it does not run in ours."""
    frozen: Frozen = field(default_factory=Frozen, compare=False, repr=False)

    def frozen_in(self, frozen: Frozen) -> "Project":
        """With its code and configuration as they are now, whatever is edited later."""
        for file in (self.root / "pyproject.toml", *self.code_files(), *self.conf_files()):
            frozen.add(file)
        for folder in (self.package_dir, self.root / CONF_FOLDER):
            frozen.seal(folder)
        return replace(self, frozen=frozen)

    def world(self, variables: Mapping[str, str] = os.environ) -> World:
        return World({"data": self.data_dir, "project": self.root}, self.frozen, variables)

    def files_in(self, folder: Path) -> list[Path]:
        if not (mirror := self.frozen.mirror_of(str(folder))):
            return files_at(folder)
        return [folder / file.relative_to(mirror) for file in files_at(Path(mirror))]

    def digest(self, file: Path) -> str:
        """Empty if there is no such file."""
        return digest_or_blank(Path(self.frozen.source(file)))

    @property
    def package_dir(self) -> Path:
        return self.source_dir / self.package

    def code_files(self) -> list[Path]:
        return self._source_files(self.package_dir)

    def conf_files(self, folder: str = CONF_FOLDER) -> list[Path]:
        files = self._source_files(self.root / folder)
        return sorted(set(files) - self._named(files, "credentials", "logging"))

    def recipe(self) -> Recipe:
        conf = self.conf_files()
        parameters, catalog = self._named(conf, "parameters"), self._named(conf, "catalog")
        workspace = find_workspace(self.root)
        locks = [lock for pattern in _OWN_LOCKS for lock in sorted(self.root.glob(pattern))]
        return {
            "parameters": self._digests(parameters),
            "catalog": self._digests(catalog),
            "configuration": self._digests(set(conf) - parameters - catalog),
            "code": self._digests(self.code_files()),
            "locks": self._digests(locks + (lock_files(workspace) if workspace else [])),
        }

    def in_data_dir(self, path: Path) -> str:
        """How stamps and records spell a path; `data_dir / spelling` gives it back."""
        return str(path.relative_to(self.data_dir) if path.is_relative_to(self.data_dir) else path)

    def from_root(self, file: Path) -> str:
        """Relative if the file would move with the project; `root / spelling` gives it back."""
        return os.path.relpath(file, self.root) if file.is_relative_to(self._top) else str(file)

    @cached_property
    def _top(self) -> Path:
        return find_workspace(self.root) or self.root

    def _named(self, files: list[Path], *prefixes: str) -> set[Path]:
        return {file for file in files if is_named(Path(self.from_root(file)), *prefixes)}

    def _digests(self, files: Iterable[Path]) -> dict[str, str]:
        return {self.from_root(file): self.digest(file) for file in sorted(files)}

    def _source_files(self, folder: Path) -> list[Path]:
        """Less hidden ones, bytecode, prose and editors' backups."""
        return [
            file
            for file in self.files_in(folder)
            if not any(p.startswith((".", "__pycache__")) for p in file.relative_to(folder).parts)
            and not file.name.endswith((".md", "~"))
        ]


def find_project(
    root: Path | None,
    data_dir: Path | None = None,
    env: str | None = None,
    python: Path | None = None,
) -> Project:
    """The project at `root`; by default the one around the working folder, or the workspace's."""
    root = (root or _default_root()).resolve()
    metadata = _kedro_metadata(root)
    if "package_name" not in metadata:
        raise BadInputError(
            f"{root} is not a Kedro project: it has no pyproject.toml with [tool.kedro]."
        )
    env = env or os.environ.get("KEDRO_ENV") or None
    defaults = _read_globals(root, "base") | _read_globals(root, env or "local")
    own_data_dir = (root / defaults.get("data_dir", "data")).resolve()
    data_dir = data_dir.resolve() if data_dir else own_data_dir
    if data_dir.exists() and not data_dir.is_dir():
        raise BadInputError(f"{data_dir} is a file, and a data folder is needed.")
    return Project(
        root=root,
        source_dir=root / metadata.get("source_dir", "src"),
        package=metadata["package_name"],
        env=env,
        own_data_dir=own_data_dir,
        data_dir=data_dir,
        default_dataset=defaults.get("dataset"),
        python=python and _interpreter(python),
    )


def as_path(text: str) -> Path:
    return Path(text)


def _interpreter(given: Path) -> Path:
    """Its links are not followed: the link is what makes a virtual environment."""
    found = shutil.which(given / "bin" / "python" if given.is_dir() else given)
    if found is None:
        raise BadInputError(f"{given} is not a Python interpreter, or a folder with bin/python.")
    return Path(found).absolute()


def is_named(path: Path, *prefixes: str) -> bool:
    """Kedro sorts configuration by how the file's name, or one of its folders', starts."""
    return any(part.startswith(prefixes) for part in path.parts)


def _default_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if _kedro_metadata(folder):
            return folder
    if workspace := find_workspace():
        return workspace / "kedro_project"
    raise BadInputError(
        "There is no Kedro project here. Name yours with --project, "
        "or start a workspace with `scalelab new DIR`."
    )


def _kedro_metadata(root: Path) -> dict[str, str]:
    file = root / "pyproject.toml"
    try:
        return dict(tomllib.loads(file.read_text("utf-8")).get("tool", {}).get("kedro", {}))
    except OSError:
        return {}
    except ValueError as error:
        raise BadInputError(f"Cannot read {file}: {error}.") from error


def _read_globals(root: Path, env: str) -> dict[str, str]:
    """The plain values in a `globals.yml`, as text: `dataset: 007` is not the number seven."""
    import yaml  # Slow to import.

    file = root / CONF_FOLDER / env / "globals.yml"
    try:
        values = yaml.load(file.read_bytes(), yaml.BaseLoader) if file.is_file() else None
    except yaml.YAMLError as error:
        raise BadInputError(f"Cannot read {file}: {error}") from error
    items = values.items() if isinstance(values, dict) else ()
    return {key: value for key, value in items if isinstance(value, str) and "${" not in value}

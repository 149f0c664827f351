"""Pinned pips, made-up wheels, and throwaway environments in which to try them."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest
from scalelab_env.interpreters import Python
from scalelab_env.wheels import write_wheel
from scalelab_resolver.experiment import Package
from scalelab_resolver.processes import Finished, NotRunError, run_process

_COMMAND_SECONDS = 600


def build_wheelhouse(packages: Iterable[Package], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for package in packages:
        write_wheel(folder, package.name, package.version, package.requires, package.source)
    return folder


def offline_environment(wheelhouse: Path) -> dict[str, str]:
    """Variables under which pip sees these wheels, and none of the machine's own pip settings."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith("PIP_")}
    return kept | {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheelhouse.as_uri(),
    }


@dataclass(frozen=True)
class Sandbox:
    """A new virtual environment that holds one pinned set of tools and nothing else."""

    folder: Path
    site_packages: Path

    @property
    def python(self) -> Sequence[str | Path]:
        # -I keeps PYTHONPATH and the working folder from adding to what is installed.
        return (self.folder / "bin" / "python", "-I")

    def run(self, *arguments: str | Path, wheelhouse: Path) -> Finished:
        """Run Python here, offline."""
        return run_process(
            [*self.python, *arguments],
            timeout=_COMMAND_SECONDS,
            environment=offline_environment(wheelhouse),
            cwd=self.folder,
        )

    def installed(self) -> dict[str, str]:
        found = distributions(path=[str(self.site_packages)])
        return dict(sorted((package.name, package.version) for package in found))


@dataclass(frozen=True)
class Lab:
    """Turns the files in `pins` into installed tools and wheels, which it keeps in `cache`."""

    pins: Path
    cache: Path

    def tools(self, name: str) -> Path:
        """A folder with these pins installed. Being pure Python, they suit any interpreter."""
        install = ("install", "--no-deps", "--ignore-installed", "--target")
        return self._fetch(name, [sys.executable, "-I", "-m", "pip", *install])

    def wheels(self, name: str, downloader: Sandbox) -> Path:
        """A folder with the wheels of these pins that suit the downloader's Python and platform."""
        return self._fetch(
            name, [*downloader.python, "-m", "pip", "download", "--no-deps", "--dest"]
        )

    @contextmanager
    def sandbox(self, python: Python, tools: str) -> Iterator[Sandbox]:
        with tempfile.TemporaryDirectory(prefix="scalelab-") as scratch:
            folder = Path(scratch)
            command = (python.executable, "-I", "-m", "venv", "--without-pip", folder)
            created = run_process(command, timeout=_COMMAND_SECONDS)
            if not created.succeeded:
                raise NotRunError(
                    f"{python.executable} cannot make an environment: {created.last_line}"
                )
            (site_packages,) = folder.glob("lib/*/site-packages")
            (site_packages / "pinned.pth").write_bytes(os.fsencode(self.tools(tools)))
            yield Sandbox(folder, site_packages)

    def _fetch(self, name: str, pip_into: Sequence[str | Path]) -> Path:
        pins = self.pins / f"{name}.txt"
        if not pins.is_file():
            raise BadInputError(f"The experiment names {name}, but {pins} does not exist.")
        folder = self.cache / f"{name}-{digest(pins)[:12]}"
        if folder.is_dir():
            return folder
        self.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.cache, prefix=".") as staging:
            staged = Path(staging, name)
            checked = ("--require-hashes", "--only-binary=:all:", "--retries=1", "-r", pins)
            fetched = run_process([*pip_into, staged, *checked], timeout=_COMMAND_SECONDS)
            if not fetched.succeeded:
                cause = (
                    "the package index is out of reach."
                    if fetched.could_not_connect
                    else fetched.excerpt()
                )
                raise NotRunError(f"Could not fetch {name}: {cause}")
            with suppress(OSError):  # another run got there first
                staged.rename(folder)
        return folder

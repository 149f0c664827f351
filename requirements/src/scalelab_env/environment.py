"""A workspace's environments: where each lives, its locks, and the stamp of a finished build."""

import hashlib
import json
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from scalelab_env.lockfile import Pin, read_lock
from scalelab_env.markers import applies, marker_values
from scalelab_env.messages import EnvInputError, did_you_mean

MAIN_LOCKS = ("runtime", "dev", "tools")
_STAMP = "scalelab-stamp.json"


@dataclass(frozen=True)
class Stamp:
    """Removed before an environment is changed and written after, so it marks a whole one."""

    # An environment's scripts name their folder, so one that was moved or copied is of no use.
    location: str
    pins: str
    scalelab: str = ""


@dataclass(frozen=True)
class Environment:
    workspace: Path
    folder: Path
    lock_names: tuple[str, ...]

    def __str__(self) -> str:
        return str(self.folder.relative_to(self.workspace))

    @property
    def is_main(self) -> bool:
        return self.lock_names == MAIN_LOCKS

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def requirements(self) -> Path:
        return self.workspace / "requirements"

    @property
    def input_files(self) -> list[Path]:
        return [self.requirements / f"{name}.in" for name in self.lock_names]

    @property
    def own_locks(self) -> list[Path]:
        return [path.with_suffix(".txt") for path in self.input_files]

    def lock_files(self) -> list[Path]:
        """The locks that exist, and torch's where one of them needs it."""
        found = [path for path in self.own_locks if path.is_file()]
        needs_torch = any(read_lock(path).torch for path in found)
        return [*found, self.requirements / "torch.txt"] if needs_torch else found

    def own_pins(self) -> list[Pin]:
        return [pin for path in self.own_locks if path.is_file() for pin in read_lock(path).pins]

    def pins(self) -> list[Pin]:
        """What the locks put in this environment, on this machine."""
        values = marker_values(self.python_version() or platform.python_version())
        pins = (pin for path in self.lock_files() for pin in read_lock(path).pins)
        unique = {(pin.name, pin.version): pin for pin in pins if applies(pin.marker, values)}
        return [unique[key] for key in sorted(unique)]

    def python_version(self) -> str | None:
        config = self.folder / "pyvenv.cfg"
        if not config.is_file():
            return None
        found = re.search(r"^version = (\d+\.\d+\.\d+)", config.read_text("utf-8"), re.MULTILINE)
        return found[1] if found else None

    def site_packages(self, pattern: str = "") -> list[Path]:
        """The folder of the installed packages, or what matches `pattern` in it."""
        return sorted(self.folder.glob(f"lib/python*/site-packages/{pattern}"))

    def read_stamp(self) -> Stamp | None:
        """None unless a build finished in this very folder and its Python is still there."""
        try:
            stamp = Stamp(**json.loads((self.folder / _STAMP).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        usable = stamp.location == str(self.folder.resolve()) and self.python.exists()
        return stamp if usable else None

    def wanted_stamp(self, scalelab: str = "") -> Stamp:
        pins = digest("\n".join(str(pin) for pin in self.pins()))
        return Stamp(str(self.folder.resolve()), pins, scalelab)

    def write_stamp(self, stamp: Stamp) -> None:
        (self.folder / _STAMP).write_text(json.dumps(asdict(stamp)), encoding="utf-8")

    def remove_stamp(self) -> None:
        (self.folder / _STAMP).unlink(missing_ok=True)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def environment_names(workspace: Path) -> list[str]:
    """Each `.in` file that is not a part of `.venv` stands for an environment of its own."""
    names = (path.stem for path in (workspace / "requirements").glob("[!.]*.in"))
    return sorted(name for name in names if name not in (*MAIN_LOCKS, "torch"))


def find_environment(workspace: Path, name: str | None = None) -> Environment:
    workspace = workspace.absolute()
    if name is None:
        return Environment(workspace, workspace / ".venv", MAIN_LOCKS)
    if name in (*MAIN_LOCKS, "torch"):
        raise EnvInputError(f"requirements/{name}.in is a part of .venv: choose another name.")
    if name not in (known := environment_names(workspace)):
        raise EnvInputError(f"There is no requirements/{name}.in.{did_you_mean(name, known)}")
    return Environment(workspace, workspace / ".venvs" / name, (name,))


def environment_folder(workspace: Path, name: str | None = None) -> Path:
    """`.venv`, or the folder of the environment that `requirements/<name>.in` describes."""
    return find_environment(workspace, name).folder


def lock_files(workspace: Path, name: str | None = None) -> list[Path]:
    return find_environment(workspace, name).lock_files()

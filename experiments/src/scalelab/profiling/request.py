"""What to profile, and how to judge it."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from scalelab.errors import BadInputError
from scalelab.guard.guard import GuardChoice

Expect = Literal["auto", "constant", "linear"]

LAUNCHING_MODULES = (
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.launch",
)
DEFAULT_TIMEOUT, DEFAULT_SECONDS, DEFAULT_TOLERANCE = 600.0, 60.0, 0.15
MAX_SIZES = 12


@dataclass(frozen=True)
class Request:
    """Paths are absolute, or relative to `cwd`, where the script runs. No sizes means one run."""

    command: list[str]
    sizes: list[int]
    cwd: str = field(default_factory=lambda: str(Path.cwd()))
    constant: str | None = None
    data: str | None = None
    expect: Expect = "auto"
    allow: list[str] = field(default_factory=list)
    python: str | None = None
    at: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    overwrite: bool = False
    source_dirs: list[str] = field(default_factory=list)
    guard: GuardChoice = "auto"
    steps: int | None = None
    seconds: float | None = None
    more_data: list[str] = field(default_factory=list)
    budget: float | None = None
    against: str | None = None
    network: bool = False
    tolerance: float = DEFAULT_TOLERANCE
    """How much longer than `against` it may take, as a share."""

    def __post_init__(self) -> None:
        self._check_command()
        self._check_limits()
        if self.sizes and not (2 <= len(self.sizes) <= MAX_SIZES and min(self.sizes) >= 1):
            raise BadInputError(
                f"--sizes (SIZES=) takes 2 to {MAX_SIZES} different sizes above zero, "
                "such as 8000,25000."
            )
        if self.constant and self.data:
            raise BadInputError("--set and --data are two ways to give the size. Choose one.")
        for path in [] if self.picks_data else self.data_paths:
            if not path.exists():
                raise BadInputError(f"--data: there is no file or folder {path}.")
        if self.data and self.overwrite:
            raise BadInputError("With --data, --overwrite could cut the data file down to size.")
        if self.guard not in get_args(GuardChoice):
            raise BadInputError(f"guard is auto, overlay or journal, not {self.guard!r}.")
        if self.overwrite and self.guard != "auto":
            raise BadInputError("--overwrite turns the guard off. Give it or --guard, not both.")
        if self.expect not in get_args(Expect):
            raise BadInputError(f"expect is auto, constant or linear, not {self.expect!r}.")
        if self.at is not None and (not self.has_sizes or self.at <= max(self.sizes, default=0)):
            raise BadInputError(f"--at projects beyond the measured sizes: {self.at} is not.")
        if self.python and not shutil.which(self.python):
            raise BadInputError(f"--python: {self.python} is not a program that can be run.")
        check_places(self.allow)

    def _check_limits(self) -> None:
        if not (self.timeout > 0 and (self.seconds is None or self.seconds > 0)):
            raise BadInputError("A time limit is a number of seconds above zero.")
        if self.against and (self.overwrite or self.target.endswith(".ipynb")):
            raise BadInputError("--against takes neither a notebook nor --overwrite.")
        if not self.tolerance > 0 or (self.tolerance != DEFAULT_TOLERANCE and not self.against):
            raise BadInputError("--tolerance (TOLERANCE=) goes with --against, and is above zero.")
        if self.steps is not None and self.steps < 1:
            raise BadInputError("--steps (STEPS=) is a number above zero.")

    def _check_command(self) -> None:
        if self.command in ([], ["-m"]):
            raise BadInputError("Name a script or a module: -- train.py, or -- -m package.train.")
        is_python = re.fullmatch(r"python[\d.]*", self.target)
        if (
            not self.is_module
            and not self.path(self.target).is_file()
            and (is_python or not self.launcher)
        ):
            hint = " Leave out `python`." if is_python else ""
            raise BadInputError(f"There is no script {self.target} in {self.cwd}.{hint}")

    @property
    def launcher(self) -> str | None:
        """The file of a console script such as torchrun, beside the interpreter or on the path."""
        if self.is_module or self.path(self.target).is_file():
            return None
        python = Path(shutil.which(self.python or sys.executable) or "")
        found = shutil.which(
            self.target, path=f"{python.parent}{os.pathsep}{os.getenv('PATH', '')}"
        )
        with suppress(OSError), Path(found or "").open("rb") as file:
            opening = file.read(512)
            return found if opening.startswith(b"#!") and b"python" in opening else None
        return None

    @property
    def picks_data(self) -> bool:
        return self.data == "auto" and not self.path("auto").exists()

    @property
    def data_paths(self) -> list[Path]:
        return [self.path(name) for name in [self.data, *self.more_data] if name]

    @property
    def has_sizes(self) -> bool:
        """Given, or to be picked."""
        return bool(self.sizes) or self.size_is_hidden or any("{size}" in w for w in self.command)

    @property
    def size_is_hidden(self) -> bool:
        """The script takes this for a real run, so what it saves would pass for real too."""
        return bool(self.constant or self.data)

    @property
    def is_module(self) -> bool:
        return self.command[0] == "-m"

    @property
    def target(self) -> str:
        return self.command[self.is_module]

    def arguments(self, size: int | None) -> list[str]:
        return [word.replace("{size}", str(size)) for word in self.command[self.is_module + 1 :]]

    def path(self, name: str) -> Path:
        return Path(self.cwd, name)

    def allows(self, file: str, line: int) -> bool:
        return is_allowed(self.allow, self.path(file), line, Path(self.cwd))


def check_places(allow: list[str]) -> None:
    for place in allow:
        if not re.fullmatch(r".+:\d+", place):
            raise BadInputError(f"--allow takes FILE:LINE, such as train.py:21, not {place!r}.")


def is_allowed(allow: list[str], file: Path, line: int, cwd: Path) -> bool:
    """Whether `allow` names this line, by the end of its file's path or by all of it."""
    return any(
        int(number) == line and (str(file).endswith(f"/{name}") or (cwd / name).resolve() == file)
        for name, _, number in (place.rpartition(":") for place in allow)
    )


def parse_sizes(text: str) -> list[int]:
    words = [word for word in re.split(r"[,\s]+", text) if word]
    if any(re.fullmatch(r"0\d\d", word) for word in words):
        raise BadInputError(
            f"In the sizes {text!r}, commas separate sizes. Write thousands as 8000, 8_000 or 8k."
        )
    return ordered_sizes(parse_size(word) for word in words)


def parse_percentage(text: str) -> float:
    """A bare 0.2 might mean 20% or 0.2%, and is refused."""
    if not re.fullmatch(r"[1-9]\d*(\.\d+)?|\d+(\.\d+)? ?%", text.strip()):
        raise BadInputError(f"--tolerance (TOLERANCE=) is a percentage such as 15%, not {text!r}.")
    return float(text.strip().removesuffix("%")) / 100


def ordered_sizes(sizes: Iterable[int]) -> list[int]:
    return sorted(set(sizes))


def parse_size(word: str) -> int:
    """A whole number, such as 25000, 25_000, 2.5e4 or 25k."""
    spelt = re.fullmatch(
        r"(\d{1,15})(?:\.(\d{1,6}))?(?:e(\d\d?)|([km]))?", word.lower().replace("_", "")
    )
    if spelt:
        whole, decimals, exponent, suffix = spelt.groups("")
        zeros = int(exponent or {"k": 3, "m": 6, "": 0}[suffix]) - len(decimals)
        if zeros >= 0:
            return int(whole + decimals + "0" * zeros)
    raise BadInputError(f"{word!r} is not a size. Write a whole number, such as 25000 or 25k.")

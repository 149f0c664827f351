"""Runs' outputs, kept by content: each is stored once, however many runs made it.

Standard library only: a worker in a project's own environment imports this.
"""

import fcntl
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest

KEPT_FOLDER = ".kept"
# Beside the files: copies of what no run had made, and notes that only save time.
RESCUED_FOLDER = "rescued"
CACHE_FOLDERS = RECEIPTS_FOLDER, TRIALS_FOLDER = "nodes", "trials"
_SHA256 = re.compile("[0-9a-f]{64}")


def kept_digests(record: Mapping[str, Any]) -> set[str]:
    """The contents that a run's record refers to. Only pipelines and sweeps have any."""
    if record["kind"] not in ("pipeline", "sweep"):
        return set()
    entries = record["trials"] if record["kind"] == "sweep" else record["datasets"].values()
    return {sha256 for entry in entries for sha256 in entry["outputs"].values()}


@dataclass(frozen=True)
class Kept:
    """The store of one results folder. Any number of processes may add to it at once."""

    results_dir: Path

    @property
    def folder(self) -> Path:
        return self.results_dir.absolute() / KEPT_FOLDER

    def path(self, sha256: str) -> Path:
        """Where this content is, if it is kept. The file is read-only."""
        if not _SHA256.fullmatch(sha256):
            raise BadInputError(f"The record is damaged: {sha256[:70]!r} is not a SHA-256.")
        return self.folder / "files" / sha256[:2] / sha256

    def has(self, sha256: str) -> bool:
        return self.path(sha256).is_file()

    def is_intact(self, sha256: str) -> bool:
        return self.has(sha256) and digest(self.path(sha256)) == sha256

    def files(self) -> list[Path]:
        return list(self.folder.glob("files/*/*"))

    def add(self, file: Path) -> str:
        """Keep a copy of the file, and return its SHA-256."""
        if self.is_intact(sha256 := digest(file)):
            return sha256
        with self.new_file() as copy:
            shutil.copyfile(file, copy)
            return self.take(copy)  # By the copy's digest: the file may have changed meanwhile.

    @contextmanager
    def new_file(self) -> Iterator[Path]:
        """A path to write to and then `take`."""
        file = self.folder / "files" / "partial" / secrets.token_hex(8)
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield file
        finally:
            file.unlink(missing_ok=True)

    def take(self, file: Path) -> str:
        """Move a finished `new_file` into the store, and return its SHA-256."""
        sha256 = digest(file)
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
        file.chmod(file.stat().st_mode & 0o444)
        self.path(sha256).parent.mkdir(exist_ok=True)
        file.replace(self.path(sha256))
        return sha256

    def checked(self, sha256: str, what: str) -> Path:
        """The kept file, or an error that says why `what` cannot be had."""
        if not self.has(sha256):
            raise BadInputError(
                f"{what} is not kept in {self.results_dir}: it was pruned, or the run came "
                "without its outputs. Run the pipeline again with that run's settings."
            )
        if not self.is_intact(sha256):
            raise BadInputError(f"The kept copy of {what} is damaged: {self.path(sha256)}.")
        return self.path(sha256)

    def link(self, sha256: str, destination: Path) -> None:
        """Give a kept file a second name, which takes no room where there are hard links."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            destination.hardlink_to(self.path(sha256))
        except OSError:
            shutil.copyfile(self.path(sha256), destination)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold off pruning, from before a file is added until a record refers to it."""
        with self._lock(fcntl.LOCK_SH):
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            yield

    @contextmanager
    def _lock(self, mode: int) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # A full disk must not keep `make space` from freeing room.
                (self.folder / ".gitignore").write_text("*\n")
            file = (self.folder / "lock").open("a+")
        except OSError as error:
            problem = f"Cannot keep results in {self.results_dir}: {error.strerror}."
            raise BadInputError(problem) from error
        with file:
            try:
                fcntl.flock(file, mode)
            except BlockingIOError:
                problem = f"A run is using {self.results_dir}. Try again when it has finished."
                raise BadInputError(problem) from None
            yield

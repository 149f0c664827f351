"""Writing a file whole or not at all. Standard library only: a pipeline's worker imports this."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def move_into_place(finished: Path, destination: Path) -> None:
    with finished.open("rb") as file:
        os.fsync(file.fileno())
    destination.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(destination)


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """A path to write to, which replaces `destination` if the block ends without an error."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{os.urandom(4).hex()}-{destination.name}")
    try:
        yield partial
        move_into_place(partial, destination)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(destination: Path, text: str | bytes) -> None:
    with atomic_path(destination) as partial:
        partial.write_bytes(
            text.encode(errors="backslashreplace") if isinstance(text, str) else text
        )

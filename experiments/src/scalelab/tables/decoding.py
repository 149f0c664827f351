"""Bytes to text."""

from pathlib import Path

import chardet

from scalelab.errors import BadInputError

MAX_BYTES = 2 * 2**30


def check_size(path: Path) -> None:
    try:
        check_bytes(path, path.stat().st_size)
    except OSError as error:
        raise unreadable(path, error) from error


def check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BadInputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB.")


def unreadable(path: Path, error: Exception) -> BadInputError:
    reason = str(getattr(error, "strerror", None) or error).rstrip(".")
    return BadInputError(f"{path} cannot be read: {reason}.")


def read_bytes(path: Path) -> bytes:
    check_size(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, and the name of the encoding that it was read in."""
    return decode(read_bytes(path), path, encoding)


def decode(content: bytes, path: Path, encoding: str | None = None) -> tuple[str, str]:
    in_use = chardet.EncodingEra.MODERN_WEB  # Unicode, and the code pages of every Windows
    codec = (
        encoding or chardet.detect(content, encoding_era=in_use, max_bytes=MAX_BYTES)["encoding"]
    )
    codec = codec or "utf-8"  # It names none for control characters.
    try:
        return content.decode(codec).removeprefix("\ufeff"), codec
    except (LookupError, UnicodeError) as error:
        raise BadInputError(
            f"{path} is not text in {codec}: {error}. "
            "Save it as CSV in UTF-8, or set read.encoding in dataset.yml."
        ) from error

"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from scalelab.errors import BadInputError

MAX_BYTES = 2 * 2**30
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp932": "cp932", "cp1252": "Windows-1252"}


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise BadInputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB.")


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, and the name of the encoding that it was read in."""
    try:
        check_size(path)
        content = path.read_bytes()
        if encoding:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}.") from error
    except (LookupError, UnicodeError) as error:
        raise BadInputError(f"read.encoding does not fit {path}: {error}.") from error

    # Tables are full of punctuation, so no reading is refused for looking unlike prose.
    matches = from_bytes(
        content,
        steps=20,
        cp_isolation=list(ENCODINGS),
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    # Text is hardly ever valid UTF-8 by chance, yet `best` takes a column of `€` for cp932.
    match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
    if match is None:
        raise BadInputError(
            f"{path} is not text in {', '.join(ENCODINGS.values())}. "
            "Save it as CSV in UTF-8, or set read.encoding in dataset.yml."
        )
    return str(match), ENCODINGS[match.encoding]

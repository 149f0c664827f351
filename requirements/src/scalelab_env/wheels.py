"""Wheels for made-up packages. A wheel is a zip file, so this needs no build tool or network."""

from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile


def write_wheel(
    folder: Path, name: str, version: str, requires: Iterable[str], source: str = ""
) -> None:
    """`source` is the text of the package's only module."""
    module = name.replace("-", "_")
    stem = f"{module}-{version}"
    files = {
        f"{module}.py": [source],
        f"{stem}.dist-info/METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {name}",
            f"Version: {version}",
            *(f"Requires-Dist: {requirement}" for requirement in requires),
        ],
        f"{stem}.dist-info/WHEEL": [
            "Wheel-Version: 1.0",
            "Root-Is-Purelib: true",
            "Tag: py3-none-any",
        ],
    }
    listing = f"{stem}.dist-info/RECORD"
    files[listing] = [f"{path},," for path in (*files, listing)]
    with ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, lines in files.items():
            wheel.writestr(path, "\n".join(lines) + "\n")

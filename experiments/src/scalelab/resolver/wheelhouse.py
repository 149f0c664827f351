"""Wheels for made-up packages. A wheel is a zip file, so this needs no build tool or network."""

from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile

from scalelab.resolver.experiment import Package


def build_wheelhouse(packages: Iterable[Package], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for package in packages:
        _write_wheel(package, folder)
    return folder


def _write_wheel(package: Package, folder: Path) -> None:
    module = package.name.replace("-", "_")
    stem = f"{module}-{package.version}"
    files = {
        f"{module}.py": [package.source],
        f"{stem}.dist-info/METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {package.name}",
            f"Version: {package.version}",
            *(f"Requires-Dist: {requirement}" for requirement in package.requires),
        ],
        f"{stem}.dist-info/WHEEL": [
            "Wheel-Version: 1.0",
            "Root-Is-Purelib: true",
            "Tag: py3-none-any",
        ],
    }
    listing = f"{stem}.dist-info/RECORD"
    files[listing] = [f"{name},," for name in (*files, listing)]
    with ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for name, lines in files.items():
            wheel.writestr(name, "\n".join(lines) + "\n")

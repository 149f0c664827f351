"""Opening a pack. It may come from anyone, so it only adds files, and only among the results."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest
from scalelab.runs.kept import Kept
from scalelab.runs.names import give_name
from scalelab.runs.packs.manifest import KEPT_FOLDER, ZIP_ERRORS, Manifest, read_manifest
from scalelab.runs.sharing import LIBRARY_FILE, share_library
from scalelab.runs.store import NAME_FILE, Run, UnreadableRunError, read_run


@dataclass(frozen=True)
class Unpacked:
    run: Run
    was_here: bool
    lost_name: str | None
    """Why the run does not have the name that it came with."""


def unpack_run(file: Path, results_dir: Path) -> Unpacked:
    try:
        with ZipFile(file) as archive:
            return _unpack(archive, read_manifest(archive), results_dir.absolute())
    except BadZipFile as error:
        raise BadInputError(f"{file} is not a pack from `make pack`, or is cut short.") from error
    except OSError as error:
        place = error.filename or file
        raise BadInputError(f"Cannot unpack: {place}: {error.strerror or error}.") from error


def _unpack(archive: ZipFile, manifest: Manifest, results_dir: Path) -> Unpacked:
    kept, destination = Kept(results_dir), results_dir / manifest.id
    with kept.in_use(), tempfile.TemporaryDirectory(prefix=".", dir=results_dir) as scratch:
        needed = sum(member.file_size for member in archive.infolist())
        if needed > shutil.disk_usage(scratch).free:
            raise BadInputError(f"{results_dir} has no room for {needed / 1e9:,.1f} GB.")
        folder = Path(scratch, "run")
        for name, sha256 in manifest.files.items():
            _extract(archive, f"{manifest.id}/{name}", sha256, folder / name)
        outputs = [Path(scratch, str(number)) for number, _ in enumerate(manifest.kept)]
        for sha256, output in zip(manifest.kept, outputs, strict=True):
            _extract(archive, f"{KEPT_FOLDER}/{sha256}", sha256, output)
        try:
            came = read_run(folder)
        except UnreadableRunError as error:
            problem = str(error).replace(str(folder), str(archive.filename))
            raise BadInputError(problem) from error
        was_here, own_name = destination.exists(), came.name
        if was_here and read_run(destination).record != came.record:
            raise BadInputError(f"{destination} holds another run with the same id.")
        for output in outputs:
            with kept.new_file() as place:
                kept.take(output.replace(place))
        (folder / NAME_FILE).unlink(missing_ok=True)
        _move_in(folder, destination)
    if (library := destination / LIBRARY_FILE).is_file():
        share_library(library, destination)
    run = Run(destination, came.record)
    return Unpacked(run, was_here, _name(run, own_name))


def _extract(archive: ZipFile, member: str, sha256: str, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with archive.open(member) as source, file.open("xb") as copy:
            shutil.copyfileobj(source, copy)
        if digest(file) != sha256:
            raise BadZipFile
    except ZIP_ERRORS as error:
        problem = f"{archive.filename} is damaged: {member} is missing, or not as it was packed."
        raise BadInputError(problem) from error


def _move_in(source: Path, destination: Path) -> None:
    """A run that first came without its data gains it, and keeps all that it has."""
    if not (destination.exists() or destination.is_symlink()):
        source.rename(destination)
    elif source.is_dir() and destination.is_dir() and not destination.is_symlink():
        for entry in source.iterdir():
            _move_in(entry, destination / entry.name)


def _name(run: Run, name: str | None) -> str | None:
    try:
        if name and not run.name:
            give_name(run, name)
    except BadInputError as error:
        return str(error)
    return None

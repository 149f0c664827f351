"""A run's own code and settings, laid out in a scratch mirror of the folders that they were in.

Beside them stand links to all else that those folders hold today, such as data and credentials.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest_or_blank
from scalelab.runs.envelope import envelope_of
from scalelab.runs.literals import SETTINGS_SUFFIXES
from scalelab.runs.masking import unmasked_file
from scalelab.runs.offered import is_scalelabs
from scalelab.runs.packs.manifest import input_name, stays_inside
from scalelab.runs.packs.sources import source_of
from scalelab.runs.provenance import is_secret
from scalelab.runs.relocate import with_paths
from scalelab.runs.store import Record, Run


def as_recorded(run: Run, record: Record, mirror: Path) -> Record:
    """`record` is the run's, with its paths on this machine. Returns it with those in `mirror`."""
    then, now = envelope_of(run.record), envelope_of(record)
    files: dict[Path, Path | bytes | None] = {}
    for role in ("data", "settings", "code"):
        names = zip(then.digests.by_role()[role].items(), now.digests.by_role()[role], strict=True)
        for (name, sha256), moved in (pair for pair in names if not is_scalelabs(pair[1])):
            if not stays_inside(str(file := now.root / moved)[1:]):
                raise BadInputError(f"The record is damaged: it names the file {name!r}.")
            packed = run.folder / input_name(name, then.workspace, then.root)
            if role == "data":
                files[file] = packed if packed.is_file() else None
            elif digest_or_blank(file) == sha256:
                files[file] = file.read_bytes()
            else:
                files[file] = _with_todays_secrets(source_of(run, then, role, name), file)
    folders = {Path(now.cwd), now.root, *files}
    folders = {parent for path in folders for parent in path.parents} | (folders - files.keys())
    for folder in sorted(folders):
        _in(mirror, folder).mkdir(exist_ok=True)
    for file, source in files.items():
        if isinstance(source, bytes):
            _in(mirror, file).write_bytes(source)
        elif source or file.suffix == ".py":  # Python would import from beside a link's target.
            with suppress(FileNotFoundError):
                shutil.copyfile(source or file, _in(mirror, file))
    for folder in folders:
        _link_the_rest(folder, mirror, files)
    for base in (folder for folder in folders if folder.match("conf/base")):
        _in(mirror, base.with_name("local")).mkdir(exist_ok=True)  # Kedro wants it, even empty.
    places = {*map(str, folders | files.keys())} - {"/"}
    moved_record: Record = with_paths(record, lambda p: f"{mirror}{p}" if p in places else p)
    return moved_record


def _with_todays_secrets(source: Path | bytes | None, today: Path) -> bytes | None:
    content = source.read_bytes() if isinstance(source, Path) else source
    if content is None or not today.is_file():
        return content
    texts = (each.decode(errors="surrogateescape") for each in (content, today.read_bytes()))
    return unmasked_file(today.name, *texts).encode(errors="surrogateescape")


def _link_the_rest(folder: Path, mirror: Path, recorded: dict[Path, Path | bytes | None]) -> None:
    """But for what Kedro would find by itself and add to the run: pipelines and configuration."""
    is_package, is_configuration = folder / "__init__.py" in recorded, "conf" in folder.parts[-3:]
    with suppress(OSError):
        for entry in [*folder.iterdir()]:
            is_pipeline = is_package and folder.name == "pipelines" and entry.is_dir()
            is_loaded = is_configuration and entry.suffix in SETTINGS_SUFFIXES
            is_new = (is_pipeline or (is_loaded and not is_secret(entry))) and entry not in recorded
            if not (is_new or entry.name in (".git", "__pycache__") or _in(mirror, entry).exists()):
                if is_configuration and entry.is_dir():
                    _in(mirror, entry).mkdir()
                    _link_the_rest(entry, mirror, recorded)
                else:
                    _in(mirror, entry).symlink_to(entry)


def _in(mirror: Path, path: Path) -> Path:
    return mirror / path.relative_to("/")

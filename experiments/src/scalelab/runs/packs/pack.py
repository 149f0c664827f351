"""Writing a pack."""

import hashlib
import io
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from secrets import token_hex
from zipfile import ZIP_DEFLATED, ZipFile

from scalelab.errors import BadInputError
from scalelab.runs.envelope import Envelope, envelope_of
from scalelab.runs.kept import Kept, kept_digests
from scalelab.runs.masking import Secrets
from scalelab.runs.offered import is_scalelabs
from scalelab.runs.packs import manifest
from scalelab.runs.packs.manifest import INPUTS_FOLDER, Manifest, input_name, read_manifest
from scalelab.runs.packs.sources import source_of
from scalelab.runs.provenance import DIFF_FILE, is_configuration
from scalelab.runs.store import LOG_PATTERNS, PAGE_FILE, RECORD_FILE, Run, reading, to_json

# Kedro's layers of models and reports. The others are the data itself, in some form.
_SHARED_LAYERS = ("06_models/", "08_reporting/")
# A stored profile may hold your own files in the first, and what the script wrote in the second.
_NEVER_PACKED, _MADE_FROM_DATA = "set-aside", "written"
_BLOCK = 2**20


@dataclass
class Contents:
    files: dict[str, Path | bytes] = field(default_factory=dict)
    kept: dict[str, Path] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    """The data files that it holds."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By the reason."""

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)


def pack_run(run: Run, file: Path, with_data: bool, index: str = "") -> Contents:
    """The file appears whole or not at all, and replaces nothing but a pack of the same run.

    `index` is the page that the run's own link back to, once the zip file is opened by hand.
    """
    shared, contents = envelope_of(run.record), Contents()
    if os.path.lexists(file) and not _is_pack_of(file, shared.id):
        raise BadInputError(
            f"{file} exists, and is not a pack of this run. Choose another OUTPUT=."
        )
    partial = file.absolute().with_name(f".{token_hex(4)}.partial")
    try:
        with reading(run):
            _add_own_files(contents, run, shared, with_data)
            _add_inputs(contents, run, shared, with_data)
            _add_outputs(contents, run, with_data)
            _mask_again(contents, run)
        _write(partial, shared.id, contents, index)
        partial.replace(file)
    except OSError as error:
        place = file if error.filename in (None, str(partial)) else error.filename
        raise BadInputError(f"Cannot pack the run: {place}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        raise BadInputError(f"Cannot pack {error.object!r}: its name is not UTF-8.") from error
    finally:
        with suppress(OSError):
            partial.unlink()
    return contents


def _is_pack_of(file: Path, run_id: str) -> bool:
    with suppress(OSError, BadInputError, *manifest.ZIP_ERRORS), ZipFile(file) as archive:
        return read_manifest(archive).id == run_id
    return False


def _add_own_files(contents: Contents, run: Run, shared: Envelope, with_data: bool) -> None:
    skipped = (INPUTS_FOLDER, _NEVER_PACKED, *(() if with_data else (_MADE_FROM_DATA,)))
    for parent, _, names in os.walk(run.folder):
        for file in sorted(Path(parent, name) for name in names):
            name = file.relative_to(run.folder).as_posix()
            if name in shared.private or not is_configuration(file):
                contents.leave_out(name, "may hold a secret")
            elif file.is_symlink() or not file.is_file():
                contents.leave_out(name, "a link")
            elif name.partition("/")[0] not in skipped and not is_scalelabs(name):
                contents.files[name] = file


def _add_inputs(contents: Contents, run: Run, shared: Envelope, with_data: bool) -> None:
    for role, names in shared.digests.by_role().items():
        for name in names:
            place = input_name(name, shared.workspace, shared.root)
            if not manifest.stays_inside(place):
                raise ValueError(f"it names the file {name!r}")
            if is_scalelabs(name) or (role == "settings" and not is_configuration(Path("/", name))):
                continue
            if role == "data" and not with_data:
                contents.leave_out(name, "data, which WITH_DATA=1 adds")
            elif (source := source_of(run, shared, role, name)) is not None:
                if role == "data" and isinstance(source, Path) and Secrets().are_set_in(source):
                    contents.leave_out(name, "may hold a secret")
                    continue
                contents.files[place] = source
                contents.data += [name] if role == "data" else []
            elif role == "data":
                raise BadInputError(
                    f"{name} has changed or gone since the run, so the run's data cannot be "
                    "packed. Put that file back, or pack the run without its data."
                )
            elif role == "code":
                contents.leave_out(name, "code that git ignores or no longer has")
                diff = contents.files.get(DIFF_FILE)
                if isinstance(diff, Path) and os.fsencode(f"/{name}") in diff.read_bytes():
                    del contents.files[DIFF_FILE]
                    contents.leave_out(DIFF_FILE, "may hold a secret")


def _add_outputs(contents: Contents, run: Run, with_data: bool) -> None:
    kept = Kept(run.folder.parent)
    digests = kept_digests(run.record)
    entries = run.record.get("trials") or run.record.get("datasets", {}).values() if digests else []
    outputs = {output for entry in entries for output in entry["outputs"].items()}
    for name, sha256 in sorted(output for output in outputs if output[1] in digests):
        if not (with_data or any(layer in name for layer in _SHARED_LAYERS)):
            contents.leave_out(name, "data, which WITH_DATA=1 adds")
        elif kept.has(sha256):
            contents.kept[sha256] = kept.checked(sha256, name)
        else:
            contents.leave_out(name, "an output that is no longer kept")


def _mask_again(contents: Contents, run: Run) -> None:
    """The first release masked only URLs, and kept all of `conf/local` and any ignored code."""
    secrets = Secrets()
    if (record := secrets.in_record(run.record)) != run.record:
        contents.files[RECORD_FILE] = to_json(record).encode()
        for file in (f for pattern in (PAGE_FILE, *LOG_PATTERNS) for f in run.folder.glob(pattern)):
            if (name := file.relative_to(run.folder).as_posix()) in contents.files:
                text = secrets.in_output(file.read_bytes().decode(errors="surrogateescape"))
                contents.files[name] = text.encode(errors="surrogateescape")
    for name, source in contents.files.items():
        if isinstance(source, Path) and source.is_relative_to(run.folder / "settings"):
            contents.files[name] = secrets.in_bytes(name, source.read_bytes())


def _write(file: Path, run_id: str, contents: Contents, index: str) -> None:
    with ZipFile(file, "x", ZIP_DEFLATED, compresslevel=1) as archive:

        def add(name: str, source: Path | bytes) -> str:
            sha256 = hashlib.sha256()
            with (
                source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream,
                archive.open(name, "w", force_zip64=True) as member,
            ):
                while block := stream.read(_BLOCK):
                    sha256.update(block)
                    member.write(block)
            return sha256.hexdigest()

        files = {name: add(f"{run_id}/{name}", source) for name, source in contents.files.items()}
        kept = [add(f"{manifest.KEPT_FOLDER}/{sha}", path) for sha, path in contents.kept.items()]
        if index:
            add("index.html", index.encode(errors="backslashreplace"))
        listing = Manifest(manifest.FORMAT, run_id, files, kept)
        add(manifest.MANIFEST_FILE, json.dumps(asdict(listing)).encode())

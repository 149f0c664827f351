"""Where a run came from: its command, code, data, environment and machine."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from scalelab.inputs.digests import digest
from scalelab.inputs.frozen import Frozen
from scalelab.runs.git import Repository
from scalelab.runs.machine import (
    describe_platform,
    describe_threads,
    inspect_interpreter,
    locks_and_drift,
)
from scalelab.runs.offered import is_scalelabs, offered_code
from scalelab.runs.store import Draft, Record
from scalelab.workspace import find_workspace

DIFF_FILE = "uncommitted.diff"


def describe(
    draft: Draft,
    *,
    command: list[str],
    code: Iterable[Path],
    data: Iterable[Path],
    settings_files: Iterable[Path] = (),
    python: Path | None = None,
    frozen: Frozen | None = None,
    data_read: Mapping[Path, str] | None = None,
) -> Record:
    """The keys that every record has. The locks, settings and diff are copied into the draft.

    A folder stands for the files in it. The git repository is that of the first file of `code` or,
    if that has none, of the workspace. `data_read` is more data, with its digests as it was read.
    """
    frozen = frozen or Frozen()
    workspace = find_workspace()
    root = workspace or Path.cwd()
    interpreter = inspect_interpreter(python)
    locks, drift = locks_and_drift(workspace, interpreter)
    files = {
        "code": [file for file in _files_in(code, frozen) if not is_scalelabs(str(file))],
        "data": _files_in(data, frozen),
        "settings": _files_in(settings_files, frozen),
        "locks": locks,
    }
    for role in ("settings", "locks"):
        _keep_copies([*filter(is_configuration, files[role])], root, draft, role, frozen)
    digests = {
        role: {_name(file, root): digest(Path(frozen.source(file))) for file in members}
        for role, members in files.items()
    }
    read = (data_read or {}).items()
    digests["data"] |= {_name(file, root): sha256 for file, sha256 in read if not is_secret(file)}
    return {
        "command": draft.secrets.in_value(command),
        "cwd": str(Path.cwd()),
        "workspace": str(workspace) if workspace else None,
        "git": _keep_uncommitted(files["code"], root, draft, frozen),
        "digests": digests,
        "scalelab": offered_code(),
        "python": {"version": interpreter.version, "executable": interpreter.executable},
        "packages": interpreter.packages,
        "drift": drift,
        "platform": describe_platform(),
        "threads": describe_threads(),
    }


def describe_again(draft: Draft, record: Record) -> Record:
    """Today's provenance of the files and the interpreter that a record names."""
    root, python = Path(record["workspace"] or record["cwd"]), Path(record["python"]["executable"])
    files = {role: [root / name for name in names] for role, names in record["digests"].items()}
    return describe(
        draft,
        command=record["command"],
        code=files["code"],
        data=files["data"],
        settings_files=files["settings"],
        python=python if python.exists() else None,
    )


def _files_in(paths: Iterable[Path], frozen: Frozen) -> list[Path]:
    files: list[Path] = []
    for path in (Path(os.path.normpath(given.absolute())) for given in paths):
        files += [path] if not path.is_dir() else sorted(visible_files(path))
    found = (file for file in dict.fromkeys(files) if Path(frozen.source(file)).is_file())
    return [file for file in found if not is_secret(file)]


def is_secret(file: Path) -> bool:
    """Whether this is one of the files in which Kedro, dotenv and others keep credentials."""
    is_named_so = file.name.startswith(("credentials", "secrets.", ".env"))
    return is_named_so or file.suffix in (".pem", ".key") or file.parent.name == "credentials"


def is_configuration(file: Path) -> bool:
    """Kedro's `conf/local` is where keys and tokens live, beside the files that it loads."""
    if "/conf/local/" not in file.as_posix():
        return True
    names = file.as_posix().partition("/conf/local/")[2].split("/")
    is_loaded = any(name.startswith(("catalog", "parameters", "globals")) for name in names)
    return is_loaded and file.suffix in (".yml", ".yaml", ".json")


def visible_files(folder: Path) -> Iterable[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _name(file: Path, root: Path) -> str:
    """Relative where possible, so that records from two checkouts can be compared."""
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _keep_uncommitted(
    code: Sequence[Path], root: Path, draft: Draft, frozen: Frozen
) -> Record | None:
    """Save whatever the commit cannot bring back: a patch, and copies of code outside git."""
    folders = [*(file.resolve().parent for file in code[:1]), root]
    repository = next(filter(None, map(Repository.around, folders)), None)
    inside = [file for file in code if repository and repository.holds(file)]
    _keep_copies([file for file in code if file not in inside], root, draft, "code", frozen)
    if repository is None:
        return None
    # What git is told to ignore may be private, so only its digest is kept.
    sources = {file.resolve(): Path(frozen.source(file)) for file in inside}
    patch = repository.diff_to({f: sources[f] for f in repository.not_ignored([*sources])})
    if patch:
        _write_masked(draft, DIFF_FILE, os.fsencode(patch))
    return {
        "commit": repository.commit(),
        "dirty": bool(patch) or repository.is_dirty(draft.folder.parent.resolve()),
        "diff": DIFF_FILE if patch else None,
    }


def _keep_copies(
    files: Iterable[Path], root: Path, draft: Draft, role: str, frozen: Frozen
) -> None:
    for file in files:
        content = Path(frozen.source(file)).read_bytes()
        _write_masked(draft, f"{role}/{_name(file, root).lstrip('/')}", content)


def _write_masked(draft: Draft, name: str, content: bytes) -> None:
    file = draft.folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(draft.secrets.in_bytes(name, content))

"""One folder a run. It appears whole or not at all, and is never overwritten."""

import difflib
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from scalelab.atomic import write_atomically
from scalelab.errors import BadInputError, ScalelabError
from scalelab.runs.envelope import envelope_of
from scalelab.runs.masking import Secrets
from scalelab.runs.unfinished import LOCK_FILE, held_folder
from scalelab_env import redact

FORMAT = 1
RECORD_FILE = "run.json"
PAGE_FILE = "report.html"
NAME_FILE = "name.txt"

Record = dict[str, Any]

LOG_PATTERNS = ("*.log", "logs/**/*.*", "**/script.log")


class UnreadableRunError(BadInputError):
    """A run's record is missing, damaged or of a newer format."""


@dataclass(frozen=True)
class Run:
    """A saved run."""

    folder: Path
    record: Record

    @property
    def name(self) -> str | None:
        return name_of(self.folder)


@dataclass
class Draft:
    """A run in progress. Files put in `folder` become part of the run when it is saved."""

    folder: Path
    destination: Path
    header: Record
    clock_start: float = field(default_factory=time.monotonic)
    secrets: Secrets = field(default_factory=Secrets)
    is_worth_keeping: bool = False
    """Whether its files stay even if no record can be saved: they may have taken hours."""

    def record(self, **body: Any) -> Record:
        """The record as it will be read back: plain JSON, with no credentials and null for NaN."""
        seconds = round(time.monotonic() - self.clock_start, 3)
        text = json.dumps({**self.header, "seconds": seconds, **body}, ensure_ascii=False)
        masked = self.secrets.in_record(json.loads(text, parse_constant=lambda _: None))
        record: Record = json.loads(redact(json.dumps(masked, ensure_ascii=False)))
        return record

    def save(self, record: Record) -> Run:
        run = _checked(Run(self.destination, record))
        for pattern in LOG_PATTERNS:
            for log in self.folder.glob(pattern):
                self.secrets.mask_log(log)
        replace_record(Run(self.folder, record))
        self.show()
        return run

    def update(self, record: Record) -> Run:
        """Show a run that goes on. It stays locked until it is saved."""
        replace_record(_checked(Run(self.folder, record)))
        self.folder = self.folder.rename(self.destination)
        return Run(self.folder, record)

    def show(self) -> None:
        self.folder.rename(self.destination)
        (self.destination / LOCK_FILE).unlink(missing_ok=True)


def replace_record(run: Run) -> None:
    write_atomically(run.folder / RECORD_FILE, to_json(run.record))


def to_json(record: Record) -> str:
    return json.dumps(record, indent=1, allow_nan=False) + "\n"


@contextmanager
def new_run(results_dir: Path, kind: str, title: str) -> Iterator[Draft]:
    """Start a run in a hidden folder, which is removed unless the draft is saved."""
    started = datetime.now(UTC)
    slug = re.sub(r"\W+", "_", title).strip("_")[:40]
    run_id = f"{started:%Y%m%d-%H%M%S}-{kind}-{slug}-{token_hex(3)}"
    folder = results_dir.absolute() / f".{run_id}"
    header = {
        "format": FORMAT,
        "id": run_id,
        "kind": kind,
        "title": title,
        "started": started.isoformat(timespec="milliseconds"),
    }
    draft = Draft(folder, folder.with_name(run_id), header)
    with held_folder(folder):
        try:
            yield draft
        except OSError as error:
            kept = f" Its files are in {draft.destination}." * draft.is_worth_keeping
            raise ScalelabError(f"The run was not recorded: {error}.{kept}") from error
        finally:
            if draft.is_worth_keeping and folder.exists():
                draft.show()


def read_run(folder: Path) -> Run:
    file = folder / RECORD_FILE
    try:
        record = json.loads(file.read_bytes())
    except OSError as error:
        raise UnreadableRunError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableRunError(f"{file} is damaged: {error}.") from error
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise UnreadableRunError(f"{file} is damaged: it has no format number.")
    if record["format"] > FORMAT:
        raise UnreadableRunError(
            f"{file} has format {record['format']}, and this scalelab reads up to format {FORMAT}. "
            "Upgrade scalelab to open it."
        )
    return _checked(Run(folder.absolute(), record))


def _checked(run: Run) -> Run:
    with reading(run):
        envelope_of(run.record)
    return run


@contextmanager
def reading(run: Run) -> Iterator[None]:
    """Turn the errors of reading a record that has lost or changed keys into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UnreadableRunError(f"{run.folder / RECORD_FILE} is damaged: {cause}.") from error


def list_runs(results_dir: Path, *, with_unrecorded: bool = True) -> tuple[list[Run], list[str]]:
    """The runs, newest first, and a message for each one that cannot be read."""
    runs, problems = [], []
    for folder in _run_folders(results_dir):
        try:
            runs.append(read_run(folder))
        except UnreadableRunError as error:
            problems += [str(error)] if with_unrecorded or (folder / RECORD_FILE).exists() else []
    return sorted(runs, key=lambda run: run.record["started"], reverse=True), problems


def latest_run(results_dir: Path, *kinds: str) -> Run:
    """The newest readable run of one of these kinds."""
    runs, problems = list_runs(results_dir)
    for run in runs:
        if run.record["kind"] in kinds:
            return run
    message = f"There is no {' or '.join(kinds)} run in {results_dir}."
    raise BadInputError("\n".join([message, *problems]))


def find_run(results_dir: Path, name: str) -> Run:
    """The run with this name, folder, `run.json` or id, or the one whose id has this part."""
    if len(named := named_folders(results_dir, name)) == 1:
        return read_run(named[0])
    for path in (Path(name), results_dir / name):
        folder = path.parent if path.name == RECORD_FILE else path
        if (folder / RECORD_FILE).is_file():
            return read_run(folder)
    folders = _run_folders(results_dir)
    matches = named or [folder for folder in folders if name in folder.name]
    if name and len(matches) == 1:
        return read_run(matches[0])
    count = f"{len(matches)} runs match" if matches else "No run matches"
    problem = f"{count} {name!r} in {results_dir}."
    if not name:
        problem = "Say which run, by its name, id or folder (RUN=)."
    elif near := difflib.get_close_matches(name, [*filter(None, map(name_of, folders))]):
        problem += f" Did you mean {' or '.join(near)}?"
    newest = "".join(
        f"\n  {folder.name}  {name_of(folder) or ''}".rstrip()
        for folder in (matches or folders)[:5]
    )
    raise BadInputError(f"{problem} The newest:{newest}" if newest else problem)


def name_of(folder: Path) -> str | None:
    try:
        return (folder / NAME_FILE).read_text("utf-8-sig", "replace").strip() or None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def named_folders(results_dir: Path, name: str) -> list[Path]:
    """One at most, unless runs were copied in by hand."""
    folders = (file.parent for file in results_dir.absolute().glob(f"[!.]*/{NAME_FILE}"))
    return sorted(folder for folder in folders if name_of(folder) == name)


def _run_folders(results_dir: Path) -> list[Path]:
    """Saved runs, also those that have been renamed or have lost their record."""
    folders = [
        folder
        for folder in results_dir.glob("[!.]*/")
        if (folder / RECORD_FILE).exists() or re.match(r"\d{8}-\d{6}-", folder.name)
    ]
    return sorted(folders, reverse=True)

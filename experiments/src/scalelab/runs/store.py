"""One folder a run. It appears whole or not at all, and is never overwritten."""

import json
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError

FORMAT = 1
RECORD_FILE = "run.json"
PAGE_FILE = "report.html"

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A saved run."""

    folder: Path
    record: Record


@dataclass
class Draft:
    """A run in progress. Files put in `folder` become part of the run when it is saved."""

    folder: Path
    destination: Path
    header: Record
    clock_start: float = field(default_factory=time.monotonic)

    def record(self, **body: Any) -> Record:
        return {**self.header, "seconds": round(time.monotonic() - self.clock_start, 3), **body}

    def save(self, record: Record) -> Run:
        (self.folder / RECORD_FILE).write_text(to_json(record), encoding="utf-8")
        self.folder.rename(self.destination)
        return Run(self.destination, record)


def to_json(record: Record) -> str:
    return json.dumps(record, indent=1, allow_nan=False) + "\n"


@contextmanager
def new_run(results_dir: Path, kind: str, title: str) -> Iterator[Draft]:
    """Start a run in a hidden folder, which is removed unless the draft is saved."""
    started = datetime.now(UTC)
    slug = re.sub(r"\W+", "_", title).strip("_")[:40]
    run_id = f"{started:%Y%m%d-%H%M%S}-{kind}-{slug}-{secrets.token_hex(3)}"
    folder = results_dir.absolute() / f".{run_id}"
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise BadInputError(f"Cannot keep results in {results_dir}: {error.strerror}.") from error
    header = {
        "format": FORMAT,
        "id": run_id,
        "kind": kind,
        "title": title,
        "started": started.isoformat(timespec="milliseconds"),
    }
    try:
        yield Draft(folder, folder.with_name(run_id), header)
    finally:
        shutil.rmtree(folder, ignore_errors=True)

"""Closes the record and the page of a watch whose watcher was killed."""

from contextlib import suppress
from pathlib import Path

from scalelab.errors import ScalelabError
from scalelab.reports.profile_page import write_profile_page
from scalelab.runs.store import read_run, replace_record
from scalelab.runs.unfinished import LOCK_FILE, is_abandoned


def finish_abandoned_watches(results_dir: Path) -> None:
    """What was last saved is their answer."""
    for lock in results_dir.glob(f"[!.]*/{LOCK_FILE}"):
        with suppress(OSError, ScalelabError):
            if is_abandoned(lock.parent) and (run := read_run(lock.parent)).record.get("watching"):
                run.record["watching"] = False
                run.record["notes"].insert(0, "The watcher was killed. This is what it last saw.")
                if run.record["verdict"] == "ok":  # nothing is known of the rest of the job
                    run.record["verdict"] = "inconclusive"
                replace_record(run)
                write_profile_page(run.folder, run.record)
                lock.unlink()

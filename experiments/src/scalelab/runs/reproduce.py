"""Running a record again in a scratch folder, and comparing the two records."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from scalelab.errors import BadInputError, ScalelabError
from scalelab.runs.as_recorded import as_recorded
from scalelab.runs.compare import (
    Difference,
    changes,
    differences,
    has_same_inputs,
    is_measured_alike,
    results,
)
from scalelab.runs.envelope import envelope_of
from scalelab.runs.masking import unmasked, with_secrets
from scalelab.runs.packs.manifest import INPUTS_FOLDER
from scalelab.runs.provenance import describe_again
from scalelab.runs.relocate import relocated, with_paths
from scalelab.runs.store import Record, Run, new_run, reading
from scalelab.workspace import MIRROR_FOLDER

Rerun = Callable[[Record, Path], Run]


@dataclass(frozen=True)
class Reproduction:
    recorded: Record
    again: Record
    """The new run's record or, if it could not run, only its provenance."""
    differences: list[Difference]
    changes: list[str]
    error: str | None = None
    by_method: list[Difference] | None = None
    """Where the way of measuring has changed: the differences that come from that alone."""
    has_own_code: bool = False

    @property
    def succeeded(self) -> bool:
        return not self.differences and self.error is None


def reproduce_run(
    run: Run,
    rerun: Rerun,
    secrets: Mapping[str, str] | None = None,
    python: Path | None = None,
    own_code: bool | None = None,
) -> Reproduction:
    """`secrets` are values that the record masks, by name. `python` replaces a project's own.

    Unless `own_code` says otherwise, only a run that came in a pack uses its own code.
    """
    own_code = (run.folder / INPUTS_FOLDER).is_dir() if own_code is None else own_code
    if "failure" in run.record:
        raise BadInputError("The script failed in that run, so it has no result to reproduce.")
    if own_code and run.record.get("against"):
        raise BadInputError("A comparison of commits needs their repository: use CODE=today.")
    with reading(run):
        # Both read all that they will need, so that damage shows before the long part.
        results(run.record), changes(run.record, run.record)
    # Python would leave __pycache__ folders beside the user's modules.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    with tempfile.TemporaryDirectory(prefix="scalelab-") as folder:
        scratch = Path(folder).resolve()
        with reading(run):
            record, mirror = relocated(run), scratch / MIRROR_FOLDER
            settings = unmasked(record["settings"], _settings_today(record))
            record["settings"] = with_secrets(settings, secrets or {})
            if python:
                _run_in(record["settings"], python)
            record = as_recorded(run, record, mirror) if own_code else record
            cwd = Path(record["cwd"])
        if not cwd.is_dir():
            raise BadInputError(f"The run was made in {cwd}, which no longer exists.")
        with contextlib.chdir(cwd):
            found = _repeat(record, rerun, scratch / "results")
    return replace(_without(str(mirror), found), has_own_code=True) if own_code else found


def _without(mirror: str, found: Reproduction) -> Reproduction:
    """With the paths that the user knows. Some files were reached by those all along."""
    recorded, again = with_paths([found.recorded, found.again], lambda p: p.removeprefix(mirror))
    root = f"{envelope_of(recorded).root}/"
    again["digests"] = with_paths(again["digests"], lambda path: path.removeprefix(root))
    error = found.error and found.error.replace(mirror, "")
    return replace(
        found, recorded=recorded, again=again, changes=changes(recorded, again), error=error
    )


def _repeat(record: Record, rerun: Rerun, results_dir: Path) -> Reproduction:
    with new_run(results_dir, record["kind"], record["title"]) as draft:
        # A run sets its own thread limits, and this is not one.
        today = draft.header | describe_again(draft, record) | {"threads": record["threads"]}
    try:
        again = rerun(record, results_dir).record
    except ScalelabError as error:
        if not Path(record["python"]["executable"]).exists() and record["settings"].get("python"):
            today |= {key: record[key] for key in ("python", "packages")}  # ours say nothing
        return Reproduction(record, today, [], changes(record, today), str(error))
    # Code that the new run did not reach has not changed on that account.
    again["digests"]["code"] = today["digests"]["code"] | again["digests"]["code"]
    different, changed = differences(record, again), changes(record, again)
    if is_measured_alike(record, again):
        return Reproduction(record, again, different, changed)
    answers = [one for one in different if "count, " not in one.subject]
    if has_same_inputs(record, again):
        return Reproduction(record, again, [], changed, by_method=answers)
    return Reproduction(record, again, answers, changed, by_method=[])


def _run_in(settings: Record, python: Path) -> None:
    if "conf_files" not in settings:
        raise BadInputError("INTERPRETER= (--python) is for a run of a Kedro project.")
    settings["python"] = str(python.absolute())


def _settings_today(record: Record) -> dict[str, str]:
    root = envelope_of(record).root
    return {
        name: (root / name).read_bytes().decode(errors="surrogateescape")
        for name in record["digests"]["settings"]
        if (root / name).is_file()
    }

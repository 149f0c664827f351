"""What a script leaves behind: its log, its files and its metrics."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest

OUTPUT_FOLDER = "output"
LOG_FILE = "script.log"
METRICS_FILE = "metrics.json"

_LARGEST_METRICS = 4 * 2**20
_TAIL_BYTES = 2000


@dataclass
class ScriptOutcome:
    status: Literal["ran", "failed"]
    error: str | None
    seconds: float
    metrics: dict[str, Any]
    outputs: dict[str, str]
    """The SHA-256 of each file in the output folder."""
    code: list[str] = field(default_factory=list)
    data: dict[str, str] = field(default_factory=dict)
    """Each file's digest, as it was read."""
    notes: list[str] = field(default_factory=list)


def read_outcome(
    folder: Path, patterns: Mapping[str, str], seconds: float, error: str | None
) -> ScriptOutcome:
    """`error` says how the script failed, if it did. What it left by then is kept."""
    output = folder / OUTPUT_FOLDER
    metrics: dict[str, Any] = {}
    if error and (last_line := _last_line(folder / LOG_FILE)):
        error = f"{error} Its last line: {last_line}"
    try:
        metrics |= _written_metrics(output / METRICS_FILE)
        metrics |= _printed_metrics(folder / LOG_FILE, patterns)
    except BadInputError as problem:
        error = error or str(problem)
    files = [Path(top, name) for top, folders, names in os.walk(output) for name in folders + names]
    # The run's folder has yet to get its final name, and a link such as best.pt must survive that.
    for link in filter(Path.is_symlink, files):
        if (target := link.readlink()).is_relative_to(output.absolute()):
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))
    outputs = {
        file.relative_to(output).as_posix(): digest(file)
        for file in sorted(files)
        if file.is_file() and not file.is_symlink()
    }
    return ScriptOutcome("failed" if error else "ran", error, round(seconds, 3), metrics, outputs)


def _written_metrics(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    if file.stat().st_size > _LARGEST_METRICS:
        raise BadInputError(
            f"{METRICS_FILE} is over 4 MiB. Put long series in a file of their own."
        )
    try:
        metrics = json.loads(file.read_bytes(), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"The script's {METRICS_FILE} is not JSON: {error}.") from error
    if not isinstance(metrics, dict):
        raise BadInputError(f'{METRICS_FILE} must name its figures, as in {{"loss": 0.5}}.')
    return metrics


def _printed_metrics(log: Path, patterns: Mapping[str, str]) -> dict[str, float | None]:
    """The last time that each was printed counts."""
    printed = {}
    with log.open(encoding="utf-8", errors="replace") as lines:
        for line in lines if patterns else ():
            for name, pattern in patterns.items():
                if found := re.findall(pattern, line):
                    printed[name] = found[-1]
    metrics = {}
    for name, pattern in patterns.items():
        if name not in printed:
            raise BadInputError(f"The script printed no {name}: no line matches '{pattern}'.")
        try:
            metrics[name] = float(printed[name])
        except ValueError:
            raise BadInputError(f"The metric {name} is no number: {printed[name]!r}.") from None
    return {name: value if math.isfinite(value) else None for name, value in metrics.items()}


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return "".join(file.read().decode(errors="replace").strip().splitlines()[-1:])

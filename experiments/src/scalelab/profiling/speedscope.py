"""The samples in speedscope's format. They name functions and lines, and hold no source."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from scalelab.atomic import write_atomically
from scalelab.profiling.judge.samples import Spent, early_and_late, spent_in
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.recording import Frame, Process
from scalelab.reports.paths import short_path
from scalelab_env import redact

SAMPLES_FILE = "samples.speedscope.json"
_SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def save_samples(
    file: Path,
    runs: Sequence[Measurement],
    in_steps: bool = True,
    relocate: Callable[[Any], Any] = lambda frames: frames,
) -> None:
    """The first profile in it is that of the flame graph. `relocate` is a notebook's."""
    numbers: dict[Frame, int] = {}
    profiles = []
    for run in reversed(runs):
        for name, process, spent in _profiles(run, in_steps):
            order = sorted(spent, key=lambda at: process.stacks[at].frames)
            stacks = ([process.frames[i] for i in process.stacks[at].frames] for at in order)
            weights = [round(spent[at], 6) for at in order]
            profile = {
                "type": "sampled",
                "name": name if run.size is None else f"size {run.size:,}, {name}",
                "unit": "seconds",
                "startValue": 0,
                "endValue": sum(weights),
                "samples": [[numbers.setdefault(f, len(numbers)) for f in s] for s in stacks],
                "weights": weights,
            }
            profiles += [profile] if spent else []
    content = {
        "$schema": _SCHEMA,
        "exporter": "scalelab",
        "shared": {"frames": relocate([*map(_described, numbers)])},
        "profiles": profiles,
    }
    write_atomically(file, redact(json.dumps(content, separators=(",", ":"))))


def _profiles(run: Measurement, in_steps: bool) -> Iterator[tuple[str, Process, Spent]]:
    yield "main thread", run.main, spent_in(run.main, in_steps)
    periods = early_and_late(run.main) if in_steps else []
    for name, (period, spent) in zip(("early", "late"), periods, strict=False):
        yield f"{name}: {period.unit}s {period.start:,.10g} to {period.end:,.10g}", run.main, spent
    for number, process in enumerate(run.processes):
        stacks = enumerate(process.stacks)
        rest = {at: s.wall for at, s in stacks if s.wall and (number or not s.is_main_thread)}
        yield f"process {number + 1}" if number else "other threads", process, rest


def _described(frame: Frame) -> dict[str, Any]:
    name = f"{frame.function} ({Path(frame.file).name}:{frame.line})"
    return {"name": name, "file": short_path(frame.file), "line": frame.line}

"""All that is known of one watched process. The past is thinned out, so it stays small."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path as File
from typing import Any

from scalelab.profiling.recorder.ledger import merged
from scalelab.profiling.recorder.live.messages import Status
from scalelab.profiling.recorder.protocol import WEIGHING_FILES
from scalelab.profiling.recorder.recording import (
    Frame,
    HeapPath,
    Path,
    Process,
    Reading,
    Stack,
    Weight,
)

_MOST_READINGS, _MOST_WEIGHINGS = 400, 60
# Past these, a stack keeps only the user's frames, and then only the last of those.
_MOST_STACKS, _MOST_STACKS_A_READING = 3000, 150

Row = tuple[Any, Weight]
"""The facts of a path, and its weight."""


@dataclass
class _Weighing:
    seconds: float
    differences: dict[Path, Row | None]
    """From the latest weighing. Most of the libraries' many paths never change."""


class History:
    def __init__(self, status: Status, is_main: bool, origin: float) -> None:
        """`origin` is when the watch began, on the agents' clock."""
        self.status, self._origin = status, origin
        self.process = Process(is_main, name=status.name, rank=status.rank)
        self.imported_at, self._is_widening = 0.0, False
        self.libraries_since: float | None = None
        self.cells: dict[str, tuple[int, str]] = {}
        self._weighings: list[_Weighing] = []
        self._latest: dict[Path, Row] = {}
        self._frames: dict[Frame, int] = {}
        self._stacks: dict[tuple[tuple[Frame, ...], bool], int] = {}

    @property
    def now(self) -> float:
        return self.process.seconds

    @property
    def level(self) -> int:
        """Without what a step frees again."""
        late = (each.usage for each in self.process.readings[-4:])
        return min(max(usage.resident, usage.in_use) + usage.device for usage in late)

    def add_status(self, status: Status) -> None:
        process, self.status = self.process, status
        process.seconds = status.seconds - self._origin
        process.readings.append(Reading(process.seconds, {}, status.usage, {}))
        process.memory_limit, process.device_limit = status.room, status.device_limit
        process.peak_bytes = max(process.peak_bytes, status.usage.resident)
        process.was_short_of_memory = status.was_short_of_memory
        self.cells |= status.cells
        process.user_files = sorted({*process.user_files, *status.user_files, *self.cells})
        self.imported_at = process.seconds if status.is_importing else self.imported_at
        if len(process.readings) > _MOST_READINGS:
            at = _least_missed([each.seconds for each in process.readings])
            process.readings[at : at + 2] = [merged(*process.readings[at : at + 2])]
            self._fold_rare_stacks(process.readings[at])

    def add_samples(self, samples: dict[tuple[tuple[Frame, ...], bool], float]) -> None:
        """Seconds, by a stack and whether it is the main thread's."""
        reading = self.process.readings[-1]
        for (frames, is_main_thread), seconds in samples.items():
            at = self._stack(frames, is_main_thread)
            self.process.stacks[at].wall += seconds
            self.process.stacks[at].cpu += seconds
            _charge(reading, at, seconds)
        self._fold_rare_stacks(reading)

    def collect_weighings(self, folder: File) -> None:
        for file in sorted(folder.glob(WEIGHING_FILES.format(f"{self.process.name}-*"))):
            text = file.read_bytes()
            file.unlink()
            try:
                content = json.loads(text)
                rows = {(*path,): (facts, Weight(*each)) for path, facts, *each in content["paths"]}
            except (ValueError, KeyError):  # the next one will do
                continue
            self.add_weighing(content["seconds"] - self._origin, rows)

    def add_weighing(self, seconds: float, rows: dict[Path, Row]) -> None:
        before, self._latest = self._latest, rows
        changed = [path for path in before.keys() | rows if before.get(path) != rows.get(path)]
        if self._is_widening:  # what is seen for the first time has not grown from nothing
            changed, self._is_widening = [path for path in changed if path in before], False
        for earlier in self._weighings:
            for path in changed:
                if earlier.differences.setdefault(path, before.get(path)) == rows.get(path):
                    del earlier.differences[path]
        self._weighings.append(_Weighing(seconds, {}))
        if len(self._weighings) > _MOST_WEIGHINGS:
            del self._weighings[_least_missed([each.seconds for each in self._weighings])]
        self.process.weighed_at = [each.seconds for each in self._weighings]

    def weigh_libraries_from_now(self) -> None:
        self.libraries_since, self._is_widening = self.now, True

    def weighed_since(self, start: float) -> Process:
        """With the paths whose weight has changed since then."""
        changed = {
            path
            for weighing in self._weighings
            if weighing.seconds >= start
            for path, row in weighing.differences.items()
            if not (row and path in self._latest and row[1].bytes == self._latest[path][1].bytes)
        }
        paths = []
        for path in sorted(changed):
            every = (each.differences.get(path, self._latest.get(path)) for each in self._weighings)
            rows = {at: row for at, row in enumerate(every) if row}
            kind, is_users, marks, limit = rows[max(rows)][0]
            weights = {at: weight for at, (_, weight) in rows.items()}
            paths.append(HeapPath(path, kind, is_users, marks, limit, weights))
        return replace(self.process, paths=paths, readings=[*self.process.readings])

    def _stack(self, frames: tuple[Frame, ...], is_main_thread: bool) -> int:
        if (frames, is_main_thread) not in self._stacks and len(self._stacks) >= _MOST_STACKS:
            frames = tuple(frame for frame in frames if frame.is_users)
            frames = frames[-1:] if len(self._stacks) >= 2 * _MOST_STACKS else frames
        if (key := (frames, is_main_thread)) not in self._stacks:
            for frame in frames:
                if self._frames.setdefault(frame, len(self._frames)) == len(self.process.frames):
                    self.process.frames.append(frame)
            self._stacks[key] = len(self.process.stacks)
            indices = [self._frames[frame] for frame in frames]
            self.process.stacks.append(Stack(indices, [], is_main_thread=is_main_thread))
        return self._stacks[key]

    def _fold_rare_stacks(self, reading: Reading) -> None:
        walls = Counter({at: wall for at, (_, _, wall) in reading.stacks.items()})
        for at, _ in walls.most_common()[_MOST_STACKS_A_READING:]:
            stack, seconds = self.process.stacks[at], reading.stacks.pop(at)[2]
            frames = (self.process.frames[index] for index in stack.frames)
            own = tuple(frame for frame in frames if frame.is_users)
            _charge(reading, self._stack(own, stack.is_main_thread), seconds)


def _charge(reading: Reading, stack: int, seconds: float) -> None:
    """A sample from outside does not say whether the thread ran or waited."""
    total = seconds + reading.stacks.get(stack, (0, 0, 0))[2]
    reading.stacks[stack] = total, 0.0, total


def _least_missed(moments: Sequence[float]) -> int:
    """The recent past stays fine, and the distant past evenly spaced."""
    now, far = moments[-1], (moments[-1] - moments[0]) / 4

    def loss(at: int) -> float:
        return (moments[at + 1] - moments[at - 1]) / min(now - moments[at - 1], far)

    return min(range(1, len(moments) - 2), key=loss)

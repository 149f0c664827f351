"""Traces a few steps, to see which line feeds each holder."""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import islice
from types import FrameType
from typing import Any

from ..ownership import UserFiles
from ..recording import Holder
from ..sampling.sampler import Sampler
from ..sampling.values import named_values
from .holders import Suspect
from .keepers import Keepers

_FEEDINGS_WANTED, _MOST_EVENTS = 3, 30_000


class FeedingWatch:
    """Traces the user's lines, and reads each suspect's gauge after each."""

    def __init__(
        self, suspects: list[Suspect], sampler: Sampler, user_files: UserFiles, frame: FrameType
    ) -> None:
        self._suspects, self._sampler, self._user_files = suspects, sampler, user_files
        self._readings = [suspect.gauge(frame) for suspect in suspects]
        self._feeders: list[Counter[tuple[int, ...]]] = [Counter() for _ in suspects]
        self._running = sampler.stacks.path(frame).user_frames
        self._events, self._is_on, self._keepers = 0, True, Keepers()
        sys.settrace(self._on_call)
        outer: FrameType | None = frame
        while outer:
            if user_files[outer.f_code.co_filename]:
                outer.f_trace = self._on_line
            outer = outer.f_back

    @property
    def has_seen_enough(self) -> bool:
        return not self._is_on or all(f.total() >= _FEEDINGS_WANTED for f in self._feeders)

    def unseen_holders(
        self, step: int, steps: int, is_passing: Callable[[int], bool]
    ) -> list[Holder]:
        """The heaviest that the last `steps` have shown. `is_passing` says, of a value's id,
        whether what keeps it is a buffer that will let it go."""
        frames, keepers = self._sampler.stacks.frames, self._keepers
        lasting = (
            pair for pair in keepers.kept.most_common() if not is_passing(keepers.latest[pair[0]])
        )
        return [
            Holder("unseen", name, "", step, 1, size / steps, fed_at=[frames[at] for at in path])
            for (name, path), size in islice(lasting, 1)
        ]

    def stop(self) -> None:
        self._is_on = False
        self._prefer_keepers()
        if sys.gettrace() == self._on_call:
            sys.settrace(None)
        frame: FrameType | None = sys._getframe()
        while frame:
            frame.f_trace = None if frame.f_trace == self._on_line else frame.f_trace
            frame = frame.f_back

    def _prefer_keepers(self) -> None:
        """The line that keeps an instance says more than the one that makes it."""
        for holder in (suspect.holder for suspect in self._suspects):
            takers = self._keepers.takers[holder.type]
            if takers and holder.kind == "instances" and not holder.is_chain:
                [(path, _)] = takers.most_common(1)
                holder.fed_at = [self._sampler.stacks.frames[at] for at in path]

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        code = frame.f_code  # a comprehension is part of its statement, and would use up the events
        if not self._user_files[code.co_filename] or code.co_name.endswith("comp>"):
            return None
        return self._on_line(frame, event, arg)

    def _on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        if not self._is_on:
            return None
        self._sampler.suspend()
        try:
            self._read_gauges(frame)
            if event == "call":
                self._note_aliases(frame)
            here = self._sampler.stacks.path(frame).user_frames
            self._keepers.after_statement(frame, here, event == "return", arg)
            following = frame.f_back if event == "return" else frame
            self._running = self._sampler.stacks.path(following).user_frames
            self._events += 1
            if self._events > _MOST_EVENTS:
                self.stop()
        except Exception:
            self.stop()
        finally:
            self._sampler.resume()
        return self._on_line

    def _note_aliases(self, frame: FrameType) -> None:
        holders = {suspect.identity: suspect.holder for suspect in self._suspects}
        for name, value in named_values(frame):
            if (holder := holders.get(id(value))) and name not in holder.aliases:
                holder.aliases.append(name)

    def _read_gauges(self, frame: FrameType) -> None:
        for at, suspect in enumerate(self._suspects):
            before, now = self._readings[at], suspect.gauge(frame)
            if now is None:
                continue
            self._readings[at] = now
            is_fed = (
                now > before if isinstance(now, int) and isinstance(before, int) else now != before
            )
            if self._running and before is not None and is_fed:
                self._feeders[at][self._running] += 1
                path = self._feeders[at].most_common(1)[0][0]
                suspect.holder.fed_at = [self._sampler.stacks.frames[index] for index in path]

"""Looks for what grows with the steps, once their time or memory seems to.

It takes a census at two steps, and then traces a few steps to see which line feeds each holder.
"""

import gc
import sys
import time
from copy import deepcopy
from functools import partial
from types import CodeType, FrameType
from typing import Any

from ..ownership import UserFiles
from ..recording import Frame, Holder, Process, Timeline
from ..sampling.sampler import Sampler
from .census import Census, take_census, user_scopes, user_variables
from .feeding import FeedingWatch
from .hints import hint_of_growth, is_rise_unexplained
from .holders import (
    Suspect,
    growing_containers,
    growing_instances,
    growing_variables,
    in_level_containers,
    recorders_containers,
)
from .usage import cuda_limit, memory_limit

_LEAST_STEPS_APART, _MOST_WATCHED, _LEAST_WATCHED = 6, 10, 4
# Unless the last found something, a further hunt must leave the script nearly all of the time.
_SHARE_OF_TIME, _FREE_SECONDS = 0.02, 1.0
_SECONDS_AN_OBJECT = 1e-6


class Hunt:
    def __init__(self, probe: object, sampler: Sampler, user_files: UserFiles) -> None:
        self.holders: list[Holder] = []
        self._of_other_loops: list[Holder] = []
        self._probe, self._sampler, self._user_files = probe, sampler, user_files
        self._first: Census | None = None
        self._watch: FeedingWatch | None = None
        self._site, self._next_step, self._cost = -1, 0, 0.0
        self._followed: list[tuple[Suspect, object]] = []
        self._watched_from, self._lengths = 0, dict[int, int]()
        self._collector_off_at: list[Frame] = []
        self._memory_limit = memory_limit()
        self._note_who_disables_collection()

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    def between_steps(self, timeline: Timeline, step: int, now: float, frame: FrameType) -> None:
        if timeline.site != self._site:
            self._turn_to(timeline.site)
            self._followed = []
        started = time.perf_counter()
        self._follow_containers(step, frame)
        if self._watch:
            steps = step - self._watched_from
            if step >= self._next_step or (self._watch.has_seen_enough and steps >= _LEAST_WATCHED):
                is_passing = partial(
                    in_level_containers, lengths=self._lengths, roots=self._roots(frame)
                )
                self.holders += self._watch.unseen_holders(step, max(1, steps - 1), is_passing)
                self.finish()
                self._next_step = 2 * step
        elif step < self._next_step:
            return
        elif self._first:
            self._compare(self._first, step, frame)
        elif self._is_worth_a_hunt(timeline, now):
            self._first = take_census(step, self._roots(frame))[0]
            self._next_step = step + max(_LEAST_STEPS_APART, step // 4)
        else:
            return
        self._cost += time.perf_counter() - started

    def lengthen_steps(self, site: int, factor: float) -> None:
        """The loop around the step is now the step, and one of its trips is this many of those."""
        found, self.holders = self.holders, [*map(deepcopy, self.holders)]
        self._turn_to(site)
        for holder in found:
            holder.step = round(holder.step / factor)
            holder.lengths = [(round(step / factor), length) for step, length in holder.lengths]
            holder.items_per_step *= factor
            holder.bytes_per_step *= factor
        self.holders = found

    def note_in(self, process: Process) -> None:
        process.holders, codes = self._all_holders(), self._sampler.stacks.codes
        process.memory_limit, process.cuda_limit = self._memory_limit, cuda_limit()
        for holder in process.holders:
            name = holder.name.rpartition(".")[2]
            holder.read_by = [
                at
                for at, code in enumerate(codes)
                if (_is_method_of(holder.type, code) if holder.is_chain else name in code.co_names)
            ]

    def finish(self) -> None:
        if self._watch:
            self._watch.stop()
            self._watch = None
            # To follow a container keeps it alive, so only those that the script feeds are.
            self._followed = [pair for pair in self._followed if pair[0].holder.fed_at]

    def _turn_to(self, site: int) -> None:
        self.finish()
        found = self._all_holders()
        self.holders = [holder for holder in found if holder.site == site]
        self._of_other_loops = [holder for holder in found if holder.site != site]
        self._site, self._first, self._next_step, self._cost = site, None, 0, 0.0

    def _all_holders(self) -> list[Holder]:
        for holder in self.holders:
            holder.site = self._site
        return [*self._of_other_loops, *self.holders]

    def _is_worth_a_hunt(self, timeline: Timeline, now: float) -> bool:
        weighed = (holder.bytes_per_step for holder in self.holders if holder.kind != "unseen")
        if is_rise_unexplained(timeline.buckets, max(weighed, default=0)):
            return True  # whatever it costs: each hunt waits for the steps to double
        left = _FREE_SECONDS * bool(self.holders) + _SHARE_OF_TIME * now - self._cost
        hint = hint_of_growth(timeline.buckets, self._user_lines) if left >= 0 else None
        if hint == "faint":  # it may be noise, so this hunt too must fit into the time
            return _SECONDS_AN_OBJECT * sys.getallocatedblocks() <= left
        return hint == "clear"

    def _user_lines(self, index: int) -> list[int]:
        """Its frames, and its loops as negative numbers."""
        stacks = self._sampler.stacks
        stack = stacks.entries[index].stack
        own = [at for at in stack.frames if stacks.frames[at].is_users]
        return [*own, *(~site for site in stack.within)]

    def _roots(self, frame: FrameType) -> Any:
        modules = self._user_files.modules()
        return user_variables(user_scopes(frame, modules, self._user_files))

    def _compare(self, before: Census, step: int, frame: FrameType) -> None:
        roots, own = self._roots(frame), recorders_containers(self._probe)
        now, containers = take_census(step, roots)
        in_containers = growing_containers(before, now, containers, roots, own)
        others = growing_variables(before, now, roots)
        instances = growing_instances(before, now, self._user_files)
        suspects = [*in_containers[:_MOST_WATCHED], *others, *instances]
        # A variable that was seen to grow may by now be too large to weigh.
        too_large = {variable.name for variable in roots.keys() - now.weights.keys()}
        earlier = [
            h for h in self.holders if h.kind in ("variable", "graph") and h.name in too_large
        ]
        self.holders, self._first = [*(suspect.holder for suspect in suspects), *earlier], None
        for holder in self.holders:
            if holder.kind == "garbage" and self._collector_off_at:
                holder.made_at = self._collector_off_at[-1][:2]
        self._followed = []
        self._lengths = {
            key: now.lengths[key] for key in now.lengths.keys() & map(id, roots.values())
        }
        self._next_step, self._watched_from = step + (step - before.step), step
        if sys.gettrace() is None:
            self._followed = [(each, each.gauge(frame)) for each in in_containers[:_MOST_WATCHED]]
            self._watch = FeedingWatch(suspects, self._sampler, self._user_files, frame)

    def _follow_containers(self, step: int, frame: FrameType) -> None:
        """Another census may cost too much, and their lengths alone say whether they still grow."""
        for at, (suspect, before) in enumerate(self._followed):
            now = suspect.gauge(frame)
            self._followed[at] = suspect, now
            if isinstance(now, int) and isinstance(before, int):
                suspect.holder.lengths[-1] = step, now
                if now > before:
                    suspect.holder.step = step

    def _note_who_disables_collection(self) -> None:
        disable, stacks = gc.disable, self._sampler.stacks

        def note_and_disable() -> None:
            self._collector_off_at = stacks.user_path(stacks.path(sys._getframe(1)))
            disable()

        gc.disable = note_and_disable


def _is_method_of(kind: str, code: CodeType) -> bool:
    """Python 3.10 does not say."""
    return getattr(code, "co_qualname", "").split(".")[-2:-1] == [kind]

"""Follows the steps of a run: which they are, when to read the books, and when to stop."""

from collections.abc import Callable
from pathlib import Path
from types import FrameType

from ..heap.snapshot import Snapshots
from ..ledger import Ledger
from ..protocol import PROFILE_FILE, Task
from ..sampling.functions import FunctionProfile
from ..sampling.sampler import Sampler
from ..sampling.stacks import Chain, Entry
from .counters import Counter, Counters
from .election import Election

_CPROFILE_SECONDS = 0.05
# At this many counts a second, counting costs half a percent.
_TOO_HOT = 50_000
# A loop in a torch script may only be loading data, or scoring the untrained model, so it gets
# longer to reach the model or, once it has an optimizer, a backward pass.
_PATIENCE, _WAITING_SECONDS = 10, 60.0
# A reading waits for the end of a step, where memory is always in the same phase, up to this.
_LATEST_READING = 2


class Follower:
    def __init__(
        self,
        task: Task,
        counters: Counters,
        sampler: Sampler,
        profile: FunctionProfile,
        snapshots: Snapshots | None,
    ) -> None:
        self.election = Election(counters.backward)
        self.ledger = Ledger(self.election.counts, snapshots)
        self.is_watched: Callable[[], bool] = lambda: False
        self.waits_for_model, self.waits_for_passes = False, task.trains
        self.began: dict[Counter, float] = {}
        """When each that has been taken for the step did."""
        self._task, self._counters, self._sampler = task, counters, sampler
        self._profile, self._counts = profile, dict[Counter, int]()
        self._held_at, self._has_seen_model = 0.0, False
        self._profiled: Counter | None = None
        self._profile_ends = 0.0

    @property
    def seconds_of_steps(self) -> float:
        step = self.election.step
        return self._sampler.seconds - self.began[step] if step in self.began else 0.0

    @property
    def _may_be_loading(self) -> bool:
        is_to_come = self.waits_for_passes or (self.waits_for_model and not self._has_seen_model)
        return is_to_come and not self._counters.backward.value

    def on_sample(self, entry: Entry, chain: Chain, cpu: float, idle: float, wall: float) -> None:
        # To wait outside any loop says nothing against a loop in another thread.
        self.election.note(chain, (wall - idle * (not chain.counters)) if wall else cpu)
        if self.waits_for_model and not self._has_seen_model:
            self._has_seen_model = any(code.co_name == "_call_impl" for code in chain.codes)
        self.ledger.charge(entry.index, cpu, idle, wall, self._sampler.yardstick)
        is_profiled = self._profile.is_open and self._task.mode == "steps"
        self.ledger.is_slowed |= is_profiled or self.is_watched()

    def after_sample(self) -> None:
        now, step = self._sampler.seconds, self.election.step
        if self.ledger.lateness(now) >= (_LATEST_READING if step else 1):
            self.ledger.read(now)
        if step and (self.ledger.lateness(now) >= 1 or self._profile_ends):
            step.is_armed = True

    def hold_election(self) -> None:
        now = self._sampler.seconds
        self.election.hold()
        if (step := self.election.step) and step not in self.began:
            if self.began.keys().isdisjoint(self.election.around_and_within(step)):
                self.ledger.begin_phase(now)
                if self._task.mode == "steps":
                    self._sampler.begin_finely()
            self.began[step] = now - self.election.seconds_in(step)
            step.is_armed = step.is_counting = True
        if self._task.mode == "steps":
            self._retire_hot_counters(now - self._held_at)
        self._held_at = now

    def is_out_of_time(self) -> bool:
        limit = self._task.seconds
        if limit is None:  # a loop that is past `steps` was only let run on for a time
            step, steps = self.election.step, self._task.steps
            is_past = bool(step and steps and step.value > steps and not self._task.trains)
            return is_past and self._may_be_loading and self.seconds_of_steps > _WAITING_SECONDS
        patience = _PATIENCE if self._may_be_loading else 1
        if self.election.step is None:
            return self._sampler.seconds >= _PATIENCE * limit
        return self.seconds_of_steps >= patience * limit

    def on_trip(self, counter: Counter, frame: FrameType) -> bool:
        """Called between two trips of an armed counter. Returns whether to stop the script."""
        is_pass = counter is self._counters.backward
        done, limit = counter.value - (not is_pass), self._task.steps
        if done == limit:  # no sample may have shown yet which loops lie around this one
            self.election.note(self._sampler.stacks.path(frame), 0.0)
        if (is_pass and self.election.step is not counter) or done == limit:
            self.hold_election()
        if is_step := counter is self.election.step:
            self._between_steps(counter)
        if limit is None or done < limit or self._may_be_loading:
            return is_step and self.is_out_of_time()
        step = self.election.step
        return is_pass or (done == limit and counter is self.election.step_around(step or counter))

    def finish(self) -> None:
        if self._profiled and self._profile.is_open:
            self._profile.close(Path(self._task.folder, PROFILE_FILE))

    def _between_steps(self, step: Counter) -> None:
        now = self._sampler.seconds
        if self.ledger.lateness(now) >= 1:
            self.ledger.read(now)
        step.is_armed |= self.is_watched()  # torch's operators are, for a count of steps
        if self._task.mode == "steps" and self._task.with_cprofile and not self.is_watched():
            if self._profile.is_open and now >= self._profile_ends:
                self._profile.close(Path(self._task.folder, PROFILE_FILE))
                self._profile_ends = 0.0
            elif not self._profile.is_open and self._profiled is not step:
                self._profiled, self._profile_ends = step, now + _CPROFILE_SECONDS
                self._profile.open(hidden=True)

    def _retire_hot_counters(self, seconds: float) -> None:
        for counter in self._counters.all:
            if counter.site.kind in ("loop", "call") and not self.election.may_be_step(counter):
                before, self._counts[counter] = self._counts.get(counter, 0), counter.value
                if self._counts[counter] - before > _TOO_HOT * max(seconds, 0.01):
                    counter.is_counting = False

"""Follows the steps of a run: keeps their timeline, takes closer looks, and says when to stop."""

from collections.abc import Callable
from pathlib import Path
from types import FrameType

from ..memory.hints import are_steps_level
from ..memory.hunt import Hunt
from ..memory.usage import Usage, UsageMeter
from ..protocol import PROFILE_FILE, Task
from ..recording import Timeline
from ..sampling.functions import FunctionProfile
from ..sampling.sampler import Sampler
from ..sampling.stacks import Chain, Entry
from .counters import Counter, Counters
from .election import MOST_FOLLOWED, Election
from .timeline import TimelineWriter

_MOST_TIMELINES = 2 * MOST_FOLLOWED
_CPROFILE_SECONDS = 0.1
# At this many counts a second, counting costs half a percent.
_TOO_HOT = 50_000
# A loop in a torch script may only be loading data, or scoring the untrained model, so it gets
# longer to reach the model or, once it has an optimizer, a backward pass.
_PATIENCE, _LOADING_SECONDS, _WAITING_SECONDS = 10, 1.0, 60.0


class Follower:
    def __init__(
        self,
        task: Task,
        counters: Counters,
        sampler: Sampler,
        profile: FunctionProfile,
        hunt: Hunt | None,
    ) -> None:
        self.election = Election(counters.backward)
        self.is_slowed: Callable[[], bool] = lambda: False
        self.waits_for_model, self.waits_for_passes = False, task.trains
        self._task, self._counters, self._sampler = task, counters, sampler
        self._profile, self._hunt, self.meter = profile, hunt, UsageMeter()
        self._writers: dict[Counter, TimelineWriter] = {}
        self._began: dict[Counter, float] = {}
        self._counts: dict[Counter, int] = {}
        self._held_at, self._has_seen_model = 0.0, False
        self._slowed: set[Counter] = set()
        """Those whose open bucket the probe has slowed."""
        self._profiled: Counter | None = None
        self._profile_ends = 0.0

    @property
    def timelines(self) -> list[Timeline]:
        return [writer.timeline for step, writer in self._writers.items() if step in self._began]

    @property
    def seconds_of_steps(self) -> float:
        step = self.election.step
        return self._sampler.seconds - self._began[step] if step in self._began else 0.0

    @property
    def _may_be_loading(self) -> bool:
        is_to_come = self.waits_for_passes or (self.waits_for_model and not self._has_seen_model)
        return is_to_come and not self._counters.backward.value

    def on_sample(self, entry: Entry, chain: Chain, cpu: float, wall: float, faults: int) -> None:
        self.election.note(chain, wall or cpu)
        if self.waits_for_model and not self._has_seen_model:
            self._has_seen_model = any(code.co_name == "_call_impl" for code in chain.codes)
        for counter in self.election.followed:
            if writer := self._writers.get(counter):
                writer.charge(entry.index, cpu, wall, faults, self._sampler.yardstick)
            is_due = not writer or writer.is_due(self._sampler.seconds)
            counter.is_armed |= is_due or bool(self._hunt and self._profile.is_open)

    def hold_election(self) -> None:
        earlier, followed, now = self.election.step, self.election.followed, self._sampler.seconds
        self.election.hold()
        if (step := self.election.step) and step is not earlier:
            self._began.setdefault(step, now - self.election.seconds_in(step))
            step.is_armed = step.is_counting = True
            if self._hunt and earlier and step in followed:
                self._hunt.lengthen_steps(step.index, earlier.value / max(1, step.value))
            self._slowed.update(self.election.followed if self.is_slowed() else ())
        if self._hunt:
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
        if (is_pass and self.election.step is not counter) or done == limit:
            self.hold_election()
        is_step = counter is self.election.step
        if is_step:
            self._between_steps(counter, done, frame)
        elif counter in self.election.followed:
            self._close_bucket(counter, done)
        counter.is_armed |= is_pass and limit is not None
        if limit is None or done < limit or self._may_be_loading:
            return is_step and self.is_out_of_time()
        step = self.election.step
        return is_pass or (done == limit and counter is self.election.step_around(step or counter))

    def finish(self) -> None:
        if self._profiled and self._profile.is_open:
            self._profile.close(Path(self._task.folder, PROFILE_FILE))
        if self._hunt:
            self._hunt.finish()

    def _between_steps(self, step: Counter, done: int, frame: FrameType) -> None:
        now, hunt = self._sampler.seconds, self._hunt
        is_due, writer = self._close_bucket(step, done), self._writers[step]
        if is_due:
            self._sampler.may_relax = bool(hunt) and are_steps_level(writer.timeline.buckets)
        is_slowed = False
        if hunt:
            if self._task.with_cprofile and not self.is_slowed():
                self._profile_some_steps(step, now)
            may_be_loading = self._may_be_loading and self.seconds_of_steps < _LOADING_SECONDS
            if not (self._profile.is_open or self.is_slowed() or may_be_loading):
                with self.meter.excluding():
                    hunt.between_steps(writer.timeline, done, now, frame)
            is_slowed = self._profile.is_open or hunt.is_watching or self.is_slowed()
        self._slowed.update(self.election.followed if is_slowed else ())
        # A call at each trip would take a quick loop far longer than cProfile's window.
        step.is_armed |= is_slowed and not self._profile.is_open

    def _close_bucket(self, counter: Counter, done: int) -> bool:
        """Returns whether one was due."""
        now = self._sampler.seconds
        if counter not in self._writers:
            if len(self._writers) >= _MOST_TIMELINES:
                others = self._writers.keys() - self.election.followed
                del self._writers[min(others, key=self.election.seconds_in)]
            self._writers[counter] = TimelineWriter(counter.index, done, now)
        if is_due := self._writers[counter].is_due(now):
            usage = self.meter.read() if self._hunt else Usage(0, 0, 0)
            is_slowed = counter in self._slowed or self.is_slowed()
            self._writers[counter].close(done, now, usage, is_slowed)
            self._slowed.discard(counter)
        return is_due

    def _profile_some_steps(self, step: Counter, now: float) -> None:
        if self._profile.is_open and now >= self._profile_ends:
            self._profile.close(Path(self._task.folder, PROFILE_FILE))
        elif not self._profile.is_open and self._profiled is not step:
            self._profiled, self._profile_ends = step, now + _CPROFILE_SECONDS
            self._profile.open(hidden=True)

    def _retire_hot_counters(self, seconds: float) -> None:
        for counter in self._counters.all:
            if counter.site.kind in ("loop", "call") and not self.election.may_be_step(counter):
                before, self._counts[counter] = self._counts.get(counter, 0), counter.value
                if self._counts[counter] - before > _TOO_HOT * max(seconds, 0.01):
                    counter.is_counting = False

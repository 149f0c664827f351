"""When a process's steps ran. They word a result, and give a slowdown something to be slower at."""

from dataclasses import dataclass

from scalelab.profiling.judge.trend import value_at
from scalelab.profiling.recorder.recording import BACKWARD, Process, Reading

# This share of the steps fills caches and pools, and is left out.
_WARM_UP = 0.1


@dataclass
class Steps:
    site: int
    readings: list[Reading]
    """From the first that counts one to the one that counts the last."""

    @property
    def start(self) -> float:
        return self.readings[0].seconds

    @property
    def end(self) -> float:
        return self.readings[-1].seconds

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def done(self, reading: Reading) -> int:
        return reading.counts.get(self.site, 0)

    def done_at(self, seconds: float) -> float:
        return value_at([(each.seconds, self.done(each)) for each in self.readings], seconds)

    def same_in(self, own: Process, other: Process) -> "Steps | None":
        """These are those of `own`, and `other` is of another run."""
        site = own.sites[self.site]
        return steps_at(other, other.sites.index(site)) if site in other.sites else None

    def seconds_at(self, done: float) -> float:
        return value_at([(self.done(each), each.seconds) for each in self.readings], done)


def after_warm_up(start: float, end: float) -> float:
    return start + _WARM_UP * (end - start)


def steps_at(process: Process, site: int) -> Steps | None:
    counted = [reading for reading in process.readings if reading.counts.get(site)]
    if not counted:
        return None
    last = next(at for at, r in enumerate(counted) if r.counts[site] == counted[-1].counts[site])
    return Steps(site, counted[: last + 1])


def steps_of(process: Process) -> Steps | None:
    """Training if there is any. Otherwise the last long loop."""
    loops = _elected(process)
    training = [steps for steps in loops if process.sites[steps.site] == BACKWARD]
    long = [steps for steps in loops if steps.seconds >= max(s.seconds for s in loops) / 10]
    return next(reversed(training or long), None)


def phases_of(process: Process) -> list[Steps]:
    """Its steps, and each loop that was over before those and took at least half as long."""
    phases = [steps] if (steps := steps_of(process)) else []
    for earlier in reversed(_elected(process)) if steps else ():
        if steps and earlier.end <= phases[-1].start and earlier.seconds >= steps.seconds / 2:
            phases.append(earlier)
    return phases


def _elected(process: Process) -> list[Steps]:
    return [steps for site in process.elected if (steps := steps_at(process, site))]

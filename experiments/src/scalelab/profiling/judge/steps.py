"""Which are a process's steps, and when they ran. The recorder's election only follows them."""

from dataclasses import dataclass

from scalelab.profiling.judge.lines import line_at
from scalelab.profiling.judge.trend import value_at
from scalelab.profiling.model.result import Line
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import BACKWARD, Process, Reading, Site
from scalelab.profiling.recorder.steps.election import LEAST_STEPS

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


def step_of(process: Process) -> Site | None:
    """What the result counts as a step. A quick run may end before any loop has been followed."""
    if process.passes:
        return BACKWARD
    if followed := steps_of(process):
        return process.sites[followed.site]
    counted = zip(process.sites, process.counts, strict=True)
    loops = {site: count for site, count in counted if site.kind == "loop" and count >= LEAST_STEPS}
    in_imports = loops_of_imports(process)
    return min(loops, key=lambda site: (site in in_imports, loops[site]), default=None)


def loops_of_imports(process: Process) -> set[Site]:
    """Those that were seen to repeat only while a module was imported."""
    seen: dict[bool, set[int]] = {True: set(), False: set()}
    for stack in process.stacks:
        seen[process.is_importing(stack)].update(stack.within)
    return {process.sites[at] for at in seen[True] - seen[False]}


def line_of(step: Site | None, process: Process, sources: Sources) -> Line | None:
    if step != BACKWARD:
        return step and line_at(sources, step.file, step.line)
    most = max(process.passes, key=lambda each: each.count, default=None)
    return line_at(sources, *most.path[-1][:2]) if most and most.path else None


def phases_of(process: Process) -> list[Steps]:
    """Its steps, and each loop that was over before those and took at least half as long."""
    phases = [steps] if (steps := steps_of(process)) else []
    for earlier in reversed(_elected(process)) if steps else ():
        if steps and earlier.end <= phases[-1].start and earlier.seconds >= steps.seconds / 2:
            phases.append(earlier)
    return phases


def _elected(process: Process) -> list[Steps]:
    return [steps for site in process.elected if (steps := steps_at(process, site))]

"""Chooses, as the script runs, which loop or callback is its step."""

from collections import defaultdict

from ..sampling.stacks import Chain
from .counters import Counter

LEAST_STEPS = 13
"""Fewer trips are folds, seeds, layers or the months of a year."""

# A loop within another is the step only if its trips are slow and make up all of the outer one's,
# as the batches of an epoch do.
_SLOW_TRIP, _WHOLE = 0.001, 0.9
_LASTING = 0.05


class Election:
    def __init__(self, backward: Counter) -> None:
        self.step: Counter | None = None
        self._around: list[Counter] = []
        """The step, and what repeats it: that may yet turn out to be the step."""
        self._backward = backward
        self._recent: dict[Chain, float] = defaultdict(float)
        self._seconds: dict[Counter, float] = defaultdict(float)
        self._outer: dict[Counter, Counter | None] = {}
        self._absent, self._seen = 0.0, set[Counter]()

    def note(self, chain: Chain, wall: float) -> None:
        if chain not in self._recent:
            self._seen.update(chain.counters)
        self._recent[chain] += wall

    def may_be_step(self, counter: Counter) -> bool:
        is_callback = counter.site.kind == "call" and self._seconds.get(counter)
        return counter in self._around or bool(is_callback and self.step is None)

    def counts(self) -> dict[int, int]:
        return {counter.index: counter.value for counter in (self._backward, *self._seen)}

    def around_and_within(self, counter: Counter) -> set[Counter]:
        within = (each for each in self._outer if counter in self._outwards(each))
        return {*self._outwards(counter), *within}

    def seconds_in(self, counter: Counter) -> float:
        return self._seconds[counter]

    def step_around(self, counter: Counter) -> Counter:
        """The step that this one is only a part of, or itself."""
        outer = self._outer.get(counter)
        return (
            counter
            if outer is None or self._stands_alone(counter, outer)
            else self.step_around(outer)
        )

    def hold(self) -> None:
        self._elect()
        self._around = self._outwards(self.step) if self.step else []

    def _elect(self) -> None:
        recent, self._recent = self._recent, defaultdict(float)
        shares: dict[Counter, float] = defaultdict(float)
        for chain, wall in recent.items():
            for outer, counter in zip([None, *chain.counters], chain.counters, strict=False):
                shares[counter] += wall
                self._seconds[counter] += wall
                self._outer.setdefault(counter, outer)
        total = sum(recent.values())
        if self._backward.value:
            self.step = self._backward
            return
        running = [counter for counter in shares if shares[counter] > total / 2]
        running.sort(key=self._depth)
        ready = [counter for counter in running if self._trips_per_entry(counter) >= LEAST_STEPS]
        if self.step is None:
            slow = [
                counter for counter in running if counter.value > 1 and self._seconds[counter] > 1
            ]
            self.step = next(iter(ready or slow or self._callbacks(shares, running)), None)
        elif self.step not in shares:
            self._absent += total
            if ready and self._absent > self._seconds[self.step] / 10:
                self.step, self._absent = ready[0], 0.0
        else:
            self._absent = 0.0
            if ready and self._trips_per_entry(self.step) < LEAST_STEPS:
                self.step = ready[0]
            elif ready and self.step_around(self.step) is not self.step:
                self.step = min(ready[0], self.step, key=self._depth)

    def _callbacks(self, shares: dict[Counter, float], running: list[Counter]) -> list[Counter]:
        """Where the loop is a library's, the function that it calls may take little of the time."""
        called = [counter for counter in shares if counter.site.kind == "call" and not running]
        lasting = [c for c in called if c.value >= LEAST_STEPS and self._seconds[c] > _LASTING]
        return sorted(lasting, key=self._depth)

    def _stands_alone(self, counter: Counter, outer: Counter) -> bool:
        seconds = self._seconds[counter]
        return (
            seconds >= _SLOW_TRIP * counter.value
            and seconds >= _WHOLE * self._seconds[outer]
            and self._trips_per_entry(counter) >= LEAST_STEPS
        )

    def _trips_per_entry(self, counter: Counter) -> float:
        outer = self._outer.get(counter)
        return counter.value / max(1, outer.value if outer else 1)

    def _depth(self, counter: Counter) -> int:
        return len(self._outwards(counter))

    def _outwards(self, counter: Counter) -> list[Counter]:
        seen = [counter]
        while (outer := self._outer.get(seen[-1])) and outer not in seen:
            seen.append(outer)
        return seen

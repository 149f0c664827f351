"""The one rule by which anything is said to grow as a run goes on, be it bytes or seconds."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise
from math import exp, sqrt
from operator import sub
from statistics import correlation
from typing import Literal, NamedTuple

Course = Literal["level", "stopped", "twice", "fading", "rising"]
Point = tuple[float, float]

_WORST_LAST: tuple[Course, ...] = ("level", "stopped", "twice", "fading", "rising")
# A rise is a climb by twice the noise and by a tenth of the whole. One is a change of phase, and
# two may be as well.
_NOISES, _SHARE_OF_WHOLE, _LEAST_RISES = 2, 0.1, 3
# Growth whose second half is less than this much of its first may be nearing a limit.
_FADING = 0.5


class Trend(NamedTuple):
    course: Course = "level"
    start: float = 0.0
    end: float = 0.0
    rise: float = 0.0
    level: float = 0.0
    """At the end."""
    rises: int = 0

    @property
    def goes_on(self) -> bool:
        return self.course in ("fading", "rising")

    @property
    def has_doubled(self) -> bool:
        return self.rise > self.level / 2

    @property
    def slope(self) -> float:
        return self.rise / (self.end - self.start) if self.end > self.start else 0.0


def trend_of(points: Sequence[Point], are_logs: bool = False) -> Trend:
    """The later half is also judged alone, since a large rise that is over can hide a small one.
    It must reach a new height, which the last ramp of a saw-tooth does not.

    With `are_logs`, the values are logarithms, in which a steady rise would seem to fade and stop.
    """
    if len(points) < _LEAST_RISES:
        return Trend()
    whole, middle = _trend(points, _FADING, are_logs), (points[0][0] + points[-1][0]) / 2
    half = bisect_left(points, middle, key=lambda point: point[0])
    later = _trend(points[half:], sqrt(_FADING), are_logs)
    is_new = later.level - max(value for _, value in points[: half + 1]) > later.rise / 2
    is_worse = _WORST_LAST.index(later.course) > _WORST_LAST.index(whole.course)
    return later if later.goes_on and is_new and is_worse else whole


def _trend(points: Sequence[Point], fading: float, are_logs: bool) -> Trend:
    """It goes on if it has not paused for longer than it did between two earlier rises."""
    moments, values = zip(*points, strict=True)
    fit = _never_falling(values)
    noise = sqrt(sum((a - b) ** 2 for a, b in zip(fit, values, strict=True)) / len(fit))
    # What it has once given back, it may again.
    noise = max(noise, max(map(sub, accumulate(values, max), values)) / 4)
    whole = fit[-1] - fit[0]
    rises, reached = list[Point](), fit[0]
    for moment, level in zip(moments, fit, strict=True):
        if level - reached > max(_NOISES * noise, _SHARE_OF_WHOLE * whole):
            rises, reached = [*rises, (moment, level)], level
    if len(rises) < 2:
        return Trend(
            "stopped" if rises else "level", moments[0], moments[-1], whole, fit[-1], len(rises)
        )
    first = max(at for at, level in enumerate(fit) if level <= fit[0] + _SHARE_OF_WHOLE**2 * whole)
    found = Trend("rising", moments[first], moments[-1], fit[-1] - fit[first], fit[-1], len(rises))
    # At a steady pace, a rise by the same share takes longer the higher it starts.
    pauses = (
        (later - earlier) * (exp(reached - level) if are_logs else 1)
        for (earlier, level), (later, _) in pairwise(rises)
    )
    if moments[-1] - rises[-1][0] > max(pauses):
        return found._replace(course="stopped")
    if len(rises) < _LEAST_RISES:
        return found._replace(course="twice")
    fit = [*map(exp, fit)] if are_logs else fit
    halfway = value_at([*zip(moments, fit, strict=True)], (found.start + found.end) / 2)
    is_fading = fit[-1] - halfway < fading * (halfway - fit[first])
    return found._replace(course="fading") if is_fading else found


def best_climb(values: Sequence[float]) -> tuple[int, int]:
    """Of all steady climbs from one level to another, the one that fits best: how many places it
    takes, and how many follow it."""
    places = range(len(values))

    def fit(climb: tuple[int, int]) -> float:
        return correlation([min(max(at, climb[0]), climb[1]) for at in places], values)

    start, end = max(combinations(places, 2), key=fit)
    return end - start, places[-1] - end


def value_at(points: Sequence[Point], moment: float) -> float:
    at = min(bisect_left(points, moment, key=lambda point: point[0]), len(points) - 1)
    (before, low), (after, high) = points[max(0, at - 1)], points[at]
    share = min(1.0, (moment - before) / (after - before)) if after > before else 1.0
    return low + share * (high - low)


def _never_falling(values: Sequence[float]) -> list[float]:
    """Isotonic regression: neighbours that are out of order are pooled."""
    pools: list[tuple[float, int]] = []
    for value in values:
        total, count = value, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier = pools.pop()
            total, count = total + earlier[0], count + earlier[1]
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]

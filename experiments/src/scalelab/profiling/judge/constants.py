"""Every number that a verdict rests on, with its reason."""

from scalelab.profiling.recorder.steps.election import LEAST_STEPS

__all__ = ["LEAST_STEPS"]

MARGIN = 0.5
"""A count grows as size ** p. It has one factor more than expected once p is this much higher."""

TIME_MARGINS, INDIFFERENCE = (0.45, 0.65), 0.15
"""The same for time, in a step and outside. A step's fixed cost lowers its p, and arrays that
outgrow a cache raise that of linear work. An interval may reach this far across the boundary."""

STANDARD_ERRORS = 2.0
"""The half-width of an interval: about 95%."""

RUN_NOISE = 0.14
"""The standard deviation of a statement's CPU time from run to run, on a shared machine."""

CACHE_NOISE = 0.07
"""Larger data misses the cache more often. Repeats do not average that out."""

CACHE_MISS_SECONDS = 2e-7
"""What an item can cost more once the data has outgrown a cache, as a hash table does. A smaller
excess leaves no time to go through all pairs of items."""

SHARE_OF_RUN, SHARE_OF_STEPS = 0.03, 0.15
"""An excess matters if it is this much of the larger run and, within steps, of the steps."""

LEAST_EXCESS = 0.02
"""In seconds. Quick array operations whose data outgrows a cache give a smaller one."""

WAITING = 0.5
"""A stack that runs for less than this much of its idle time is a wait, and no work under load."""

LEAST_SAMPLES = 20
"""A statement that takes fewer samples than this, about 20 ms, is too quick to be in doubt."""

RAREST_WORK, COMMON_WORK = 1 / 25, 1 / 5
"""Work in a smaller share of the steps than the first, such as validation, is no part of a step.
Nor is work that happens only a few times, unless it is in the second share of them."""

LEAST_REPEATS = 3
"""The first trip is set-up, and it takes two more to see that something repeats."""

CARRIES = 0.5
"""A part stands for the whole, in blame, if it has this much of the excess."""

LEAST_SIZE_RATIO = 2
"""Closer sizes can show a fault, but cannot clear a script."""

SLOWDOWN = 0.2
"""A slowdown matters once it is this much of a late step."""

CHANGE_CHANCE = 0.002
"""Two versions are tested line by line, and again after each round, so chance must be this low."""

PICKED_SHARE = 1 / 8
"""At one size, a step that takes no more of a tensor than this has taken a batch of it."""

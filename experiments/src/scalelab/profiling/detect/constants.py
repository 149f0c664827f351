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

LEAK_BYTES, LOG_BYTES_A_STEP = 8 << 20, 1000
"""A smaller rise is lost in the allocator's own, and a slower one may be a log of a few values."""

SMALL_PROCESS_BYTES = 100 << 20
"""A rise is weighed against at least this, so that no answer depends on what a script imports."""

LEAST_EXPLAINED = 0.1
"""Fragmentation can multiply what a holder weighs, so this much of a rise is enough to name it."""

WARM_UP = 0.1
"""This share of one run's steps fills caches and pools, and is left out."""

LATE_START = 0.6
"""A leak may begin with a later phase of training, so the steps past this share are judged too."""

MEMORY_STRETCHES, TIME_STRETCHES, PARTS = 6, 12, 4
"""The rest is cut into stretches. Time is noisier, so it has more, and medians over each part."""

STEADY, IN_ORDER = 0.25, 0.85
"""In a steady rise, each increase is at least the first share of their mean, and the second share
of all pairs of stretches is in order. One change of phase orders three quarters of them."""

STILL_RISING = 0.5
"""A last increase below this much of the mean is a rise that has levelled off."""

SLOWDOWN = 0.2
"""A slowdown matters once it is this much of a late step."""

CHANGE_CHANCE = 0.002
"""Two versions are tested line by line, and again after each round, so chance must be this low."""

PICKED_SHARE = 1 / 8
"""At one size, a step that takes no more of a tensor than this has taken a batch of it."""

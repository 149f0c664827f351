"""Two sizes side by side: how a count or a collection grows from one to the other."""

import math
from dataclasses import dataclass

from scalelab.profiling.model.recording import Both, Measurement
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.recorder.recording import Operand, Site

MARGIN = 0.5
"""A count grows as size ** p. It has one factor more than expected once p is this much higher."""
SHARE_OF_RUN, SHARE_OF_STEPS = 0.03, 0.15
"""An excess matters if it is this much of the larger run and, within steps, of the steps."""
LEAST_SAMPLES = 20
"""A statement that takes fewer samples than this, about 20 ms, is too quick to be in doubt."""


@dataclass
class Comparison:
    """`runs` has the repeats at each size. Counts and operands are those of the first."""

    sizes: Both[int]
    runs: Both[list[Measurement]]
    sources: Sources

    @property
    def ratio(self) -> float:
        return self.sizes.large / self.sizes.small

    @property
    def first(self) -> Both[Measurement]:
        return Both(self.runs.small[0], self.runs.large[0])

    def exponent(self, small: float | None, large: float | None) -> float:
        if not large:
            return 0.0
        return math.log(large / small, self.ratio) if small else math.inf

    def grows(self, small: float | None, large: float | None, beyond: float = 0) -> bool:
        return self.exponent(small, large) > beyond + MARGIN

    def count(self, site: Site) -> Both[int]:
        return Both(*(run.counts[site] for run in self.first))

    def executions(self, statement: Statement) -> Both[int | None]:
        return Both(*(run.executions(statement) for run in self.first))

    def trips(self, statement: Statement) -> Both[int | None]:
        return Both(*(run.trips(statement) for run in self.first))

    def operands(self, scope: str) -> dict[str, Both[Operand]]:
        small, large = (_operands(runs, scope) for runs in self.runs)
        return {name: Both(small[name], large[name]) for name in large if name in small}

    def growing(self, scope: str) -> dict[str, Both[Operand]]:
        return {
            name: both
            for name, both in self.operands(scope).items()
            if self.grows(*(math.prod(operand.shape) for operand in both))
        }


def _operands(runs: list[Measurement], scope: str) -> dict[str, Operand]:
    largest: dict[str, Operand] = {}
    for run in runs:
        for name, operand in run.operands(scope).items():
            if name not in largest or math.prod(operand.shape) > math.prod(largest[name].shape):
                largest[name] = operand
    return largest

"""The data of an interactive chart. `scripts/charts.js` has plotly draw it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Values = Sequence[float | Sequence[float] | None]


@dataclass(frozen=True)
class Chart:
    """`lines` and `stack` run along `x`. `bars` and `dots` have a row for each of the `labels`."""

    kind: Literal["lines", "stack", "bars", "dots"]
    title: str
    series: Mapping[str, Values]
    """A row of dots may have several values. The last series of a stack is its rest."""
    x: Sequence[float] = ()
    labels: Sequence[str] = ()
    axis: str = ""
    unit: str = ""
    note: str = ""
    shaded_from: float | None = None

    def as_data(self) -> dict[str, Any]:
        shown = {
            key: getattr(self, key)
            for key in ("kind", "x", "labels", "axis", "unit", "shaded_from")
        }
        series = [{"name": name, "values": values} for name, values in self.series.items()]
        return shown | {"series": series}

    @property
    def compares(self) -> bool:
        """One bar or point says no more than its figure does."""
        return sum(value is not None for each in self.series.values() for value in each) > 1


def worth_drawing(charts: Iterable[Chart]) -> list[Chart]:
    return [chart for chart in charts if chart.compares]

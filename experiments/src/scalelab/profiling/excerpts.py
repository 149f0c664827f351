"""The released path of `measure.excerpts`."""

from scalelab.profiling.measure.excerpts import write_excerpt

__all__ = ["write_excerpt"]

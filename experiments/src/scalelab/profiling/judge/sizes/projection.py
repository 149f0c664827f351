"""Projects the time at a size that was not measured. Two timings fix no curve, so it is a range."""

from scalelab.profiling.model.recording import Both

# Identical runs differ by about this much on a shared machine.
_NOISE = 1.5


def project(
    sizes: Both[int], seconds: Both[float], at: int, superlinear: bool
) -> tuple[float, float]:
    """The ends of `fixed + factor * size ** power` through both timings, over likely powers."""
    growth = max(0.0, seconds.large - seconds.small)

    def through_both(power: float) -> float:
        further = (at**power - sizes.large**power) / (sizes.large**power - sizes.small**power)
        return float(seconds.large + growth * further)

    low, high = (1.5, 2.0) if superlinear else (1.0, 1.15)
    return through_both(low) / _NOISE, through_both(high) * _NOISE

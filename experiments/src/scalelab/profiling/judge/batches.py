"""What the first steps of one run show: work on all rows of a tensor, for a batch of them."""

import math

from scalelab.profiling.judge.lines import CARRIES
from scalelab.profiling.judge.sizes.comparison import SHARE_OF_RUN
from scalelab.profiling.judge.sizes.expectation import LEAST_REPEATS
from scalelab.profiling.recorder.recording import Gradients, Pick

PICKED_SHARE = 1 / 8
"""At one size, a step that takes no more of a tensor than this has taken a batch of it."""

_FLOAT_BYTES = 4


def wasteful_picks(gradients: Gradients) -> list[Pick]:
    """The largest first."""
    steps = max(1, gradients.passes - 1)
    found = []
    for pick in gradients.picks:
        elements = math.prod(pick.source.shape)
        is_batch = pick.elements / pick.steps <= PICKED_SHARE * elements
        if pick.is_fresh:
            is_costly = pick.source_bytes / pick.steps >= CARRIES * gradients.bytes / steps / (
                1 + 2 * pick.requires_grad
            )
            is_waste = (
                bool(pick.source.path) and pick.varies and not pick.is_used_whole and is_costly
            )
        else:
            # Each pick fills a gradient, and may lead back through a graph that is larger still.
            filled = _FLOAT_BYTES * elements * pick.count / pick.steps
            is_costly = filled >= SHARE_OF_RUN * gradients.bytes / steps or bool(gradients.oldest)
            is_waste = pick.requires_grad and is_costly
        is_split_once = pick.operator.startswith(("split", "unbind")) and not pick.is_fresh
        if is_batch and is_waste and (pick.steps >= LEAST_REPEATS or is_split_once):
            found.append(pick)
    return sorted(found, key=lambda pick: -math.prod(pick.source.shape))

"""Traces a costly backward pass back to the line that put the data into the graph."""

import math
from dataclasses import dataclass

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.lines import outside_modules
from scalelab.profiling.judge.sizes.comparison import Comparison
from scalelab.profiling.judge.sizes.expectation import narrowing_picks
from scalelab.profiling.recorder.recording import Frame, Gradients, Leaf, Pick


@dataclass(frozen=True)
class Origin:
    """`path` is the chain of the user's calls down to the line, and `shapes` are its tensor's."""

    cause: causes.Cause
    path: list[Frame]
    shapes: list[list[int]]

    @property
    def can_be_tried(self) -> bool:
        return self.cause in (causes.REQUIRES_GRAD_ON_DATA, causes.COMPUTED_WITH_GRAD)


def origins_of_growth(watched: Comparison) -> list[Origin]:
    """What makes the backward passes grow, largest first. Empty if their graphs do not say."""
    small, large = (run.main.gradients for run in watched.first)
    if not (small and large):
        return []
    origins = []
    for leaf in large.leaves:
        alike = [
            one.shape
            for one in small.leaves
            if one.path == leaf.path and len(one.shape) == len(leaf.shape)
        ]
        gone = [
            shape
            for shape in alike
            if all(shape != other.shape for other in large.leaves if other.path == leaf.path)
        ]
        before = max(gone, key=math.prod, default=None)
        if leaf.path and before and watched.grows(math.prod(before), math.prod(leaf.shape)):
            origins.append(Origin(_cause_of(leaf, large), leaf.path, [before, leaf.shape]))
    if origins:
        return sorted(origins, key=lambda origin: -math.prod(origin.shapes[-1]))
    for both in narrowing_picks(watched):
        if both.large.is_fresh and both.large.source.path:
            shapes = [pick.source.shape for pick in both]
            return [Origin(causes.ALL_ROWS_FOR_A_BATCH, both.large.source.path, shapes)]
    is_kept = bool(large.nodes) and large.nodes[-1] > 2 * large.nodes[0]
    made = [each.carried if is_kept else each.oldest for each in (small, large)]
    if not (made[0] and made[1] and made[1].path):
        return []
    cause = causes.GRAPH_KEPT if is_kept else causes.COMPUTED_WITH_GRAD
    return [Origin(cause, outside_modules(made[1].path), [made[0].shape, made[1].shape])]


def origin_of_pick(pick: Pick, gradients: Gradients) -> Origin | None:
    """At one size. A trained leaf gives a dense cause, which one size cannot establish."""
    shape = pick.source.shape
    if pick.is_fresh:
        is_shuffle = len(shape) == 1 and not pick.requires_grad and pick.operator == "slice"
        cause = causes.PERMUTATION if is_shuffle else causes.ALL_ROWS_FOR_A_BATCH
        return Origin(cause, pick.source.path, [shape])
    leaves = [leaf for leaf in gradients.leaves if leaf.path and leaf.shape[:1] == shape[:1]]
    if leaf := max(
        leaves, key=lambda each: (each.shape == shape, math.prod(each.shape)), default=None
    ):
        return Origin(_cause_of(leaf, gradients), leaf.path, [leaf.shape])
    if gradients.oldest and gradients.oldest.path and gradients.oldest.shape[:1] == shape[:1]:
        path = outside_modules(gradients.oldest.path)
        return Origin(causes.COMPUTED_WITH_GRAD, path, [gradients.oldest.shape])
    return None


def _cause_of(leaf: Leaf, gradients: Gradients) -> causes.Cause:
    if not leaf.is_trained:
        return causes.REQUIRES_GRAD_ON_DATA
    is_picked = any(
        pick.requires_grad and pick.source.shape == leaf.shape for pick in gradients.picks
    )
    if leaf.shape in gradients.dense_shapes or not is_picked:
        return causes.DENSE_AND_USED_WHOLE
    return causes.DENSE_AND_CLIPPED if leaf.is_clipped else causes.DENSE_PARAMETER

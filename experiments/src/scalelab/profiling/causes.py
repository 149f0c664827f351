"""Names the cause of a finding from what was measured on its line. It never decides on one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from scalelab.profiling.regions import Operand


@dataclass(frozen=True)
class Clues:
    """`calls` are the library functions whose time grew, and `operands` the values that did."""

    calls: set[str]
    operands: list[Operand]
    operations: set[str]
    is_repeated: bool
    is_loop: bool

    def called(self, *names: str) -> bool:
        return not self.calls.isdisjoint(names)

    def has(self, *types: str) -> bool:
        return any(operand.type in types for operand in self.operands)

    @property
    def accumulating(self) -> list[str]:
        return [operand.name for operand in self.operands if operand.grows_during_run]


class Cause(NamedTuple):
    name: str
    explanation: str
    fix: str


LIKE_FULL_BATCH = ("whole_dataset_op_per_step", "full_scan_per_item", "unknown")
FULL_BATCH_HINT = " If each step is meant to use all of the data, pass --expect linear."

REQUIRES_GRAD_ON_DATA = Cause(
    "requires_grad_on_data",
    "This tensor grows with the data and requires gradients, but is never trained, so every "
    "backward pass builds a gradient as large as all of it.",
    "Leave gradients off for it (in a module, use register_buffer). If you need gradients of the "
    "inputs, turn them on for each batch.",
)
COMPUTED_WITH_GRAD = Cause(
    "requires_grad_on_data",
    "This line runs on all of the data with gradients on, so every backward pass goes back "
    "through it for every row.",
    "Run it under torch.no_grad(), or detach() its result. retain_graph is then not needed.",
)
DENSE_PARAMETER = Cause(
    "dense_parameter_gradient",
    "This trained parameter grows with the data and its gradient is dense, so every backward pass "
    "and optimizer step goes through all of its rows.",
    "Use an embedding with sparse=True and SparseAdam, Adagrad or SGD, so that a step touches only "
    "the rows of its batch. If it is fixed data, keep it out of the optimizer and turn its "
    "gradients off.",
)
GRAPH_KEPT = Cause(
    "graph_kept_across_steps",
    "A tensor from this line is carried into the next step with its graph, so every backward pass "
    "goes back through all earlier steps.",
    "detach() it between steps, and drop retain_graph=True.",
)
STEPS_GROW = Cause(
    "steps_grow",
    "The number of steps grows with the data, and a constant cost was expected.",
    "Stop after a fixed number of steps, or pass --expect linear.",
)
UNKNOWN = Cause(
    "unknown",
    "The cost of this line grows faster than it should. The cause was not recognised.",
    "Look at what it does with all of the data, and whether that can be done once.",
)

# The first that fits is the cause, so the specific stand before the general.
_RULES: list[tuple[Callable[[Clues], bool], Cause]] = [
    (
        lambda clues: clues.called("gc.collect"),
        Cause(
            "garbage_collection_per_step",
            "Each garbage collection visits every object in memory, the dataset's included.",
            "Take it out of the loop, or call gc.freeze() once the data is loaded.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and clues.called("sampler.__iter__", "dataloader.__iter__"),
        Cause(
            "loader_restarted_per_step",
            "The DataLoader is started again and again, and each start goes through every index.",
            "Make the iterator once, before the loop, and call next() on it.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.called("randperm", "shuffle", "permutation", "multinomial", "choices")
        ),
        Cause(
            "full_permutation_per_step",
            "All of the data is shuffled or weighed to draw one batch.",
            "Draw only the indices that you need (randint), or shuffle once and take slices.",
        ),
    ),
    (
        lambda clues: (
            any(f"assigns {name}" in clues.operations for name in clues.accumulating)
            or (bool(clues.accumulating) and clues.called("concat"))
        ),
        Cause(
            "concat_accumulation",
            "The result is extended by copying, so each step copies everything gathered so far.",
            "Append the parts to a list, and join them once after the loop.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.called(
                "dump", "save", "savez", "savetxt", "to_csv", "to_parquet", "write_text"
            )
        ),
        Cause(
            "rewrite_output_per_item",
            "Everything is written out again each time.",
            "Append only what is new, or write once at the end.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.called(
                "load", "loadtxt", "read_array", "read_csv", "read_parquet", "readlines"
            )
        ),
        Cause(
            "reload_per_item",
            "The whole file is read again each time.",
            "Read it once before the loop, or map it into memory.",
        ),
    ),
    (
        lambda clues: (
            clues.called("list.index", "list.count", "list.remove")
            or ("membership" in clues.operations and clues.has("list", "tuple", "deque", "ndarray"))
        ),
        Cause(
            "list_membership",
            "A sequence is searched from its start, item by item, for every look-up.",
            "Build a set or a dict once, and look items up there.",
        ),
    ),
    (
        lambda clues: clues.called("list.insert", "list.pop"),
        Cause(
            "list_shifted_per_item",
            "Adding or removing near the front of a list moves every item behind it.",
            "Use collections.deque, or work from the end of the list.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and clues.has("deque") and not clues.is_loop,
        Cause(
            "deque_random_access",
            "Reaching into a deque, or copying it, takes time in proportion to its length.",
            "Keep the items in a list, used as a ring buffer.",
        ),
    ),
    (
        lambda clues: not clues.is_repeated and clues.called("sum") and clues.has("list"),
        Cause(
            "list_sum_flatten",
            "Adding lists with sum() copies the result once for every list.",
            "Use itertools.chain.from_iterable.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.called(
                "set_index", "merge", "groupby", "sorted", "sort", "sort_values", "unique"
            )
        ),
        Cause(
            "index_rebuilt_per_lookup",
            "All of the data is indexed, sorted or grouped again each time.",
            "Do that once before the loop, and keep the result up to date.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and "comparison" in clues.operations
            and any(operand.is_array for operand in clues.operands)
        ),
        Cause(
            "boolean_filter_per_group",
            "Every row is compared in order to pick out a few.",
            "Group or index the rows once (groupby, or a dict of row numbers), and look them up.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and 0 < len(clues.accumulating) == len(clues.operands),
        Cause(
            "history_reprocessed_per_step",
            "Everything gathered so far is gone through again at each step.",
            "Keep a running result, or compute it once after the loop.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and clues.is_loop,
        Cause(
            "full_scan_per_item",
            "This loop goes through all of the data each time that it is reached.",
            "Compute its result once, or index the data so that one look-up is enough.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and (bool(clues.operands) or "tensor" in clues.operations),
        Cause(
            "whole_dataset_op_per_step",
            "Each execution works on all of the data.",
            "Pick the batch first and work on that, or do this once before the loop.",
        ),
    ),
]


def recognise(clues: Clues) -> Cause:
    return next((cause for fits, cause in _RULES if fits(clues)), UNKNOWN)

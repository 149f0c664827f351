"""Names the cause of a finding from what was measured on its line. It never decides on one."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from scalelab.profiling.model.result import Evidence, Finding, FindingKind, Line
from scalelab.profiling.model.source import COMPREHENSIONS, Statement, dotted_name
from scalelab.profiling.recorder.recording import Operand


@dataclass(frozen=True)
class Clues:
    """`functions` are those that the time was spent in, and `operands` the values that grew."""

    statement: Statement
    functions: set[str]
    operands: dict[str, Operand]
    is_repeated: bool

    def spends_in(self, *names: str) -> bool:
        """A library function that was seen, or a native one that the statement calls."""
        is_native = not any("." in name for name in self.functions)
        return not (self.functions | (self.statement.calls if is_native else set())).isdisjoint(
            names
        )

    def has(self, *types: str) -> bool:
        return any(operand.type in types for operand in self.operands.values())

    def calls_on(self, types: tuple[str, ...], *methods: str) -> bool:
        named = [name for name, operand in self.operands.items() if operand.type in types]
        return any(
            f"{name}.{method}" in self.statement.reads for name in named for method in methods
        )

    @property
    def accumulating(self) -> set[str]:
        return {name for name, each in self.operands.items() if each.rises > 1 and not each.falls}

    @property
    def is_loop(self) -> bool:
        return self.statement.is_loop or self.statement.has(*COMPREHENSIONS)

    @property
    def searches_a_sequence(self) -> bool:
        searched = [
            dotted_name(node.comparators[0])
            for node in self.statement.parts
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn)
        ]
        # What has no name cannot be looked at, but only a sequence is slow to search.
        types = [
            self.operands[name].type if name in self.operands else name or "list"
            for name in searched
        ]
        return any(kind in _SEQUENCES for kind in types)

    @property
    def slices_a_sequence(self) -> bool:
        sliced = [
            self.operands.get(dotted_name(node.value) or "")
            for node in self.statement.parts
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
            if node.slice.lower is None or node.slice.upper is None
        ]
        return any(each and each.type in ("list", "tuple", "str", "bytes") for each in sliced)

    @property
    def adds_lists(self) -> bool:
        calls = [node for node in self.statement.parts if isinstance(node, ast.Call)]
        starts = [
            [*c.args[1:], *(k.value for k in c.keywords)]
            for c in calls
            if dotted_name(c.func) == "sum"
        ]
        return any(isinstance(start, ast.List | ast.Tuple) for each in starts for start in each)


_SEQUENCES = ("list", "tuple", "deque", "ndarray")
_READERS = ("load", "loadtxt", "read_array", "read_csv", "read_parquet", "readlines", "read_text")
_ARRAYS = ("ndarray", "Tensor", "Parameter", "DataFrame", "Series")


class Cause(NamedTuple):
    name: str
    explanation: str
    fix: str

    def at(
        self, line: Line, kind: FindingKind, evidence: Evidence, time_shows: Line | None = None
    ) -> Finding:
        words = self.name, self.explanation, self.fix
        return Finding(
            line.file, line.line, line.source, kind, *words, time_shows or line, evidence
        )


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
    "Use an embedding with sparse=True and SparseAdam, Adagrad or SGD without weight decay, so "
    "that a step touches only the rows of its batch. That changes how Adam updates the other rows.",
)
DENSE_AND_CLIPPED = DENSE_PARAMETER._replace(
    fix="Sparse gradients would avoid that, but this script clips the parameter's gradient, which "
    "torch cannot do for a sparse one. Make the table smaller, such as by hashing rare ids."
)
DENSE_AND_USED_WHOLE = DENSE_PARAMETER._replace(
    fix="Each step uses all of it, as a softmax layer does, so its gradient must be dense. Sample "
    "the classes, use nn.AdaptiveLogSoftmaxWithLoss, or allow this line."
)
ALL_ROWS_FOR_A_BATCH = Cause(
    "whole_dataset_op_per_step",
    "Each step runs this on all of the data, and then keeps a batch of the result.",
    "Pick the batch first and work on that, or do this once before the loop.",
)
UNPROVEN_FIX = "None is known: the script seems to need these gradients."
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
ACCUMULATION = Cause(
    "concat_accumulation",
    "The result is extended by copying, so each step copies everything gathered so far.",
    "Append the parts to a list, and join them once after the loop.",
)
PERMUTATION = Cause(
    "full_permutation_per_step",
    "All of the data is shuffled or weighed to draw one batch.",
    "Draw only the indices that you need (randint), or shuffle once and take slices.",
)
HISTORY = Cause(
    "history_reprocessed_per_step",
    "Everything gathered so far is gone through again at each step.",
    "Keep a running result, or compute it once after the loop.",
)
MEMBERSHIP = Cause(
    "list_membership",
    "A sequence is searched from its start, item by item, for every look-up.",
    "Build a set or a dict once, and look items up there.",
)
ALL_PAIRS = Cause(
    "dense_square_tensor",
    "This builds a dense tensor with a row and a column for each item, so its time and memory "
    "grow as the square of the data.",
    "If it is mostly zeros, keep it sparse (torch.sparse). Otherwise compute it in blocks, or for "
    "a sample of the pairs.",
)
UNKNOWN = Cause(
    "unknown",
    "The cost of this line grows faster than it should. The cause was not recognised.",
    "Look at what it does with all of the data, and whether that can be done once.",
)

# The first that fits is the cause, so the specific stand before the general.
_RULES: list[tuple[Callable[[Clues], bool], Cause]] = [
    (
        lambda clues: clues.spends_in("gc.collect"),
        Cause(
            "garbage_collection_per_step",
            "Each garbage collection visits every object in memory, the dataset's included.",
            "Take it out of the loop, or call gc.freeze() once the data is loaded.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated and clues.spends_in("sampler.__iter__", "dataloader.__iter__")
        ),
        Cause(
            "loader_restarted_per_step",
            "The DataLoader is started again and again, and each start goes through every index.",
            "Make the iterator once, before the loop, and call next() on it.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.spends_in("randperm", "shuffle", "permutation", "multinomial")
        ),
        PERMUTATION,
    ),
    (
        lambda clues: (
            bool(clues.accumulating & clues.statement.assigns & clues.statement.reads)
            or (
                bool(clues.accumulating)
                and clues.spends_in("indexing._setitem_with_indexer_missing")
            )
        ),
        ACCUMULATION,
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.spends_in(
                *("dump", "save", "savez", "savetxt", "to_csv", "to_parquet"),
                *("write_text", "writerows"),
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
            clues.is_repeated and not (clues.functions | clues.statement.calls).isdisjoint(_READERS)
        ),
        Cause(
            "reload_per_item",
            "The whole file is read again each time.",
            "Read it once before the loop, or map it into memory.",
        ),
    ),
    (
        lambda clues: (
            clues.calls_on(_SEQUENCES, "index", "count", "remove") or clues.searches_a_sequence
        ),
        MEMBERSHIP,
    ),
    (
        lambda clues: clues.calls_on(("list",), "insert", "pop"),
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
        lambda clues: clues.adds_lists,
        Cause(
            "list_sum_flatten",
            "Adding lists with sum() copies the result once for every list.",
            "Use itertools.chain.from_iterable.",
        ),
    ),
    (
        lambda clues: (
            clues.is_repeated
            and clues.spends_in(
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
            clues.is_repeated and clues.statement.has(ast.Compare) and clues.has(*_ARRAYS)
        ),
        Cause(
            "boolean_filter_per_group",
            "Every row is compared in order to pick out a few.",
            "Group or index the rows once (groupby, or a dict of row numbers), and look them up.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and 0 < len(clues.accumulating) == len(clues.operands),
        HISTORY,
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
        lambda clues: clues.is_repeated and clues.slices_a_sequence,
        Cause(
            "sequence_copied_per_item",
            "A slice of a list, a string or bytes is a copy, and this one is most of the data.",
            "Keep a position in the sequence, and take only the part that is needed.",
        ),
    ),
    (
        lambda clues: clues.is_repeated and bool(clues.operands),
        Cause(
            "whole_dataset_op_per_step",
            "Each execution works on all of the data.",
            "Pick the batch first and work on that, or do this once before the loop.",
        ),
    ),
]


def in_a_library(cause: Cause) -> Cause:
    what = "Its cost grows faster than the data." if cause is UNKNOWN else cause.explanation
    return Cause(
        cause.name,
        f"The growth is in the library that this line calls. {what}",
        "Look for a newer release of it, or report it. Until then, hand it smaller parts.",
    )


def recognise(clues: Clues) -> Cause:
    return next((cause for fits, cause in _RULES if fits(clues)), UNKNOWN)

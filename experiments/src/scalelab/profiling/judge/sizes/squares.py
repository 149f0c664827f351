"""Traces work on a tensor with a row and a column for each item back to the line that builds it."""

from collections import defaultdict

from scalelab.profiling.judge.sizes.comparison import Comparison
from scalelab.profiling.model.source import Statement

Shapes = list[list[int]]


def builder_of_square(statement: Statement, watched: Comparison) -> tuple[Statement, Shapes] | None:
    """None unless the statement goes through such a tensor."""
    squares = _squares(watched)
    if statement not in squares:
        return None
    while True:
        earlier = sorted(
            (
                each
                for each in {*watched.sources.statements(statement.file).values()}
                if each.function is statement.function and each.line < statement.line
            ),
            key=lambda each: each.line,
        )
        latest = {name: each for each in earlier for name in each.assigns & statement.reads}
        if not (inputs := [each for each in latest.values() if each in squares]):
            return statement, squares[statement][1]
        statement = max(inputs, key=lambda each: squares[each][0])


def _squares(watched: Comparison) -> dict[Statement, tuple[int, Shapes]]:
    """The bytes of each statement's operators on such tensors, and the tensors' shapes."""
    work: dict[tuple[Statement, str], list[tuple[int, list[int]]]]
    work = defaultdict(lambda: [(0, []), (0, [])])
    for side, run in enumerate(watched.first):
        for stack in run.main.stacks:
            frames = [frame for at in stack.frames if (frame := run.main.frames[at]).is_users]
            if stack.tensor and frames:
                both = work[watched.sources.statement(*frames[-1][:2]), stack.tensor.operator]
                both[side] = both[side][0] + stack.bytes, stack.tensor.shape
    squares: dict[Statement, tuple[int, Shapes]] = {}
    for (statement, _), ((small_bytes, small), (large_bytes, large)) in work.items():
        is_square = sum(map(watched.grows, small, large)) >= 2
        if is_square and watched.grows(small_bytes, large_bytes, beyond=1):  # and so not sparse
            squares[statement] = squares.get(statement, (0,))[0] + large_bytes, [small, large]
    return squares

"""Turns what grows with the size into findings: one for each line to change, worst first."""

import ast
import math
from itertools import pairwise
from pathlib import Path

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.answer import Explained
from scalelab.profiling.judge.gradients import Origin, origins_of_growth
from scalelab.profiling.judge.lines import callers, descend, is_backward, library_chain, line_at
from scalelab.profiling.judge.sizes.comparison import Comparison
from scalelab.profiling.judge.sizes.expectation import uses_all_rows
from scalelab.profiling.judge.sizes.growth import Growth
from scalelab.profiling.judge.sizes.squares import builder_of_square
from scalelab.profiling.model.recording import Both
from scalelab.profiling.model.result import Cost, Evidence, Finding, OperandSizes
from scalelab.profiling.model.source import Statement
from scalelab.profiling.model.tree import Key, Node
from scalelab.profiling.recorder.recording import Frame, Operand, Pass
from scalelab.profiling.recorder.steps.election import LEAST_STEPS


def explain_growth(
    grown: list[Growth], timed: Comparison, watched: Comparison | None
) -> list[Explained]:
    # Where every row enters the loss, gradients on the data are no waste, and may well be needed.
    origins = origins_of_growth(watched) if watched else []
    if watched and uses_all_rows(watched):
        origins = [origin for origin in origins if not origin.can_be_tried]
    explained: dict[object, Explained] = {}
    # The clock ranks them where it can tell.
    for growth in sorted(grown, key=lambda each: (each.measure != "time", -_share(each, timed))):
        chain = descend(growth.node, growth.excess).lineage()
        found = _origins_behind(chain, origins)
        for origin in found:
            assert watched
            place = line_at(timed.sources, *origin.path[-1][:2])
            finding = from_origin(origin, timed, watched, growth)
            explained.setdefault((place.file, place.line), Explained(finding, origin))
        if not found:
            finding = _from_chain(chain, growth, timed, watched)
            if (finding.file, finding.line) not in explained and not _repeats(finding, explained):
                explained[finding.file, finding.line] = Explained(finding)
    return [*explained.values()]


def _share(growth: Growth, timed: Comparison) -> float:
    """That of the line to blame, whose excess may be spread over many statements below it."""
    chain = descend(growth.node, growth.excess).lineage()
    blamed = chain[_where_the_factor_enters(chain, growth, timed)]
    return growth.share * max(1, growth.excess(blamed) / growth.excess(growth.node))


def _repeats(finding: Finding, explained: dict[object, Explained]) -> bool:
    """Whether an earlier finding is the same fault: on its way, or beside it on the same data."""
    for earlier in (each.finding for each in explained.values()):
        lines = [(line.file, line.line) for line in (finding.time_shows, *finding.called_from)]
        theirs = [(line.file, line.line) for line in (earlier.time_shows, *earlier.called_from)]
        is_beside = earlier.cause == finding.cause and earlier.called_from == finding.called_from
        names = [
            {operand.name for operand in each.evidence.operands} for each in (earlier, finding)
        ]
        if lines[0] in theirs or theirs[0] in lines or (is_beside and names[0] & names[1]):
            return True
    return False


def _origins_behind(chain: list[Node], origins: list[Origin]) -> list[Origin]:
    if any(is_backward(node.key.file) for node in chain):
        return origins
    places = {(node.key.file, node.key.line) for node in chain}
    updates = any("/torch/optim/" in n.key.file or "clip_grad" in n.key.file for n in chain)
    tensor = chain[-1].amounts[1].tensor
    return [
        origin
        for origin in origins
        if (origin.cause is causes.ALL_ROWS_FOR_A_BATCH and origin.path[-1][:2] in places)
        or (
            origin.cause.name == causes.DENSE_PARAMETER.name
            and (updates or (tensor and tensor.shape == origin.shapes[-1]))
        )
    ]


def from_origin(origin: Origin, timed: Comparison, watched: Comparison, growth: Growth) -> Finding:
    sources = timed.sources
    shows = max(watched.first.large.main.passes, key=lambda each: each.bytes).path
    cost = cost_of_pass(shows, [run.main.passes for run in timed.first], watched)
    evidence = Evidence(**vars(cost), measure="bytes", share=round(growth.share, 3))
    evidence.is_wall_time = True
    evidence.tensor_shapes = origin.shapes if origin.shapes[0] != origin.shapes[-1] else None
    place, slow = (line_at(sources, *path[-1][:2]) for path in (origin.path, shows or origin.path))
    return origin.cause.at(place, "size", evidence, slow)


def cost_of_pass(path: list[Frame], timed: list[list[Pass]], watched: Comparison) -> Cost:
    cost = Cost()
    for passes, run in zip(timed, watched.first, strict=True):
        counted = next((each for each in run.main.passes if each.path == path), None)
        if (
            counted
            and (clocked := next((each for each in passes if each.path == path), counted)).count
        ):
            cost.executions.append(clocked.count)
            cost.seconds_per_execution.append(clocked.seconds / clocked.count)
            cost.bytes_per_execution.append(round(counted.bytes / max(1, counted.count)))
    return cost


def _from_chain(
    chain: list[Node], growth: Growth, timed: Comparison, watched: Comparison | None
) -> Finding:
    sources = timed.sources
    at = _where_the_factor_enters(chain, growth, timed)
    node, below = chain[at], [each.key for each in chain[at + 1 :]]
    statement = sources.statement(node.key.file, node.key.line)
    executions = timed.executions(statement)
    is_repeated = growth.expected == 0 or (executions.large or 0) >= LEAST_STEPS
    operands = _operands(statement, timed)
    cause = _cause(chain[at:], statement, timed, is_repeated)
    if growth.expected == 0 and cause.name in causes.LIKE_FULL_BATCH:
        cause = cause._replace(fix=cause.fix + causes.FULL_BATCH_HINT)
    inside = library_chain([key for key in below if not key.is_users])
    evidence = Evidence(measure=growth.measure, share=round(growth.share, 3))
    evidence.exponent = [round(min(value, 9), 2) for value in growth.exponent]
    evidence.executions = [count or 1 for count in executions]
    per_execution = _per_execution(node, growth, statement, evidence.executions)
    if growth.measure == "time":
        evidence.seconds_per_execution, evidence.bytes_per_execution = per_execution, [0, 0]
    else:
        evidence.bytes_per_execution = [*map(round, per_execution)]
        evidence.seconds_per_execution = _seconds_at(statement, timed, evidence.executions)
    if all(tensors := [amount.tensor for amount in chain[-1].amounts]):
        evidence.tensor_shapes = [tensor.shape for tensor in tensors if tensor]
    largest = sorted(operands.items(), key=lambda item: -math.prod(item[1].large.shape))[:3]
    evidence.operands = [
        OperandSizes(n, b.large.type, [b.small.shape, b.large.shape]) for n, b in largest
    ]
    evidence.growing_calls = [f"{f.function} ({Path(f.file).name}:{f.line})" for f in inside[:4]]
    deepest = [key for key in (node.key, *below) if key.is_users][-1]
    slow = line_at(sources, *(node.key if node.key.kind == "loop" else deepest)[1:3])
    finding = cause.at(line_at(sources, statement.file, statement.line), "size", evidence, slow)
    finding.called_from, finding.inside = callers(sources, [n.key for n in chain[:at]]), inside
    if square := watched and builder_of_square(sources.statement(*deepest[1:3]), watched):
        builder, evidence.tensor_shapes = square
        place = line_at(sources, builder.file, builder.line)
        return causes.ALL_PAIRS.at(place, "size", evidence, slow)
    return finding


def _per_execution(
    node: Node, growth: Growth, statement: Statement, executions: list[int]
) -> list[float]:
    """A step's cost is kept as if both sizes had run equally many, without the first."""
    if growth.expected == 0:
        own = growth.comparison.executions(statement).large or 1
        return [amount.value / max(1, own - 1) for amount in node.amounts]
    return [amount.value / count for amount, count in zip(node.amounts, executions, strict=True)]


def _seconds_at(statement: Statement, timed: Comparison, executions: list[int]) -> list[float]:
    seconds = []
    for run, count in zip(timed.first, executions, strict=True):
        total = 0.0
        for process in run.processes:
            own = {
                at
                for at, frame in enumerate(process.frames)
                if frame.is_users and timed.sources.statement(frame.file, frame.line) is statement
            }
            total += sum(stack.cpu for stack in process.stacks if not own.isdisjoint(stack.frames))
        seconds.append(total / count)
    return seconds


def _where_the_factor_enters(chain: list[Node], growth: Growth, timed: Comparison) -> int:
    """The innermost of the user's lines that itself runs no more often than expected.

    A line above it takes the blame if it hands down ever more data, or the same data again.
    """
    own = {
        at: timed.sources.statement(node.key.file, node.key.line)
        for at, node in enumerate(chain)
        if node.key.is_users
    }
    innermost, is_too_often = 0, False
    for at, statement in own.items():
        executions = timed.executions(statement)
        if executions.large is not None:
            is_too_often = timed.grows(*executions, beyond=growth.expected)
        if not is_too_often:
            innermost = at
            if timed.grows(*timed.trips(statement), beyond=growth.expected):
                break
    above = [at for at in own if at <= innermost]
    for at, below in pairwise(above):
        statement = own[at]
        is_accumulating = bool(statement.loops) and _accumulates(statement, timed)
        if chain[at].key.kind == "statement" and (
            is_accumulating or _only_gets_the_data(own[below], timed)
        ):
            return at
    return innermost


def _only_gets_the_data(statement: Statement, timed: Comparison) -> bool:
    """Whether its function is handed all of the data again and again, and nothing else new."""
    if statement.function is None:
        return False
    names = statement.parameters
    operands, growing = timed.operands(statement.scope), timed.growing(statement.scope)
    top = timed.sources.statement(statement.file, int(statement.scope.rpartition(":")[2]))
    calls = timed.executions(top.inside[-1] if top.inside else top).large or 0
    # What is now large and now small, as in a recursion, is not the same data again.
    growing = {name: both for name, both in growing.items() if not _comes_and_goes(both.large)}
    others = [operands[name].large for name in names if name in operands and name not in growing]
    is_all = not any(each.varies or each.type in ("int", "float") for each in others)
    is_generator = any(each.has(ast.Yield, ast.YieldFrom) for each in top.below())
    return (
        calls >= LEAST_STEPS
        and is_all
        and not is_generator
        and not growing.keys().isdisjoint(names)
    )


def _comes_and_goes(operand: Operand) -> bool:
    return bool(operand.rises and operand.falls)


def _accumulates(statement: Statement, timed: Comparison) -> bool:
    own = {name: both.large for name, both in _operands(statement, timed).items()}
    clues = causes.Clues(statement, set(), own, is_repeated=True)
    return bool(clues.accumulating & statement.assigns & statement.reads)


def _operands(statement: Statement, timed: Comparison, scope: str = "") -> dict[str, Both[Operand]]:
    growing = timed.growing(scope or statement.scope)
    named = {name for name in growing if name in statement.reads}
    owners = {name.rpartition(".")[0] for name in named}
    return {name: growing[name] for name in sorted(named - owners)}


def _cause(
    chain: list[Node], blamed: Statement, timed: Comparison, is_repeated: bool
) -> causes.Cause:
    """The first that is recognised: on the blamed line, or on one that it leads to."""
    keys, tensor = [node.key for node in chain], chain[-1].amounts[1].tensor

    def recognise(statement: Statement, scope: str, functions: set[str]) -> causes.Cause:
        operands = {name: both.large for name, both in _operands(statement, timed, scope).items()}
        if tensor and not operands:
            operands = {"": Operand("Tensor", tensor.shape)}
        repeats = is_repeated or (statement is not blamed and bool(statement.loops))
        return causes.recognise(causes.Clues(statement, functions, operands, repeats))

    functions = {key.function for key in keys if key.function}
    functions |= {f"{Path(key.file).stem}.{key.function}" for key in keys if key.kind == "line"}
    own = [timed.sources.statement(k.file, k.line) for k in keys[1:] if k.kind == "statement"]
    found = [recognise(blamed, "", functions), *(recognise(s, "", set()) for s in own[-2:])]
    for cause in sorted(found, key=lambda each: each.name in causes.LIKE_FULL_BATCH):
        if cause is not causes.UNKNOWN:
            return cause
    # The line is an honest call, so the fault is the library's.
    lines = [key for key in keys if key.kind == "line"]
    inside = (
        recognise(statement, f"{key.file}:{key.first_line}", set())
        for key in lines[:-4:-1]
        for statement in _sampled_at(key, timed)
    )
    vague = (causes.UNKNOWN.name, causes.HISTORY.name, causes.ALL_ROWS_FOR_A_BATCH.name)
    cause = next((each for each in inside if each.name not in vague), causes.UNKNOWN)
    return causes.in_a_library(cause) if lines and not tensor else cause


def _sampled_at(key: Key, timed: Comparison) -> list[Statement]:
    """A library's statement, the one before it and its inner loop: a sample can come late."""
    statement = timed.sources.statement(key.file, key.line)
    before = timed.sources.statement(key.file, statement.line - 1)
    is_next_to_it = before.function is statement.function and not before.calls
    return [statement, *[before] * is_next_to_it, *statement.loops[1:][-1:]]

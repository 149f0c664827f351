"""Why a loop that runs equally often at both sizes may still take longer for more data.

Each reason rests on what was measured of its data. Since intent is a guess, `ok` lists the loop.
"""

import ast
import builtins
import math
from collections.abc import Callable

from scalelab.profiling.judge.sizes.comparison import MARGIN, Comparison
from scalelab.profiling.model.source import COMPREHENSIONS, FUNCTIONS, Statement, dotted_name
from scalelab.profiling.recorder.recording import Site
from scalelab.profiling.recorder.steps.election import LEAST_STEPS

_DRAWS = {"randint", "integers", "choice", "choices", "sample", "randrange"}


class Loop:
    """`reached` are the statements that were seen running in it, in whatever function."""

    def __init__(self, site: Site, reached: list[Statement], comparison: Comparison) -> None:
        self.site, self.comparison, self.reached = site, comparison, reached
        self.head = comparison.sources.of_site(site)
        self.body = [self.head] if site.kind == "each" else [*self.head.below()]
        self.scope = f"{site.file}:{site.line}" if site.kind == "call" else self.head.scope
        # Before Python 3.12 a comprehension's variables are in a frame of its own.
        inner = (
            node for node in self.head.parts if isinstance(node, (*COMPREHENSIONS, ast.Lambda))
        )
        scopes = [self.scope, *(f"{site.file}:{node.lineno}" for node in inner)]
        self.operands = {k: v for s in scopes for k, v in comparison.operands(s).items()}
        self.growing = {k: v for s in scopes for k, v in comparison.growing(s).items()}
        entries = 1 if site.kind == "call" else comparison.executions(self.head).large or 1
        self.trips = comparison.count(site).large / entries

    @property
    def variables(self) -> set[str]:
        """What each trip is handed."""
        node = self.head.node
        if isinstance(node, FUNCTIONS):
            return {argument.arg for argument in node.args.args} - {"self", "cls"}
        arguments = {part.arg for part in self.head.parts if isinstance(part, ast.arg)}
        targets = [part.target for part in self.head.parts if isinstance(part, ast.comprehension)]
        targets = [node.target] if isinstance(node, ast.For | ast.AsyncFor) else targets[:1]
        names = (part for target in targets for part in ast.walk(target))
        return arguments | {name.id for name in names if isinstance(name, ast.Name)}

    def subscripts(self) -> list[tuple[Statement, str, ast.Subscript]]:
        """Of collections that grow with the data."""
        return [
            (statement, name, part)
            for statement in self.body
            for part in statement.parts
            if isinstance(part, ast.Subscript)
            and (name := dotted_name(part.value) or "") in self.growing
        ]


def excuse(loop: Loop) -> str | None:
    return next((reason for applies, reason in _EXCUSES if applies(loop)), None)


def _is_handed_its_data(loop: Loop) -> bool:
    handed = [loop.growing[name].large for name in loop.variables & loop.growing.keys()]
    return any(operand.varies or loop.site.kind == "call" for operand in handed)


def _reads_a_file_a_trip(loop: Loop) -> bool:
    scopes = {
        scope for run in loop.comparison.runs.large for p in run.processes for scope in p.operands
    }
    called = {name.rpartition(".")[2] for statement in loop.body for name in statement.calls}
    libraries = {
        f"{frame.file}:{frame.first_line}"
        for frame in loop.comparison.first.large.main.frames
        if frame.function in called
    }
    files = [
        both.large
        for scope in scopes & {loop.scope, *libraries}
        for both in loop.comparison.growing(scope).values()
        if both.large.type == "file"
    ]
    return any(file.varies for file in files)


def _takes_a_column_a_trip(loop: Loop) -> bool:
    for _, name, subscript in loop.subscripts():
        table, index = loop.growing[name], subscript.slice
        if isinstance(index, ast.Tuple) and isinstance(index.elts[0], ast.Slice):
            index = index.elts[-1]
        elif table.large.type not in ("DataFrame", "Table"):
            continue
        columns = table.large.shape[-1]
        is_fixed = len(table.large.shape) > 1 and columns == table.small.shape[-1]
        if dotted_name(index) in loop.variables and is_fixed and loop.trips <= columns:
            return True
    return False


def _makes_a_share_a_trip(loop: Loop) -> bool:
    """It uses no data from outside, and all of its trips together come to one pass over the data.
    A comprehension keeps what each trip makes, so there they are the data, however many passes."""
    comparison = loop.comparison
    made = {name for statement in loop.body for name in statement.assigns}
    used = {name for s in loop.reached if s in loop.body for name in s.reads} & loop.growing.keys()
    inner = [comparison.trips(statement) for statement in loop.body]
    rows = [
        (b.large.shape[0] - b.small.shape[0]) * loop.trips
        for n, b in loop.growing.items()
        if n in made
    ]
    rows += [
        large - small
        for small, large in inner
        if small and large and comparison.grows(small, large)
    ]
    passes = max(rows, default=0) / (comparison.sizes.large - comparison.sizes.small)
    is_kept = loop.site.kind == "each" and passes > 0
    return used <= made and (is_kept or math.isclose(passes, 1, abs_tol=MARGIN))


def _sweeps_the_data(loop: Loop) -> bool:
    """An inner loop goes through the rows, and may update something that outlives the trip."""
    comparison = loop.comparison
    inner_loops = {inner for s in loop.reached for inner in [*s.loops, *[s] * s.is_loop]}
    for inner in inner_loops - {loop.head, *loop.head.loops}:
        if comparison.grows(*comparison.trips(inner)):
            top = comparison.sources.statement(inner.file, int(inner.scope.rpartition(":")[2]))
            around = loop.body if inner in loop.body else [*top.below()]
            often = [s for s in inner.below() if comparison.grows(*comparison.executions(s))]
            plain = [s for s in around if not isinstance(s.node, ast.AugAssign) and s not in often]
            fresh = {name for statement in plain for name in statement.assigns}
            if any(_may_update(statement, fresh) for statement in often if not statement.inside):
                return True
    return False


def _may_update(statement: Statement, fresh: set[str]) -> bool:
    """`fresh` are the names that each trip of the outer loop starts anew."""
    stored = [
        p.value
        for p in statement.parts
        if isinstance(p, ast.Subscript) and isinstance(p.ctx, ast.Store)
    ]
    changed = {name for part in stored if (name := dotted_name(part))}
    changed |= statement.assigns & statement.reads
    called = [
        dotted_name(part.func) or "" for part in statement.parts if isinstance(part, ast.Call)
    ]
    callees = {
        name.rpartition(".")[0] or name for name in called if name and not hasattr(builtins, name)
    }
    return bool({name for name in changed | callees if name.partition(".")[0] not in fresh})


def _is_short(loop: Loop) -> bool:
    """Unless it draws batches, as a step does."""
    fixed = {name for name, both in loop.operands.items() if both.large.shape} - loop.growing.keys()
    for statement, _, subscript in loop.subscripts():
        index = subscript.slice
        is_drawn = isinstance(index, ast.Call) and getattr(index.func, "attr", "") in _DRAWS
        is_kept = getattr(statement.node, "value", None) is subscript and statement.assigns & fixed
        is_batch = (
            dotted_name(index) in fixed
            and loop.operands[dotted_name(index) or ""].large.type != "str"
        )
        if is_batch or is_kept or (is_drawn and not statement.assigns & loop.growing.keys()):
            return False
    return loop.trips < LEAST_STEPS


_EXCUSES: list[tuple[Callable[[Loop], bool], str]] = [
    (_is_handed_its_data, "each trip is handed its own part of the data"),
    (_reads_a_file_a_trip, "each trip has a file of its own"),
    (_takes_a_column_a_trip, "each trip takes one column"),
    (_makes_a_share_a_trip, "its trips together make the data, or go through it once"),
    (_sweeps_the_data, "each trip sweeps all rows in an inner loop, as an epoch does"),
    (_is_short, "it has few trips and draws no batch, as with folds or seeds"),
]

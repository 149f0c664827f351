"""What the source says of a container that grows: that it is the result, or that it has a limit."""

import ast

from scalelab.profiling.model.source import COMPREHENSIONS, Sources, Statement, dotted_name
from scalelab.profiling.recorder.recording import Frame, Holder

_REMOVALS = {"clear", "discard", "pop", "popitem", "popleft", "remove"}
_HEAP_REMOVALS = {"heappop", "heappushpop", "heapreplace"}


def is_output(holder: Holder, path: list[Frame], sources: Sources) -> bool:
    """Whether it holds only its own plain data, and the script uses all of it once the loop that
    `path` lies in is over."""
    keeps_more = holder.holds_views or holder.holds_graphs or holder.holds_tracebacks
    is_plain = not (keeps_more or holder.holds_callables)
    for frame in path if is_plain and holder.kind == "container" else ():
        feeder = sources.statement(frame.file, frame.line)
        for loop in feeder.loops[:1]:
            end = max(statement.line for statement in loop.below())
            later = (s for s in sources.statements(frame.file).values() if s.line > end)
            if any(_uses_all(s, holder) for s in later if s.function is feeder.function):
                return True
    return False


def length_check(holder: Holder, sources: Sources) -> Statement | None:
    """The test of its length that decides whether it is fed or takes items out, or its trimming."""
    for frame in holder.fed_at[-1:] if holder.kind in ("container", "variable") else ():
        feeder = sources.statement(frame.file, frame.line)
        for check in dict.fromkeys(sources.statements(frame.file).values()):
            if check.function is not feeder.function:
                continue
            if check.loops[:1] == feeder.loops[:1] and _trims(check, holder):
                return check
            if limits := _limits(check, holder):
                is_guard = feeder in check.below() and any(map(_is_upper_bound, limits))
                if is_guard or any(_takes_out(each, holder) for each in check.below()):
                    return check
    return None


def _is_it(node: ast.AST, holder: Holder) -> bool:
    return (dotted_name(node) or "").rpartition(".")[2] == holder.name.rpartition(".")[2]


def _is_its_length(node: ast.AST, holder: Holder) -> bool:
    is_length = isinstance(node, ast.Call) and dotted_name(node.func) == "len"
    return is_length and any(_is_it(argument, holder) for argument in vars(node)["args"])


def _uses_all(statement: Statement, holder: Holder) -> bool:
    """Unlike its length, one item or the first few."""
    repeats = bool(statement.loops) or statement.has(*COMPREHENSIONS)
    uses = sum(_is_it(part, holder) for part in statement.parts)
    for part in statement.parts:
        if isinstance(part, ast.Subscript) and _is_it(part.value, holder) and not repeats:
            uses -= not isinstance(part.slice, ast.Slice) or part.slice.upper is not None
        uses -= _is_its_length(part, holder)
    return uses > 0


def _limits(statement: Statement, holder: Holder) -> list[ast.Compare]:
    tests = statement.parts if isinstance(statement.node, ast.If | ast.While) else []
    return [t for t in tests if isinstance(t, ast.Compare) and _is_its_length(t.left, holder)]


def _trims(statement: Statement, holder: Holder) -> bool:
    """As `best = sorted(best)[:keep]` and `del recent[:-keep]` do."""
    node = statement.node
    if isinstance(node, ast.Assign) and _is_it(node.targets[0], holder):
        is_from_it = any(_is_it(part, holder) for part in ast.walk(node.value))
        return is_from_it and _has_fixed_length(node.value) is True
    targets = node.targets if isinstance(node, ast.Delete) else []
    return any(_has_fixed_length(t) is False and _is_it(vars(t)["value"], holder) for t in targets)


def _has_fixed_length(node: ast.AST) -> bool | None:
    """True of `[:n]` and `[-n:]`, and false of the rest that each leaves. None of anything else."""
    cut = getattr(node, "slice", None)
    if not isinstance(cut, ast.Slice) or bool(cut.lower) == bool(cut.upper):
        return None
    return isinstance(cut.lower or cut.upper, ast.UnaryOp) == bool(cut.lower)


def _is_upper_bound(test: ast.Compare) -> bool:
    return isinstance(test.ops[0], ast.Lt | ast.LtE)


def _takes_out(statement: Statement, holder: Holder) -> bool:
    """Or puts a new item in the place of an old one."""
    for part in () if isinstance(statement.node, ast.AugAssign) else statement.parts:
        if (
            isinstance(part, ast.Attribute)
            and part.attr in _REMOVALS
            and _is_it(part.value, holder)
        ):
            return True
        if statement.calls & _HEAP_REMOVALS and _is_it(part, holder):
            return True
        if isinstance(getattr(part, "ctx", None), ast.Store | ast.Del):
            is_item = isinstance(part, ast.Subscript) and holder.type == "list"
            is_item |= isinstance(statement.node, ast.Delete) and isinstance(part, ast.Subscript)
            if _is_it(vars(part)["value"] if is_item else part, holder):
                return True
    return False

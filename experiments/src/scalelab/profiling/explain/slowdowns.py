"""Turns a slowdown into a finding: the line that goes through what grows, or that feeds it."""

import ast
from collections import defaultdict

from scalelab.profiling.detect.constants import CARRIES, SLOWDOWN
from scalelab.profiling.detect.expectation import is_backward
from scalelab.profiling.detect.slowdowns import Slowdown, in_parts
from scalelab.profiling.explain import causes
from scalelab.profiling.explain.causes import Cause
from scalelab.profiling.explain.holders import described, feeding_path, formatted, kept_cause
from scalelab.profiling.explain.lines import callers, descend, library_chain, line_at
from scalelab.profiling.model.result import Evidence, Finding
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.model.tree import Key, Node
from scalelab.profiling.recorder.recording import Frame, Holder, Operand, Process

_ARRAYS = ("Tensor", "ndarray", "DataFrame")
_FED = Cause(
    "collection_grows_per_step",
    "Each step adds to {name}, and each step goes through all of it.",
    "If the old entries are not needed, add to it once, or take each out again. If they are, go "
    "through them less often.",
)
_UNKNOWN_SLOWDOWN = Cause(
    "unknown",
    "This line takes longer with every step. Nothing in Python was seen to grow for it.",
    "Look for something that it reads and each step adds to: a file, a folder or a table.",
)


def slowdown_finding(
    slowdown: Slowdown, node: Node, process: Process, sources: Sources
) -> Finding | None:
    """None where the batches themselves got larger, or a bounded buffer is filling."""
    chain = descend(node, slowdown.rise).lineage()
    own = [each for each in chain if each.key.kind == "statement"]
    statements = [sources.statement(each.key.file, each.key.line) for each in own]
    blamed, holder, cause = own[-1], None, _UNKNOWN_SLOWDOWN
    path: list[Frame] = []
    if holder := _hidden_holder(chain, _slowing_functions(slowdown, chain[-1]), process):
        is_data = not (holder.holds_callables or holder.is_chain)
        is_plain = holder.kind in ("container", "variable") and is_data
        # Data is gathered on purpose, so a line that asks it a question is the one to change.
        if is_plain and not isinstance(statements[-1].node, ast.Expr):
            cause = causes.HISTORY
        else:
            path = feeding_path(holder)
            cause = formatted(_FED, holder) if is_plain else kept_cause(holder)
    elif named := _named_holder(statements, process, sources):
        at, holder = named
        blamed, statement = own[at], statements[at]
        cause = causes.ACCUMULATION if _is_rebuilt(holder, statement, sources) else causes.HISTORY
        if holder.holds_callables or holder.is_chain:
            path, cause = feeding_path(holder), kept_cause(holder)
        elif _is_searched(holder, statement):
            cause = causes.MEMBERSHIP
    elif _batches_grow(statements, process, sources):
        return None
    elif not chain[-1].key.is_users and (holder := _machinery(statements, process, sources)):
        path = feeding_path(holder)
        cause = kept_cause(holder) if holder.is_chain else formatted(_FED, holder)
    if holder and holder.limit:
        return None
    shows = line_at(sources, blamed.key.file, blamed.key.line)
    parts = in_parts(blamed)
    evidence = Evidence(
        seconds_per_execution=[parts[0], parts[-1]], holder=described(holder) if holder else None
    )
    evidence.share = round(slowdown.rise(blamed) / in_parts(slowdown.root)[-1], 3)
    if holder and holder.fed_at and not path:
        evidence.fed_at = line_at(sources, *holder.fed_at[-1][:2])
    at = chain.index(blamed)
    finding = cause.at(line_at(sources, *path[-1][:2]) if path else shows, "time", evidence, shows)
    finding.called_from = [] if path else callers(sources, [each.key for each in chain[:at]])
    finding.inside = library_chain([each.key for each in chain[at:]])
    return finding


def copying_notes(process: Process, sources: Sources) -> list[str]:
    """Of a table or array that grows by being copied, though the steps have not clearly slowed."""
    copied = [h for h in process.holders if h.kind == "variable" and h.type in _ARRAYS]
    places = {
        h.name: line_at(sources, *h.fed_at[-1][:2])
        for h in copied
        # A view weighs what its base does, and a name that a method is called on is not rebound.
        if _is_self_fed(h, sources) and not h.holds_views
        if not isinstance(sources.statement(*h.fed_at[-1][:2]).node, ast.Expr)
    }
    return [
        f"{line.file}:{line.line} copies all of {name} to add to it, so a longer run may slow "
        "down. Gather the parts in a list, and join them once."
        for name, line in places.items()
    ]


def _slowing_functions(slowdown: Slowdown, node: Node) -> list[Key]:
    """Those of libraries that carry its rise, which may be spread over several calls of each."""
    rises: dict[Key, float] = defaultdict(float)
    for below in node.walk():
        if below.key.kind == "function":
            rises[below.key] += slowdown.rise(below)
    return [key for key, rise in rises.items() if rise >= CARRIES * slowdown.rise(node)]


def _hidden_holder(chain: list[Node], below: list[Key], process: Process) -> Holder | None:
    """One that the slow library code goes through, and that a line of the user's feeds."""
    fed = [holder for holder in process.holders if holder.fed_at and holder.kind != "unseen"]
    if any(is_backward(node.key.file) for node in chain):
        hooks = [holder for holder in fed if holder.holds_callables]
        return next(iter([holder for holder in fed if holder.kind == "graph"] or hooks), None)
    # Those further down come first: an outer function may name much that has no part in it.
    keys = [*below, *(node.key for node in reversed(chain))]
    by_reader: dict[tuple[str, int], Holder] = {}
    for holder in sorted(fed, key=lambda each: each.type != "list"):
        if "." in holder.name or holder.is_chain:
            for reader in (process.frames[index] for index in holder.read_by):
                by_reader.setdefault((reader.file, reader.first_line), holder)
    slow = ((key.file, key.first_line) for key in keys if key.kind == "function")
    return next((by_reader[function] for function in slow if function in by_reader), None)


def _machinery(statements: list[Statement], process: Process, sources: Sources) -> Holder | None:
    """One that another line adds live objects to, such as a plot's artists or a wrapper.
    Unlike data, those are run by a library through code that need not name them."""
    alive = [
        holder
        for holder in process.holders
        if (holder.is_chain and _is_self_fed(holder, sources)) or holder.reaches_callbacks
        if holder.fed_at and sources.statement(*holder.fed_at[-1][:2]) not in statements
    ]
    return max(alive, key=lambda h: (h.type == "list", h.bytes_per_step), default=None)


def _named_holder(
    statements: list[Statement], process: Process, sources: Sources
) -> tuple[int, Holder] | None:
    """One that a slow statement, or a loop around it, reads by name or through another name."""
    seen = [holder for holder in process.holders if holder.kind != "unseen"]
    lasting = [h for h in seen if h.kind != "variable" or _is_self_fed(h, sources)]
    for indirectly in (False, True):
        for at, statement in reversed([*enumerate(statements)]):
            names = {name for each in (statement, *statement.loops[1:]) for name in each.reads}
            names |= {
                name for loop in statement.loops[-1:] if statement.function for name in loop.reads
            }
            if indirectly:
                names = _made_from(names, statement, sources)
            last_names = {name.rpartition(".")[2] for name in names}
            for holder in lasting:
                # To add to a container is not to go through it.
                feeders = [sources.statement(*frame[:2]) for frame in holder.fed_at]
                only_adds = statement in feeders and not _is_rebuilt(holder, statement, sources)
                is_read = holder.name.rpartition(".")[2] in last_names or names & {*holder.aliases}
                is_iterated = any(loop in feeders for loop in statement.loops[1:])
                if (is_read or is_iterated) and not only_adds:
                    return at, holder
    return None


def _made_from(names: set[str], statement: Statement, sources: Sources) -> set[str]:
    """These, and whatever they are computed from in its function, or else in its loop."""
    others = sources.statements(statement.file).values()
    in_function = [s for s in others if statement.function and s.function is statement.function]
    around = in_function or [s for loop in statement.loops[:1] for s in loop.below()]
    while more := {name for each in around if each.assigns & names for name in each.reads} - names:
        names = names | more
    return names


def _is_rebuilt(holder: Holder, statement: Statement, sources: Sources) -> bool:
    """Unlike a container, an array or a table is copied even where it seems to grow in place."""
    feeds = any(sources.statement(*frame[:2]) is statement for frame in holder.fed_at[-1:])
    return holder.name in statement.assigns or (feeds and holder.type in _ARRAYS)


def _is_searched(holder: Holder, statement: Statement) -> bool:
    operands = dict.fromkeys([holder.name, *holder.aliases], Operand(holder.type, []))
    return causes.Clues(statement, set(), operands, is_repeated=True).searches_a_sequence


def _is_self_fed(holder: Holder, sources: Sources) -> bool:
    """Whether a variable is made from its own earlier value, unlike a batch."""
    if not holder.fed_at:
        return False
    feeder, name = sources.statement(*holder.fed_at[-1][:2]), holder.name.rpartition(".")[2]
    return name in {read.rpartition(".")[2] for read in feeder.reads}


def _batches_grow(statements: list[Statement], process: Process, sources: Sources) -> bool:
    """Whether an array that went on growing is handed down the calls to the last statement."""
    seen = {name for s in statements for name in process.operands.get(s.scope, {})}
    # Two censuses cannot tell a trend from chance, so they count only for an array not seen here.
    arrays = [h for h in process.holders if h.kind == "variable" and h.type in _ARRAYS[:2]]
    counted, is_handed = {holder.name for holder in arrays} - seen, False
    for statement in statements:
        operands = process.operands.get(statement.scope, {})
        growing = counted | {name for name in operands if operands[name].growth > 1 + SLOWDOWN}
        growing |= statement.parameters if is_handed else set()
        used = {name for each in (statement, *statement.loops) for name in each.reads}
        is_handed = not growing.isdisjoint(_made_from(used | statement.assigns, statement, sources))
    return is_handed

"""Turns a leak or a slowdown into a finding: the line that keeps, or feeds, what grows."""

import ast
import math
from collections import defaultdict
from dataclasses import replace

from scalelab.profiling.detect.constants import CARRIES, LEAST_EXPLAINED, SLOWDOWN
from scalelab.profiling.detect.drift import Leak, Slowdown, in_parts
from scalelab.profiling.detect.expectation import is_backward
from scalelab.profiling.explain import causes
from scalelab.profiling.explain.causes import Cause
from scalelab.profiling.explain.lines import callers, descend, library_chain, line_at
from scalelab.profiling.model.result import Evidence, Finding, Line
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.model.tree import Key, Node
from scalelab.profiling.recorder.recording import Frame, Holder, Process, Timeline

_ARRAYS = ("Tensor", "ndarray", "DataFrame")
_PREFERENCE = (
    "cache",
    "threads",
    "container",
    "graph",
    "garbage",
    "variable",
    "unseen",
    "instances",
)

_KEPT = {
    "graph": Cause(
        "graph_kept_across_steps",
        "{name} is computed from its earlier value with gradients on, so it keeps the autograd "
        "graph of every step.",
        "Give it .item() or .detach() of each step's value, and drop any retain_graph=True.",
    ),
    "cache": Cause(
        "unbounded_cache",
        "{name} remembers every argument and result for as long as the script runs.",
        "Give the cache a size. On a method, cache on the instance, so that it goes with it.",
    ),
    "itertools.tee": Cause(
        "unbounded_cache",
        "itertools.tee keeps each item until all of its copies have read it.",
        "Read the copies in step, or make the iterable anew for the one that lags.",
    ),
    "itertools.cycle": Cause(
        "unbounded_cache",
        "itertools.cycle keeps a copy of every item of its first pass.",
        "Start the iterable again in a loop: `while True: yield from items`.",
    ),
    "threads": Cause(
        "threads_never_stopped",
        "Each step starts a thread that never ends, and each thread keeps its data.",
        "Stop and join the thread when the step is done with it, or reuse one.",
    ),
    "garbage": Cause(
        "cycles_not_collected",
        "The garbage collector is off, and each step leaves a {name} in a reference cycle.",
        "Break the cycle, leave the collector on, or call gc.collect() now and then.",
    ),
    "callables": Cause(
        "callback_added_per_step",
        "Each step registers one more callback in {name}, and none is removed.",
        "Register it once, or remove it when the step is done with it.",
    ),
    "views": Cause(
        "view_keeps_its_base",
        "{name} gains a small view at each step, and each view keeps the whole array it is of.",
        "Store a copy: .copy() in NumPy, .clone() in torch.",
    ),
    "unseen": Cause(
        "kept_per_step",
        "This line hands each step's {name} to something that goes on referring to it.",
        "Hand over only what is needed later, or take it back when the step is done with it.",
    ),
    "instances": Cause(
        "kept_per_step",
        "Each step makes {name} objects here that are never freed.",
        "Look for what still refers to the old ones, such as a link from each to an earlier one.",
    ),
    "other": Cause(
        "kept_per_step",
        "{name} grows at each step, and nothing is taken out of it.",
        "Keep only what is needed later, such as a number, or bound it, or write it to disk.",
    ),
}
_UNKNOWN_HOLDER = Cause(
    "unknown",
    "Memory that is in use grows with each step. Nothing in Python was seen to hold it, so it may "
    "be native code's. This line takes the most fresh memory.",
    "Look at what this line makes, and what is still referring to it a step later.",
)
_FED = Cause(
    "collection_grows_per_step",
    "Each step adds to {name}, and each step goes through all of it.",
    "Add to it once, or take the entry out when the step is done with it.",
)
_UNKNOWN_SLOWDOWN = Cause(
    "unknown",
    "This line takes longer with every step. Nothing in Python was seen to grow for it.",
    "Look for something that it reads and each step adds to: a file, a folder or a table.",
)


def holder_of(leak: Leak, process: Process) -> Holder | None:
    """Of those that explain about as much, the one that says the most."""
    weighed = [
        h for h in process.holders if h.bytes_per_step >= LEAST_EXPLAINED * leak.bytes_per_step
    ]
    # What takes far more than the memory rises by must be letting it go again.
    unseen = [
        h
        for h in weighed
        if h.kind == "unseen" and LEAST_EXPLAINED * h.bytes_per_step <= leak.bytes_per_step
    ]
    weighed = [holder for holder in weighed if holder.kind != "unseen"]
    most = max((min(holder.bytes_per_step, leak.bytes_per_step) for holder in weighed), default=0)
    graphs = [holder for holder in process.holders if holder.kind == "graph"]
    if graphs and most < CARRIES * leak.bytes_per_step:  # a graph's tensors are not weighed
        return next((holder for holder in graphs if holder.fed_at), graphs[0])
    heavy = [holder for holder in weighed if holder.bytes_per_step >= CARRIES * most]
    if all(holder.kind == "instances" for holder in heavy):  # those say what is kept, not by whom
        heavy += [holder for holder in unseen if heavy and holder.bytes_per_step >= CARRIES * most]
    containers = [
        holder for holder in process.holders if holder.holds_graphs and holder.kind == "container"
    ]
    best = min(
        heavy or containers or unseen,
        key=lambda h: (
            not (h.fed_at or h.made_at),
            _PREFERENCE.index(h.kind),
            -h.name.count(".") * (h.kind == "variable"),
        ),
        default=None,
    )
    if best and best.kind == "instances":  # a container of the user's says more, even if not fed
        named = (h for h in heavy if h.kind == "container" and h.name.isidentifier())
        return next(named, best)
    if best and best.kind == "variable" and not best.fed_at:  # it grows too deep inside to be seen
        rate = best.bytes_per_step
        alike = [h for h in unseen if math.isclose(h.bytes_per_step, rate, rel_tol=CARRIES)]
        return replace(best, fed_at=alike[0].fed_at) if alike else best
    return best


def leak_finding(
    leak: Leak, holder: Holder | None, process: Process, timeline: Timeline, sources: Sources
) -> Finding | None:
    allocating = takes_most_memory(process, timeline)
    receiving = [f for f in allocating if not sources.statement(*f[:2]).has(ast.Return)]
    path = _feeding_path(holder) if holder else []
    place = holder and (_creation(holder, process, sources) or _use_of(holder, allocating, sources))
    if not (place or path or allocating):
        return None
    line = place or line_at(sources, *(path or receiving or allocating)[-1][:2])
    cause = _kept_cause(holder) if holder else _UNKNOWN_HOLDER
    limit = process.cuda_limit if leak.memory == "cuda" else process.memory_limit
    evidence = Evidence(measure="memory", share=1.0, bytes_per_step=round(leak.bytes_per_step))
    evidence.steps_until_full = max(0, round((limit - leak.held) / leak.bytes_per_step))
    evidence.memory = "cuda" if leak.memory == "cuda" else "main" if process.is_main else "worker"
    evidence.holder = described(holder) if holder else None
    evidence.allocated_at = _allocation(holder, process, sources) if holder else None
    evidence.allocated_at = evidence.allocated_at or (
        line_at(sources, *allocating[-1][:2]) if allocating else None
    )
    finding = cause.at(line, "memory", evidence)
    above = [frame for frame in path[-2::-1] if not frame.function.endswith("comp>")]
    finding.called_from = [] if place else [line_at(sources, *frame[:2]) for frame in above]
    return finding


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
        path = _feeding_path(holder)
        is_plain = holder.kind in ("container", "variable") and not holder.holds_callables
        cause = _formatted(_FED, holder) if is_plain else _kept_cause(holder)
    elif named := _named_holder(statements, process, sources):
        at, holder = named
        blamed, statement = own[at], statements[at]
        cause = causes.ACCUMULATION if _is_rebuilt(holder, statement, sources) else causes.HISTORY
        if holder.holds_callables:
            path, cause = _feeding_path(holder), _kept_cause(holder)
    elif _batches_grow(statements, process, sources):
        return None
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
        h.name: line_at(sources, *h.fed_at[-1][:2]) for h in copied if _is_self_fed(h, sources)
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
    keys = [*(node.key for node in chain), *below]
    slow = {(key.file, key.first_line) for key in keys if key.kind == "function"}
    for holder in sorted(fed, key=lambda each: each.type != "list"):
        readers = (process.frames[index] for index in holder.read_by)
        if "." in holder.name and any((frame.file, frame.first_line) in slow for frame in readers):
            return holder
    return None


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


def _feeding_path(holder: Holder) -> list[Frame]:
    """Whoever makes an object that starts a thread is the one to stop it."""
    path = holder.fed_at
    while holder.kind == "threads" and len(path) > 1 and path[-1].function == "__init__":
        path = path[:-1]
    return path


def _creation(holder: Holder, process: Process, sources: Sources) -> Line | None:
    """A cache is mended where it is made, not where it is used."""
    if holder.made_at:
        return line_at(sources, *holder.made_at)
    if holder.type.startswith("itertools."):
        frames = [*holder.fed_at[-1:], *(frame for frame in process.frames if frame.is_users)]
        files = dict.fromkeys(frame.file for frame in frames)
        statements = (each for file in files for each in sources.statements(file).values())
        making = [s for s in statements if holder.type.rpartition(".")[2] in s.calls]
        return line_at(sources, making[0].file, making[0].line) if making else None
    return None


def _use_of(holder: Holder, allocating: list[Frame], sources: Sources) -> Line | None:
    """Of what no line was seen to feed: the line that uses it, or else that made it."""
    if holder.kind not in ("variable", "container") or holder.fed_at:
        return None
    on_the_way = [sources.statement(*frame[:2]) for frame in allocating]
    steps = [each for statement in on_the_way for loop in statement.loops for each in loop.below()]
    files = dict.fromkeys(frame.file for frame in allocating)
    making = (s for f in files for s in sources.statements(f).values() if holder.name in s.assigns)
    using = (statement for statement in [*on_the_way, *steps] if holder.name in statement.reads)
    found = next(using, None) or next(making, None)
    return line_at(sources, found.file, found.line) if found else None


def _allocation(holder: Holder, process: Process, sources: Sources) -> Line | None:
    """The line that last assigned the largest value which the feeding line hands over."""
    for frame in reversed(holder.fed_at if holder.kind != "graph" else []):
        feeder = sources.statement(frame.file, frame.line)
        operands = process.operands.get(feeder.scope, {})
        earlier = [
            statement
            for statement in dict.fromkeys(sources.statements(frame.file).values())
            if statement.function is feeder.function and statement.line < feeder.line
            if isinstance(statement.node, ast.Assign) and statement.loops[:1] == feeder.loops[:1]
        ]
        sizes = {name: math.prod(operands[name].shape) for name in feeder.reads & operands.keys()}
        for name in sorted(sizes, key=lambda each: -sizes[each]):
            if assigning := [statement for statement in earlier if name in statement.assigns]:
                return line_at(sources, frame.file, assigning[-1].line)
    return line_at(sources, *holder.fed_at[-1][:2]) if holder.fed_at else None


def takes_most_memory(process: Process, timeline: Timeline) -> list[Frame]:
    faults: dict[tuple[Frame, ...], int] = {}
    for bucket in timeline.buckets[len(timeline.buckets) // 2 :]:
        for index, (_, _, count) in bucket.stacks.items():
            frames = (process.frames[at] for at in process.stacks[index].frames)
            if path := tuple(frame for frame in frames if frame.is_users):
                faults[path] = faults.get(path, 0) + count
    return [*max(faults, key=lambda path: faults[path], default=())]


def _kept_cause(holder: Holder) -> Cause:
    kind: str = holder.type if holder.type in ("itertools.cycle", "itertools.tee") else holder.kind
    if kind not in _KEPT:
        kind = "callables" if holder.holds_callables else "views" if holder.holds_views else "other"
    cause = _KEPT[kind]
    if kind == "other" and holder.holds_graphs:
        explanation = "{name} gains a tensor at each step, and each keeps its autograd graph."
        cause = _KEPT["graph"]._replace(explanation=explanation)
    return _formatted(cause, holder)


def _formatted(cause: Cause, holder: Holder) -> Cause:
    return cause._replace(explanation=cause.explanation.format(name=holder.name))


def described(holder: Holder) -> str:
    return {
        "threads": "threads that are still running",
        "graph": f"the autograd graph of {holder.name}",
        "garbage": f"uncollected {holder.name} objects",
        "instances": f"{holder.name} objects",
        "unseen": f"whatever this line gives {holder.name} to",
        "cache": f"the cache of {holder.name}",
    }.get(holder.kind, f"{holder.name} ({holder.type})")

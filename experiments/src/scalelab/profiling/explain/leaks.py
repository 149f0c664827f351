"""Turns a leak into a finding: what holds the memory, and the line that keeps it."""

import ast
import math
from dataclasses import replace

from scalelab.profiling.detect.constants import CARRIES, LEAST_EXPLAINED
from scalelab.profiling.detect.leaks import Leak
from scalelab.profiling.explain.causes import Cause
from scalelab.profiling.explain.holders import described, feeding_path, kept_cause
from scalelab.profiling.explain.lines import line_at
from scalelab.profiling.model.result import Evidence, Finding, Line
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Frame, Holder, Process, Timeline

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

_UNKNOWN_HOLDER = Cause(
    "unknown",
    "Memory that is in use grows with each step. Nothing in Python was seen to hold it, so it may "
    "be native code's. This line takes the most fresh memory.",
    "Look at what this line makes, and what is still referring to it a step later. If there were "
    "under 30 steps, run longer, with --seconds: the search for a holder takes that many.",
)


def holder_of(leak: Leak, process: Process) -> Holder | None:
    """Of those that explain about as much, the one that says the most."""
    least = LEAST_EXPLAINED * leak.bytes_per_step
    weighed = [h for h in _joined(process.holders) if h.bytes_per_step >= least]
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
    # These keep more than can be weighed.
    containers = [h for h in process.holders if h.holds_graphs and h.kind == "container"]
    if leak.memory != "resident":
        containers = containers or [h for h in process.holders if h.holds_native and h.fed_at]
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


def _joined(holders: list[Holder]) -> list[Holder]:
    """Containers that one line feeds, such as a list in each layer, count as the heaviest."""
    by_line: dict[object, Holder] = {}
    for holder in sorted(holders, key=lambda each: -each.bytes_per_step):
        is_fed = holder.kind == "container" and holder.fed_at
        key = holder.fed_at[-1] if is_fed else id(holder)
        if (first := by_line.setdefault(key, holder)) is not holder:
            total = first.bytes_per_step + holder.bytes_per_step
            by_line[key] = replace(first, bytes_per_step=total)
    return [*by_line.values()]


def leak_finding(
    leak: Leak, holder: Holder | None, process: Process, timeline: Timeline, sources: Sources
) -> Finding | None:
    allocating = takes_most_memory(process, timeline)
    receiving = [f for f in allocating if not sources.statement(*f[:2]).has(ast.Return)]
    path = feeding_path(holder) if holder else []
    place = holder and (_creation(holder, process, sources) or _use_of(holder, allocating, sources))
    if not (place or path or allocating):
        return None
    line = place or line_at(sources, *(path or receiving or allocating)[-1][:2])
    cause = kept_cause(holder) if holder else _UNKNOWN_HOLDER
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
    if holder.kind == "cache":  # it is fed by the caller, with what the callee makes
        return None
    path = holder.fed_at[::-1] if holder.kind != "graph" else []
    for frame, called in zip(path, [None, *path], strict=False):
        feeder = sources.statement(frame.file, frame.line)
        if called and called.function not in {*feeder.calls, "__init__"}:
            break  # a library lies between, and made what was handed over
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
        if not feeder.reads & feeder.parameters:
            break
    return line_at(sources, *holder.fed_at[-1][:2]) if holder.fed_at else None


def takes_most_memory(process: Process, timeline: Timeline) -> list[Frame]:
    faults: dict[tuple[Frame, ...], int] = {}
    for bucket in timeline.buckets[len(timeline.buckets) // 2 :]:
        for index, (_, _, count) in bucket.stacks.items():
            frames = (process.frames[at] for at in process.stacks[index].frames)
            if path := tuple(frame for frame in frames if frame.is_users):
                faults[path] = faults.get(path, 0) + count
    return [*max(faults, key=lambda path: faults[path], default=())]

"""Turns a slowdown into a finding: the line that goes through what grows, or that feeds it."""

import ast

from scalelab.profiling.judge import causes as by_size
from scalelab.profiling.judge.causes import Cause
from scalelab.profiling.judge.drift import causes
from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.drift.inspected import Inspections, feeding_frames
from scalelab.profiling.judge.drift.leak_findings import Doubt
from scalelab.profiling.judge.drift.slowdowns import (
    SLOWDOWN,
    Slowdown,
    find_slowdown,
    gain,
    names_in,
    seconds_around,
)
from scalelab.profiling.judge.drift.suspects import FIRST_CUT, TIMED, Case
from scalelab.profiling.judge.lines import callers, library_chain, line_at
from scalelab.profiling.judge.trend import Trend
from scalelab.profiling.model.result import Evidence, Finding, Proof
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.recorder.recording import Operand, Process
from scalelab.reports.profile_wording import change, duration

# A cut must take back this share of what the line had gained by then.
_LEAST_TAKEN_BACK = 0.3


def is_proven(case: Case, seen: Inspections, sources: Sources) -> bool:
    return bool(case.slowdown and _proof(case, case.slowdown, seen, sources))


def is_settled(case: Case, seen: Inspections, sources: Sources) -> bool:
    """Whether it is no busy machine's doing: it was proven, or two runs agree."""
    if is_proven(case, seen, sources):
        return True
    rises = _rises(case, seen, sources)
    going_on = sum(trend.goes_on for trend in rises)
    # Noise may hide the course of a rise in one run, but it does not double a step's time twice.
    # What the line goes through is weighed exactly, so then that shows whether the rise goes on.
    is_fed = any(holder.trend and holder.trend.goes_on for holder in case.named)
    has_doubled = sum(trend.has_doubled for trend in rises) > 1
    return going_on > 1 or (has_doubled and bool(going_on or is_fed))


def is_disputed(case: Case, seen: Inspections, sources: Sources) -> bool:
    """Whether just one run says that it goes on."""
    going_on = any(trend.goes_on for trend in _rises(case, seen, sources))
    return going_on and not is_settled(case, seen, sources)


def _rises(case: Case, seen: Inspections, sources: Sources) -> list[Trend]:
    """In the first run, and in each plain repetition that clearly slowed too."""
    slowdown = case.slowdown
    assert slowdown
    again = [(p, slowdown.steps_in(p)) for p in seen.processes if not p.inspected]
    found = (steps and find_slowdown(process, steps, sources) for process, steps in again)
    return [each.trend for each in (slowdown, *found) if each and each.is_clear] * slowdown.is_clear


def explain_slowdown(case: Case, seen: Inspections, sources: Sources) -> Finding | Doubt | None:
    """None if most runs did not go on slowing down."""
    slowdown = case.slowdown
    assert slowdown
    if not is_settled(case, seen, sources):
        rises = _rises(case, seen, sources)
        if sum(each.course != "stopped" and each.has_doubled for each in rises) > 1:
            return _doubt(
                slowdown, "That is too uneven to tell if it goes on. Run longer.", sources
            )
        was_repeated = any(not process.inspected for process in seen.processes)
        is_outvoted = was_repeated or not slowdown.is_clear
        return None if is_outvoted else _doubt(slowdown, "A busy machine could do that.", sources)
    proven = _proof(case, slowdown, seen, sources)
    holders, proof = proven or (unproven_holders(case, seen, sources), None)
    statements = slowdown.statements(sources)
    # Of several, one that the slow line feeds itself only follows from the others.
    holder = min(
        holders, key=lambda h: _feeder(h, seen, sources) in (None, *statements), default=None
    )
    if holder and holder.heap_path.limit:
        return _doubt(slowdown, f"{holder.name} is still filling. Run it for longer.", sources)
    if not holder and _inputs_grow(statements, case.process):
        return _doubt(slowdown, "The arrays that it works on have grown too.", sources)
    return slowdown_finding(slowdown, holder, proof, seen, sources)


def _proof(
    case: Case, slowdown: Slowdown, seen: Inspections, sources: Sources
) -> tuple[list[Holder], Proof] | None:
    """The holders whose cutting back made the line quicker again."""
    span = slowdown.trend.end - slowdown.trend.start
    others = [holder for holder in case.lengthening if holder not in case.named]
    others.sort(key=lambda holder: holder.first.length - holder.last.length)
    for process in (each for each in seen.processes if each.inspected):
        cuts = {each.path: each.cut_at for each in process.inspected if each.cut_at is not None}
        for group in (case.named, others):
            if cut := [h for h in group if h.path in cuts]:
                timed = seconds_around(slowdown, process, sources, cuts[cut[0].path], TIMED * span)
                gained = FIRST_CUT * slowdown.trend.rise
                if timed and _is_taken_back(timed[0], timed[1], gained):
                    proof = Proof(seconds_per_execution=timed, change="cut_back", verdict="ok")
                    return cut, proof
    return None


def _is_taken_back(before: float, after: float, gained: float) -> bool:
    """The machine may be quicker or slower than in the first run, so the line's own time counts."""
    least = max(SLOWDOWN * before, _LEAST_TAKEN_BACK * min(gained, before))
    return before > _LEAST_TAKEN_BACK * gained and before - after >= least


def unproven_holders(case: Case, seen: Inspections, sources: Sources) -> list[Holder]:
    """Those that could not be cut, or that the script did not survive. An array that is merely
    larger each time, as a batch may be, holds nothing."""
    has_failed = any(each.inspected and each.ending == "finished" for each in seen.processes)
    return [
        holder
        for holder in case.named
        if seen.of(holder).cut_at is None or has_failed
        if not holder.is_rebound or holder.marks or _is_self_fed(holder, seen, sources)
    ]


def slowdown_finding(
    slowdown: Slowdown,
    holder: Holder | None,
    proof: Proof | None,
    seen: Inspections,
    sources: Sources,
) -> Finding:
    statements, own = slowdown.statements(sources), slowdown.own
    naming = [
        at for at, s in enumerate(statements) if holder and names_in(s) & {*holder.names[-1:]}
    ]
    blamed, statement = own[(naming or [-1])[-1]], statements[(naming or [-1])[-1]]
    shows, at = line_at(sources, statement.file, statement.line), slowdown.chain.index(blamed)
    evidence = Evidence(seconds_per_execution=[amount.value for amount in blamed.amounts])
    evidence.share = round(min(1, gain(blamed) / slowdown.trend.level), 3)
    cause, place, frames = causes.UNKNOWN_SLOWDOWN, shows, []
    if holder:
        evidence.holder, frames = holder.description, feeding_frames(holder, seen.of(holder))
        fed_at = line_at(sources, *frames[-1][:2]) if frames else None
        # Data is gathered on purpose, so a line that asks it a question is the one to change.
        asks = bool(naming) or not isinstance(statement.node, ast.Expr)
        if fed_at and ((known := causes.known_cause(holder)) or not asks):
            cause, place = causes.about(known or causes.FED, holder), fed_at
        else:
            cause, evidence.fed_at = _cause_of_asking(holder, statement, seen, sources), fed_at
    finding = cause.at(place, "time", evidence, shows)
    if place == shows:
        finding.called_from = callers(sources, [node.key for node in slowdown.chain[:at]])
    finding.inside = library_chain([node.key for node in slowdown.chain[at:]])
    finding.proof = proof
    return finding


def _cause_of_asking(
    holder: Holder, statement: Statement, seen: Inspections, sources: Sources
) -> Cause:
    if holder.is_rebound and _feeder(holder, seen, sources) is statement:
        return by_size.ACCUMULATION
    operands = dict.fromkeys(statement.reads, Operand(holder.heap_path.type, []))
    is_searched = by_size.Clues(statement, set(), operands, is_repeated=True).searches_a_sequence
    return by_size.MEMBERSHIP if is_searched else by_size.HISTORY


def _feeder(holder: Holder, seen: Inspections, sources: Sources) -> Statement | None:
    frames = seen.of(holder).fed_at
    return sources.statement(*frames[-1][:2]) if frames else None


def _is_self_fed(holder: Holder, seen: Inspections, sources: Sources) -> bool:
    feeder = _feeder(holder, seen, sources)
    return bool(feeder and names_in(feeder).intersection(holder.names))


def _inputs_grow(statements: list[Statement], process: Process) -> bool:
    operands = (each for s in statements for each in process.operands.get(s.scope, {}).values())
    return any(operand.growth > 1 + SLOWDOWN for operand in operands)


def _doubt(slowdown: Slowdown, why: str, sources: Sources) -> Doubt:
    slow = slowdown.own[-1]
    place = line_at(sources, slow.key.file, slow.key.line)
    seconds = change([amount.value for amount in slow.amounts], duration)
    doubt = Doubt(f"{place.file}:{place.line} takes {seconds} a step, from early to late. {why}")
    doubt.place = place
    return doubt

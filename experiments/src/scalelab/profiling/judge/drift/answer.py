"""The leaks and slowdowns of one run, in all of its processes."""

from dataclasses import dataclass, field

from scalelab.profiling.judge.drift.books import LEAST_RISE
from scalelab.profiling.judge.drift.inspected import Inspections
from scalelab.profiling.judge.drift.leak_findings import Doubt, explain_leak
from scalelab.profiling.judge.drift.slowdown_findings import explain_slowdown
from scalelab.profiling.judge.drift.suspects import Case, cases_in
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.result import Evidence, Finding
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Usage
from scalelab.profiling.request import Request

_RATES = ("bytes_per_step", "steps_until_full", "bytes_per_second", "seconds_until_full", "memory")
_LEAST_READINGS = 8


@dataclass
class Drift:
    cases: list[Case]
    findings: list[Finding] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def is_all_level(self) -> bool:
        books = [each for case in self.cases for each in case.books]
        is_read = len(self.cases[0].process.readings) >= _LEAST_READINGS
        return is_read and not any(path.goes_on for each in books for path in each.paths)


def drift_in(run: Measurement, recording: Recording, request: Request, sources: Sources) -> Drift:
    drift, answers = Drift(cases_in(run, recording, sources)), list[Finding | Doubt | None]()
    for case in drift.cases:
        seen = Inspections(recording.at(run.size, "inspection"), case.process)
        own = [explain_slowdown(case, seen, sources)] if case.slowdown else []
        own += [explain_leak(leak, books, seen, sources) for books, leak in case.leaks]
        own.sort(key=_may_be_paging)
        for finding in (each for each in own if isinstance(each, Finding)):
            _per_step_of_the_job(finding.evidence, case, run)
        answers += [*own, *_too_little_data(case)]
    for answer in answers:
        place = answer.place if isinstance(answer, Doubt) else answer
        if place and request.allows(place.file, place.line):
            continue
        if isinstance(answer, Finding):
            add_finding(answer, drift.findings)
        elif answer and answer not in drift.doubts:
            drift.doubts.append(answer)
    # What slows beside a known holder is most likely its doing.
    drift.findings.sort(key=lambda finding: not finding.evidence.holder)
    return drift


def _may_be_paging(answer: Finding | Doubt | None) -> bool:
    """Fresh memory takes time to fill, and a cut gives that back too. So of a leak and a slowdown
    with one holder, the slowdown leads only if its line's time has doubled."""
    seconds = answer.evidence.seconds_per_execution if isinstance(answer, Finding) else []
    return bool(seconds) and seconds[1] < 2 * seconds[0]


def add_finding(finding: Finding, findings: list[Finding]) -> None:
    """One holder may show in both time and memory, and one line may feed several."""
    for earlier in findings:
        is_same_line = (earlier.file, earlier.line) == (finding.file, finding.line)
        if is_same_line or earlier.evidence.holder == finding.evidence.holder:
            for name in _RATES if not earlier.evidence.bytes_per_second else ():
                setattr(earlier.evidence, name, getattr(finding.evidence, name))
            earlier.evidence.holder = earlier.evidence.holder or finding.evidence.holder
            return
    findings.append(finding)


def _per_step_of_the_job(evidence: Evidence, case: Case, run: Measurement) -> None:
    """A worker's own steps are items."""
    own, jobs = steps_of(case.process), steps_of(run.main)
    if own and jobs and not case.process.is_main:
        items = own.done(own.readings[-1]) / jobs.done(jobs.readings[-1])
        evidence.seconds_per_execution = [items * each for each in evidence.seconds_per_execution]
        if evidence.bytes_per_step and evidence.steps_until_full is not None:
            evidence.bytes_per_step = round(items * evidence.bytes_per_step)
            evidence.steps_until_full = round(evidence.steps_until_full / items)


def _too_little_data(case: Case) -> list[Doubt]:
    for books in case.books:
        if not books.steps or len(books.lowest(_in_use)) >= _LEAST_READINGS:
            continue
        read = [(each.seconds, _in_use(each.usage)) for each in books.steps.readings]
        first = next((held for seconds, held in read[:-1] if seconds >= books.start), None)
        rise = read[-1][1] - (read[-2:][0][1] if first is None else first)
        if (
            max(rise, sum(each.rise for each in books.paths if each.course == "level"))
            >= LEAST_RISE
        ):
            return [Doubt("Memory rose, but could be read too few times to tell how. Run longer.")]
    return []


def _in_use(usage: Usage) -> int:
    return usage.in_use + usage.device

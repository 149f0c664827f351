"""The answer for a watched job as it stands, and what of that the user has not yet been told."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from scalelab.profiling.judge.drift.answer import add_finding
from scalelab.profiling.judge.drift.books import LEAST_RISE, balanced
from scalelab.profiling.judge.drift.causes import known_cause
from scalelab.profiling.judge.drift.inspected import Inspections
from scalelab.profiling.judge.drift.lately import is_weighed, rise_in, stretches
from scalelab.profiling.judge.drift.leak_findings import Doubt, explain_leak
from scalelab.profiling.judge.drift.slowdown_findings import slowdown_finding
from scalelab.profiling.judge.drift.summary import add_books
from scalelab.profiling.judge.drift.suspects import Case
from scalelab.profiling.judge.flame import flame
from scalelab.profiling.judge.time_spent import hot_lines
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Expectation, Finding, Result, verdict_of
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Inspected
from scalelab.profiling.watch.subject import Concern, Subject
from scalelab.reports.profile_wording import byte_size, duration

# A job's set-up also grows. So growth is told of once it has lasted this long, or has taken this
# share of the time that is left. What has no line must last longer.
_LEAST_SECONDS, _SHARE_OF_TIME_LEFT, _LEAST_SECONDS_IN_DOUBT = 10, 0.1, 60
_MOST_NOTES = 10
_LOADING = "That began with the job, which may only be loading its data. You are told if it stops."


class Assessor:
    def __init__(self, sources: Sources, allows: Callable[[str, int], bool]) -> None:
        self._sources, self._allows = sources, allows
        self._told: set[object] = set()
        self._over: dict[str, str] = {}
        """A note on each growth that has ended, by its holder."""
        self._ended_with_worker: dict[str, float] = {}

    def news(self, subjects: list[Subject], now: float) -> list[Finding | str]:
        """Each is given once."""
        news, ripe, loading = list[Finding | str](), list[Finding](), set[str]()
        for subject, concern, answer in self._answers(subjects, was_cut_short=True):
            name = _name(concern)
            if subject.has_stopped(concern, now):
                if name in self._told and self._is_first((name, "stopped")):
                    news.append(f"{name} has stopped growing, after {byte_size(concern.rise)}.")
                self._retire(subject, concern, answer, now)
            elif subject.may_be_told(concern) and _is_ripe(concern, answer):
                if isinstance(answer, Finding):
                    _add_across_processes(answer, ripe)
                    loading |= {name} if _may_be_loading(subject, concern) else set()
                elif self._is_first(name):
                    news.append(answer)
        for finding in [
            *ripe,
            *(f for s in subjects if not s.history.status.is_busy for f in self._slow(s)),
        ]:
            keys = finding.evidence.holder, (finding.file, finding.line)
            if all([*map(self._is_first, keys)]):
                news += [finding, *[_LOADING] * (finding.evidence.holder in loading)]
        return news

    def result(self, subjects: list[Subject], now: float, has_finished: bool) -> Result:
        """The first subject leads the job."""
        findings, doubts = [each for one in subjects for each in self._slow(one)], list[str]()
        for subject, concern, answer in self._answers(subjects, not has_finished):
            if subject.has_stopped(concern, now):
                quiet = duration(now - concern.seen_at)
                doubts.append(f"{_grew(concern, answer)}, and has not for {quiet} since.")
            elif isinstance(answer, Finding):
                _add_across_processes(answer, findings)
            else:
                doubts.append(answer)
        cases = [_case(subject) for subject in subjects]
        for subject in subjects:
            doubts += self._doubts(subject) if not findings else ()
        if not (cases and cases[0].books):
            doubts.append("It was watched too briefly to tell.")
        notes = [*dict.fromkeys([*doubts, *self._over.values()])][:_MOST_NOTES]
        expectation = Expectation("constant", True, [0], None)
        result = Result(verdict_of(findings, doubts), [], expectation, findings, notes)
        if cases:
            run = Measurement(None, "steps", [case.process for case in cases])
            result.hot_lines = hot_lines(run, self._sources, in_steps=False)
            result.flame = flame(run.main, self._sources, in_steps=True)
            add_books(result, cases)
        rates = {each.evidence.holder: each.evidence.bytes_per_second for each in findings}
        for path in result.grown:  # today's rate, and not that of all the run
            path.bytes_per_second = rates.get(path.name) or path.bytes_per_second
        return result

    def _retire(
        self, subject: Subject, concern: Concern, answer: Finding | Doubt, now: float
    ) -> None:
        """What has been still for as long as it grew was no leak."""
        if subject.has_ended:
            self._ended_with_worker[_name(concern)] = concern.rise
        if now - concern.seen_at > concern.lasted:
            self._over[_name(concern)] = f"{_grew(concern, answer)}, and then stopped."
            subject.concerns = {key: c for key, c in subject.concerns.items() if c is not concern}

    def _answers(
        self, subjects: list[Subject], was_cut_short: bool
    ) -> Iterator[tuple[Subject, Concern, Finding | Doubt]]:
        """Heaviest first. A worker that ends with each epoch takes along what it has gathered."""
        pairs = [(each, concern) for each in subjects for concern in each.concerns.values()]
        for subject, concern in sorted(pairs, key=lambda pair: -pair[1].leak.bytes_per_second):
            books = replace(concern.books, was_cut_short=was_cut_short)
            answer = explain_leak(concern.leak, books, _seen(subject, concern), self._sources)
            is_known = concern.rise < 2 * self._ended_with_worker.get(_name(concern), 0)
            if not self._is_allowed(answer) and (subject.has_ended or not is_known):
                yield subject, concern, answer

    def _slow(self, subject: Subject) -> Iterator[Finding]:
        if (slowdown := subject.slowdown) and (holder := subject.slow_holder):
            finding = slowdown_finding(slowdown, holder, None, _seen(subject), self._sources)
            finding.evidence.seconds_per_execution = []
            finding.evidence.shares = [round(share, 3) for share in slowdown.shares]
            yield from [] if self._is_allowed(finding) else [finding]

    def _doubts(self, subject: Subject) -> Iterator[str]:
        """What all of the run leaves open, beside the concerns."""
        history = subject.history
        if (slowdown := subject.slowdown) and not subject.slow_holder:
            line, (early, late) = slowdown.own[-1].key, slowdown.shares
            if not self._allows(line.file, line.line):
                yield (
                    f"{line.file}:{line.line} has gone from {early:.0%} to {late:.0%} of the time. "
                    "Nothing was seen to grow for it. `make profile` looks closer."
                )
        if subject.concerns or subject.has_ended:
            return
        for books in [*stretches(history.process, history.imported_at)][-1:]:
            if max(rise_in(books).rise, subject.path_rise.rise) < LEAST_RISE:
                continue
            if not is_weighed(books):
                short = " Memory was too short for that." * history.process.was_short_of_memory
                yield f"Memory rose, but could be weighed too few times to tell where.{short}"
                continue
            weighed = balanced(replace(books, process=history.weighed_since(books.start)))
            for leak in weighed.leaks:
                answer = explain_leak(leak, weighed, _seen(subject), self._sources)
                if isinstance(answer, Doubt) and not self._is_allowed(answer):
                    yield answer
                elif leak.holder and not (leak.holder.trend or self._is_allowed(answer)):
                    rise = f"{leak.holder.description} has gained {byte_size(leak.rise)}"
                    yield f"{rise}, in too few weighings to judge. Watch it for longer."

    def _is_allowed(self, answer: Finding | Doubt) -> bool:
        place = answer.place if isinstance(answer, Doubt) else answer
        return bool(place and self._allows(place.file, place.line))

    def _is_first(self, key: object) -> bool:
        is_first = key not in self._told
        self._told.add(key)
        return is_first


def _is_ripe(concern: Concern, answer: Finding | Doubt) -> bool:
    holder, leak = concern.leak.holder, concern.leak
    if isinstance(answer, Doubt) and holder and holder.heap_path.limit:
        return False
    least = _LEAST_SECONDS if isinstance(answer, Finding) else _LEAST_SECONDS_IN_DOUBT
    left = concern.books.room_left(leak) / leak.bytes_per_second
    return concern.lasted >= min(least, _SHARE_OF_TIME_LEFT * left)


def _may_be_loading(subject: Subject, concern: Concern) -> bool:
    holder, first = concern.leak.holder, subject.history.process.readings[0].seconds
    return bool(holder and not known_cause(holder)) and concern.began - first < concern.lasted


def _name(concern: Concern) -> str:
    return concern.leak.holder.description if concern.leak.holder else "native memory"


def _grew(concern: Concern, answer: Finding | Doubt) -> str:
    place = answer.place if isinstance(answer, Doubt) else answer
    where = f" at {place.file}:{place.line}" if place else ""
    return (
        f"{_name(concern)} grew by {byte_size(concern.rise)} in {duration(concern.lasted)}{where}"
    )


def _seen(subject: Subject, concern: Concern | None = None) -> Inspections:
    native, inspected = concern.native_leaks() if concern else None, [*subject.traced.values()]
    if concern and native and (holder := concern.leak.holder):
        born_at = [frame[:2] for frame in native[0].frames if frame.is_users]
        inspected.append(Inspected(holder.path, born_at=born_at))
    process = replace(subject.history.process, inspected=inspected, native_leaks=native)
    return Inspections([Measurement(None, "inspection", [process])], process)


def _add_across_processes(finding: Finding, findings: list[Finding]) -> None:
    """Workers that all leak use up the memory together. Each rank has a device of its own."""
    new = finding.evidence
    for old in (each.evidence for each in findings if new.memory != "cuda"):
        if old.holder == new.holder and old.seconds_until_full and new.seconds_until_full:
            old.seconds_until_full = round(
                1 / (1 / old.seconds_until_full + 1 / new.seconds_until_full)
            )
    add_finding(finding, findings)


def _case(subject: Subject) -> Case:
    history = subject.history
    whole = [*stretches(history.process)][-1:]
    process = history.weighed_since(0.0 if not whole else whole[0].start)
    return Case(process, [balanced(replace(books, process=process)) for books in whole])

"""Days of a made-up job, heard and judged on a made-up clock."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.live.messages import Status
from scalelab.profiling.recorder.recording import Frame, Inspected, Usage, Weight
from scalelab.profiling.watch.assessment import Assessor
from scalelab.profiling.watch.history import History
from scalelab.profiling.watch.samples import parse_samples
from scalelab.profiling.watch.subject import Subject

HOUR, ROOM, PATH = 3600, 16_000_000_000, ("__main__", ".kept")
SOURCE = "while True:\n    kept.append(step())\n    item in kept\n"


class Watch:
    """`held` gives the bytes in `kept` at a moment."""

    def __init__(self, held, entry=100_000, allows=lambda *_: False, scratch=2e7):
        self.held, self.entry, self.now, self.told = held, entry, 0.0, []
        self.scratch = scratch
        self.noise, self.inspected = random.Random(0), []
        self.subject = Subject(History(self.status(), True, 0.0), Path("/nowhere"))
        self.history, self.sources = self.subject.history, Sources({"job.py": SOURCE}, False)
        self.assessor = Assessor(self.sources, allows)

    def status(self):
        used = round(5e8 + self.held(self.now) + self.noise.random() * self.scratch)
        return Status("job", 1, self.now, Usage(used, used), ROOM, inspected=self.inspected)

    def run(self, until, every, slow_share=None):
        while self.now < until:
            self.now += every
            self.subject.hear(self.status())
            orders = self.subject.orders(is_lead=True, may_weigh=True)
            if orders.weigh:
                held = round(self.held(self.now))
                weight = Weight(held, 0, 1, held // self.entry, 7)
                rows = {PATH: (("list", True, [], None), weight)} if held else {}
                self.history.add_weighing(self.now, rows)
            if orders.trace:
                self.inspected = [Inspected(PATH, [line(2)])]
            if slow_share:
                share = slow_share(self.now)
                parts = {2: every * (1 - share), 3: every * share}
                self.history.add_samples({((line(n),), True): parts[n] for n in parts})
            self.subject.judge_memory()
            if slow_share and self.now % 30 == 0:
                self.subject.judge_time(self.sources)
            self.told += self.assessor.news([self.subject], self.now)
        self.subject.judge_time(self.sources)
        return self.assessor.result([self.subject], self.now, has_finished=False)


def line(number):
    return Frame("job.py", number, "<module>", 0, True)


def test_a_leak_that_begins_after_days_is_told_once_within_minutes_with_its_rate():
    watch = Watch(lambda now: max(0, now - 72 * HOUR) * 40e6 / 60)
    assert watch.run(72 * HOUR, every=600).verdict == "ok"
    watch.run(72 * HOUR + 180, every=1)
    [finding] = watch.told
    assert (finding.line, finding.evidence.holder) == (2, "kept (list)")
    assert finding.evidence.bytes_per_second == pytest.approx(40e6 / 60, rel=0.1)
    assert finding.evidence.seconds_until_full == pytest.approx((ROOM - 5e8) / 40e6 * 60, rel=0.1)
    assert watch.run(73 * HOUR, every=30).verdict == "grows"
    assert watch.told == [finding]


def test_what_fills_and_stops_is_first_in_doubt_and_then_cleared():
    watch = Watch(lambda now: min(now, 100) * 5e6)
    verdicts = [watch.run(until, every=1).verdict for until in (90, 160, 300)]
    assert verdicts == ["grows", "inconclusive", "ok"]
    assert "only be loading" in watch.told[1] and "has stopped" in watch.told[2]


def test_what_each_epoch_gathers_and_lets_go_is_no_leak_when_it_comes_again():
    watch = Watch(lambda now: now % 100 * 2e6)
    watch.run(300, every=1)
    assert {watch.run(until, every=1).verdict for until in range(325, 600, 25)} == {"ok"}


@pytest.mark.parametrize(("rate", "verdict"), [(30e3, "ok"), (900e3, "grows")])
def test_a_log_matters_only_if_memory_runs_out_of_it(rate, verdict):
    assert Watch(lambda now: rate * now, entry=32).run(HOUR, every=20).verdict == verdict


@pytest.mark.parametrize("start", [0, 1000])
def test_a_leak_that_the_noise_of_the_process_hides_is_found_by_its_weight(start):
    watch = Watch(lambda now: 3e5 * max(0, now - start), scratch=2e9)
    watch.run(start, every=10)
    result = watch.run(start + 180, every=1)
    assert [(each.line, each.evidence.holder) for each in result.findings] == [(2, "kept (list)")]


def test_an_allowed_line_is_not_told_of():
    watch = Watch(lambda now: 5e6 * now, allows=lambda *place: place == ("job.py", 2))
    assert (watch.run(60, every=1).verdict, watch.told) == ("ok", [])


def test_too_short_a_watch_is_not_ok():
    assert Watch(lambda now: 0).run(0.5, every=0.1).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("rate", "share", "verdict"),
    [
        (300, lambda now: now / (now + 200), "grows"),
        (0, lambda now: now / (now + 200), "inconclusive"),
        (300, lambda now: 0.2 + 0.6 * (now > 300), "ok"),
        (300, lambda now: min(0.7, max(0.01, (now - 100) / 100)), "ok"),
        (300, lambda now: 0.5, "ok"),
    ],
)
def test_a_line_that_takes_ever_more_of_the_time_is_tied_to_what_grows(rate, share, verdict):
    result = Watch(lambda now: rate * now, entry=32).run(600, every=5, slow_share=share)
    assert result.verdict == verdict
    assert [(f.kind, f.line) for f in result.findings] == [("time", 3)] * (verdict == "grows")


def test_a_week_is_thinned_out_and_keeps_its_shape_and_its_time():
    history, draw = Watch(lambda now: 0).history, random.Random(1).randrange
    for now in range(300, 7 * 24 * HOUR, 300):
        history.add_status(Status("job", 1, now, Usage(now, now)))
        inside = (Frame("library.py", draw(10**6), "work", 0, False) for _ in range(8))
        history.add_samples({((line(2), frame), True): 1.0 for frame in inside})
        rows = {("cache", f"[{now}]"): (("list", False, [], None), Weight(5000))}
        history.add_weighing(now, rows | {PATH: (("list", True, [], None), Weight(now))})
    process = history.weighed_since(0)
    assert len(process.readings) <= 400 and len(process.paths) <= 61
    assert len(process.stacks) <= 6000 and len(process.frames) <= 6000
    assert sum(wall for r in process.readings for _, _, wall in r.stacks.values()) == 8 * 2015
    moments = [each.seconds for each in process.readings]
    assert max(map(int.__sub__, map(int, moments[1:]), map(int, moments))) < 7 * 24 * HOUR / 50
    assert moments[-1] - moments[-10] == 9 * 300
    [kept] = [each for each in process.paths if each.path == PATH]
    assert [each.bytes for each in kept.weights.values()] == process.weighed_at


FILES = st.text("ab /(:1é", min_size=1).map(lambda name: f"/{name}.py")
FRAMES = st.tuples(FILES, st.integers(1, 999), st.sampled_from(["<module>", "Model.forward"]))


@given(st.dictionaries(st.lists(FRAMES, min_size=1, unique=True).map(tuple), st.integers(1, 99)))
def test_samples_are_read_back_whatever_the_files_are_called(stacks):
    lines = ["thread (8): idle (x);wait (/threading.py:3) 5"]
    for frames, count in stacks.items():
        spelt = ";".join(f"{function} ({file}:{number})" for file, number, function in frames)
        lines.append(f"thread (7): MainThread;{spelt} {count}")
    samples = parse_samples("\n".join(lines), 7, sum(stacks.values()), ())
    assert {tuple(f[:3] for f in frames): n for (frames, _), n in samples.items()} == stacks

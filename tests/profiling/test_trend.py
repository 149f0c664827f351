"""The one rule, and what the books make of it. No clock is involved."""

import math
import random

import pytest

from scalelab.profiling.judge.drift.books import books_of
from scalelab.profiling.judge.drift.slowdowns import _trend_of_times, find_slowdown
from scalelab.profiling.judge.one_run import assess_steps
from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.judge.trend import trend_of
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.ledger import Ledger
from scalelab.profiling.recorder.recording import (
    Frame,
    HeapPath,
    Inspected,
    Process,
    Reading,
    Site,
    Stack,
    Usage,
    Weight,
)
from scalelab.profiling.request import Request

MB, STEPS = 10**6, 400
SHAPES = {
    "steady": (lambda t: t, "rising"),
    "ever steeper": (lambda t: t**3, "rising"),
    "begins late": (lambda t: max(0, t - 0.6), "rising"),
    "uneven stairs": (lambda t: sum(t > at for at in (0.1, 0.2, 0.55, 0.65, 0.9)) / 5, "rising"),
    "small, after a large fill": (lambda t: 20 * min(t, 0.3) + t, "rising"),
    "nears a limit": (lambda t: 1 - math.exp(-2.5 * t), "fading"),
    "two changes of phase": (lambda t: (t > 0.3) + (t > 0.8), "twice"),
    "fills": (lambda t: min(t, 0.7), "stopped"),
    "one change of phase": (lambda t: t > 0.5, "stopped"),
}
SOURCE = "for step in steps:\n    work(kept)\n    kept.append(rest())\n"
FRAMES = [Frame("job.py", line, "<module>", 1, True) for line in (2, 3)]


@pytest.mark.parametrize("name", SHAPES)
def test_the_course_of_each_shape(name):
    shape, course = SHAPES[name]
    assert trend_of([(at / 23, float(shape(at / 23))) for at in range(24)]).course == course


@pytest.mark.parametrize("teeth", [0, 2, 3, 5, 9])
def test_neither_noise_nor_a_saw_tooth_goes_on_and_a_rise_under_them_does(teeth):
    for seed in range(100):
        noise = random.Random(seed)
        level = [(at, at * teeth % 24 / 24 + noise.gauss(0, 0.1)) for at in range(24)]
        assert not trend_of(level).goes_on
        assert trend_of([(at, value + at / 4) for at, value in level]).goes_on


def process(work=lambda t: 1, machine=lambda t: 1, held=lambda t: 0, native=0, limit=None, seed=0):
    """Each function takes the share of the steps done."""
    made = Process(True, FRAMES, [Site("loop", "job.py", 1, 3)], [STEPS], elected=[0])
    made.stacks, made.memory_limit = [Stack([0], []), Stack([1], [])], 10**10
    noise, weights = random.Random(seed), {}
    for step in range(4, STEPS + 1, 4):
        t = step / STEPS
        spent = [0.02 * each * machine(t) * noise.lognormvariate(0, 0.1) for each in (work(t), 1)]
        made.seconds += sum(spent)
        usage = Usage(*[int(100 * MB + held(t) + native * t)] * 2)
        stacks = {at: (seconds, 0.0, seconds) for at, seconds in enumerate(spent)}
        made.readings.append(Reading(made.seconds, {0: step}, usage, stacks, machine(t)))
        if step % 40 == 0:
            weights[len(weights)] = Weight(int(held(t)) + 2000, 0, 1, int(held(t) // 1000) + 1, 1)
            made.weighed_at.append(made.seconds)
    made.paths = [HeapPath(("__main__", ".kept"), "list", True, [], limit, weights)]
    return made


def assess(made, ending="stopped", inspected=()):
    runs = [Measurement(None, "steps", [made], ending)]
    runs.append(Measurement(None, "inspection", [Process(True, inspected=[*inspected])]))
    sources = Sources({"job.py": SOURCE}, may_read=False)
    return assess_steps(Recording(runs), Request([__file__], []), sources).result


FED = Inspected(("__main__", ".kept"), fed_at=FRAMES[1:], cut_at=1.0, freed=50 * MB)


@pytest.mark.parametrize(
    ("held", "options", "ending", "verdict", "said"),
    [
        (lambda t: 100 * MB * t, {}, "finished", "grows", ""),
        (lambda t: 6 * MB * t, {}, "stopped", "grows", ""),
        (lambda t: 6 * MB * t, {}, "finished", "ok", ""),
        (lambda t: 20 * MB * t, {}, "finished", "inconclusive", "may be its result"),
        (lambda t: 32 * STEPS * t, {}, "stopped", "ok", ""),
        (lambda t: 100 * MB * min(t, 0.6), {}, "stopped", "ok", ""),
        (lambda t: 100 * MB * t, {"limit": 300_000}, "stopped", "inconclusive", "hold 300 MB"),
        (lambda t: 100 * MB * t, {"limit": 10**9}, "stopped", "grows", ""),
        (lambda t: -100 * MB * math.expm1(-3 * t), {}, "stopped", "inconclusive", "more slowly"),
        (lambda t: 0, {"native": 100 * MB}, "stopped", "inconclusive", "install memray"),
    ],
)
def test_what_growth_matters_and_what_is_in_doubt(held, options, ending, verdict, said):
    result = assess(process(held=held, **options), ending, [FED])
    assert (result.verdict, said in "".join(result.notes)) == (verdict, True)
    assert [path.name for path in result.grown] == ["kept (list)"] * bool(held(1))


def test_a_finding_that_fails_its_proof_is_none():
    result = assess(process(held=lambda t: 100 * MB * t), inspected=[FED])
    assert (result.findings[0].line, result.findings[0].proof.freed_bytes) == (3, 50 * MB)
    assert result.findings[0].evidence.bytes_per_step == pytest.approx(250_000, rel=0.05)
    failed = Inspected(FED.path, FED.fed_at, cut_at=1.0, freed=0)
    result = assess(process(held=lambda t: 100 * MB * t), inspected=[failed])
    assert (result.verdict, "freed next to nothing" in result.notes[0]) == ("inconclusive", True)


@pytest.mark.parametrize(("rate", "verdict"), [(100 * MB, "inconclusive"), (0, "ok")])
def test_a_rise_that_was_hardly_read_is_never_ok(rate, verdict):
    made = process(held=lambda t: rate * t)
    made.readings[3:-1], made.paths = [], []
    assert assess(made).verdict == verdict


def test_free_room_that_small_kept_blocks_split_up_is_a_doubt_that_names_them():
    made = process(held=lambda t: MB * t)
    for each in made.readings:
        each.usage = each.usage._replace(resident=round(100 * MB * each.seconds))
    result = assess(made)
    assert (result.verdict, "as in kept (list)" in result.notes[0]) == ("inconclusive", True)


def test_a_leak_does_not_fade_because_its_steps_slow_down():
    made = process(machine=lambda t: 1 + 30 * t**4, held=lambda t: 100 * MB * t)
    [books] = books_of(made, was_cut_short=True)
    assert [leak.course for leak in books.leaks] == ["rising"]


def test_the_books_balance():
    [books] = books_of(process(held=lambda t: 100 * MB * t, native=300 * MB), was_cut_short=True)
    parts = {name: books.balance[name] for name in ("paths", "garbage", "native", "allocator")}
    assert sum(parts.values()) == pytest.approx(books.balance["process"], abs=2)
    assert parts["native"] == pytest.approx(3 * parts["paths"], rel=0.05)
    assert [leak.rest for leak in books.leaks] == ["native", None]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("work", "machine", "slows"),
    [
        (lambda t: 1 + 2 * t, lambda t: 1, True),
        (lambda t: 1 + 2 * t, lambda t: 2 - t, True),
        (lambda t: 1, lambda t: 1 + 2 * t, False),
        (lambda t: 1 + 4 * (t > 0.5), lambda t: 1, False),
        (lambda t: 1 + 3 * (5 * t % 1), lambda t: 1, False),
    ],
)
def test_a_line_slows_down_and_a_machine_does_not(work, machine, slows, seed):
    made = process(work, machine, seed=seed)
    found = find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, may_read=False))
    assert bool(found and found.trend.goes_on) == slows
    assert not slows or found.own[-1].key.line == 2


@pytest.mark.parametrize("moment", [0.3, 0.45, 0.52, 0.6, 0.75])
def test_one_jump_with_a_little_drift_is_no_slowdown(moment):
    made = process(lambda t: (1 + 5 * (t > moment)) * (1 + 0.4 * t))
    found = find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, may_read=False))
    assert not (found and found.is_clear and found.trend.start < moment * STEPS)


def test_what_follows_the_last_step_is_none_of_its_time():
    made = process(work=lambda t: 1 + 200 * (t == 1))
    made.ending = "finished"
    assert not find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, may_read=False))


def test_a_slowdown_that_no_second_run_has_checked_is_in_doubt():
    made = process(work=lambda t: 1 + 4 * t)
    sources = Sources({"job.py": SOURCE}, may_read=False)
    recording = Recording([Measurement(None, "steps", [made])])
    assert (
        assess_steps(recording, Request([__file__], []), sources).result.verdict == "inconclusive"
    )
    for again, verdict in ((made, "grows"), (process(), "ok")):
        recording.measurements[1:] = [Measurement(None, "inspection", [again])]
        assert assess_steps(recording, Request([__file__], []), sources).result.verdict == verdict


@pytest.mark.parametrize(
    ("again", "verdict"),
    [
        (["level", "level"], "ok"),
        (["level", "rising"], "grows"),
        (["stopping", "rising"], "grows"),
        (["stopping", "level"], "ok"),
    ],
)
def test_where_two_runs_disagree_on_a_slowdown_a_third_decides(again, verdict):
    works = {
        "level": lambda t: 1,
        "rising": lambda t: 1 + 2 * t,
        "stopping": lambda t: 1 + 3 * min(t, 0.5),
    }
    runs = [Measurement(None, "steps", [process(works["rising"])])]
    runs += [Measurement(None, "inspection", [process(works[each], seed=1)]) for each in again]
    sources = Sources({"job.py": SOURCE}, may_read=False)
    assert assess_steps(Recording(runs), Request([__file__], []), sources).result.verdict == verdict


@pytest.mark.parametrize(("waits", "slows"), [(0.1, True), (2.0, False)])
def test_waiting_at_random_hides_no_rise_on_the_cpu_unless_it_dwarfs_it(waits, slows):
    made, noise = process(work=lambda t: 1 + 3 * t), random.Random(0)
    made.stacks[1].idle = 1.0
    for at, reading in enumerate(made.readings):
        cpu, _, wall = reading.stacks[1]
        idle = waits * noise.random() * (3 if at < len(made.readings) / 2 else 1)
        reading.stacks[1] = cpu, idle, wall + idle
    found = find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, may_read=False))
    assert bool(found and found.trend.goes_on) == slows


def test_the_readings_stay_few_and_lose_no_time():
    ledger = Ledger(dict, None)
    for tick in range(1, 20_001):
        ledger.charge(0, 0.01, 0.0, 0.01, 1.0)
        if ledger.lateness(tick / 100) >= 1 or tick == 20_000:
            ledger.read(tick / 100)
    assert 50 < len(ledger.readings) <= 160
    assert sum(reading.stacks[0][2] for reading in ledger.readings) == pytest.approx(200)


def test_a_steady_slowdown_is_judged_over_all_of_its_course():
    """Its logarithm fades, and the later half alone has too few samples to name the line."""
    made = process(work=lambda t: 0.1 + 20 * t)
    found = find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, False))
    assert found.trend.course == "rising"
    assert found.trend.start < STEPS / 4


def test_steps_that_start_in_bursts_slow_down_like_any_others():
    """Twenty tasks start at once, a reading falls among them, and a weighing slows another."""
    made = process()
    made.readings, made.seconds = [], 0.0
    for burst in range(20):
        work = 0.05 * (1 + burst / 3)
        for done, spent in [(1, work), (20, 0.001), (20, work), (20, work), (20, work)]:
            made.seconds += spent
            counts, stacks = {0: 20 * burst + done}, {0: (spent, 0.0, spent)}
            made.readings.append(Reading(made.seconds, counts, Usage(), stacks, 1.0))
        made.readings[-2].is_slowed = burst % 2 == 0
    found = find_slowdown(made, steps_of(made), Sources({"job.py": SOURCE}, False))
    assert (found.trend.course, found.trend.start < STEPS / 4) == ("rising", True)


def test_a_doubling_that_noise_hides_in_each_run_is_never_ok():
    times = [3, 1, 1, 4, 2, 7, 3, 4, 11, 5, 16, 9, 14]
    made = process(work=lambda t: 10 * times[min(12, int(13 * t))])
    runs = [Measurement(None, mode, [made]) for mode in ("steps", "inspection")]
    sources = Sources({"job.py": SOURCE}, may_read=False)
    assert assess_steps(Recording(runs), Request([__file__], []), sources).result.verdict != "ok"


@pytest.mark.parametrize(
    ("work", "least", "most"),
    [(lambda t: 1 + 30 * t, 48, 50), (lambda t: 1 + 6 * min(t, 0.5), 0, 4)],
)
def test_noise_seldom_ends_a_steady_slowdown_or_revives_a_warm_up(work, least, most):
    noise, places = random.Random(0), [0.1 + 0.075 * at for at in range(12)]
    runs = ([(t, work(t) * noise.lognormvariate(0, 0.1)) for t in places] for _ in range(50))
    assert least <= sum(_trend_of_times(run).goes_on for run in runs) <= most

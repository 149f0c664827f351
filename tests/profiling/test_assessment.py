"""The judgement, on recordings built by hand: no script runs and no clock is read."""

import pytest

from scalelab.profiling.assessment import assess, doubts, settled, size_shows
from scalelab.profiling.expectation import Scale
from scalelab.profiling.projection import project
from scalelab.profiling.recording import Costs, Line, fastest
from scalelab.profiling.regions import Both

SIZES = Both(10_000, 40_000)
MS = 1_000_000


def line(number, runs=1, each=1000, *, once=0, calls=(), function="<module>", shape=None, rises=0):
    """A line that ran `runs` times at `each` ns, plus `once` ns in one of those runs."""
    buckets = [(runs - 1, round((runs - 1) * each)), (1, round(each + once))]
    details = {
        "operands": {"data": {"type": "DataFrame", "shape": shape, "rises": rises, "falls": 0}}
    }
    return Line(
        file="job.py",
        function=function,
        line=number,
        runs=runs,
        time=Costs(tuple(bucket for bucket in buckets if bucket[0])),
        details=details if shape else {},
        children={child.key: child for child in calls},
    )


def loop(number, trips, *body, entries=1):
    header = line(number, trips + entries, 100)
    header.runs, header.loop_end = entries, body[-1].line
    return [header, *body]


def recording(lines):
    main = Line(function="main", runs=1, children={each.key: each for each in lines})
    return Line(runs=1, children={main.key: main})


def judged(script, expect="auto", allowed=()):
    recordings = Both(*(recording(script(size)) for size in SIZES))
    return assess(recordings, Scale(SIZES), expect, lambda _, number: number in allowed)


def blamed(script, **options):
    return [s.region.source.line for s in settled(judged(script, **options).suspects, timings=2)]


def growing_steps(n):
    return [line(1, each=n * 9000), *loop(2, 200, line(3, 200, n * 50), line(4, 200, 100_000))]


def epochs(n):
    batches = loop(3, 20 * n // 100, line(4, 20 * n // 100, 200_000), entries=20)
    return loop(1, 20, line(2, 20, n * 900), *batches)


def spread(n):
    return loop(1, 100, *(line(number, 100, n * 10) for number in range(2, 12)))


def scan(n):
    return loop(1, 200, *loop(2, 200 * n, line(3, 200 * n, 200), entries=200))


def nested(n):
    rows = n // 20
    return loop(1, rows, *loop(2, rows * rows, line(3, rows * rows, 200), entries=rows))


def in_helper(n):
    inner = [line(10, 100, n * 50, function="get"), line(11, 100, 5000, function="get")]
    return loop(1, 100, line(2, 100, n * 50 + 5000, calls=inner))


@pytest.mark.parametrize(
    ("script", "number"),
    [
        (growing_steps, 3),
        (spread, 1),
        (scan, 2),
        (nested, 2),
        (in_helper, 10),
        (lambda n: [line(1, each=n * n)], 1),
        (lambda n: loop(1, n, line(2, n, n)), 2),
    ],
)
def test_faults(script, number):
    assert blamed(script) == [number]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(epochs, id="full epochs with a shuffle"),
        pytest.param(lambda n: [line(1, each=n**1.4 * 500)], id="one sort, with cache effects"),
        pytest.param(lambda n: loop(1, 10, line(2, 10, n * 5000)), id="ten folds"),
        pytest.param(lambda n: loop(1, 99, line(2, 99, MS, once=n * 9000)), id="a lazy cache"),
        pytest.param(lambda n: loop(1, 10**6, line(2, 10**6, n / 50)), id="cache misses"),
        pytest.param(lambda n: loop(1, 30, line(2, 30, n * 900, shape=[n, 32])), id="columns"),
        pytest.param(lambda n: loop(1, 80, line(2, 80, n * 99, shape=[n // 80, 3])), id="shards"),
        pytest.param(
            lambda n: loop(1, 400, line(2, 400, MS), line(3, 8, n * 5000)), id="validation"
        ),
        pytest.param(
            lambda n: [*loop(1, 30, line(2, 30, n * 500)), *loop(3, 900, line(4, 900, MS))],
            id="an index built before the steps",
        ),
    ],
)
def test_honest_growth(script):
    assert judged(script).suspects == []


def test_the_expectation_is_inferred_and_can_be_overridden():
    assert judged(growing_steps).expectation.growth == "constant"
    assert judged(epochs).expectation.growth == "linear"
    assert blamed(growing_steps, expect="linear") == []
    assert blamed(nested, expect="linear") == [2]
    assert blamed(epochs, expect="constant") == [2, 3]


@pytest.mark.parametrize("number", [2, 10])
def test_an_allowed_line_is_not_blamed_on_its_caller(number):
    assert blamed(in_helper, allowed=[number]) == []


def test_borderline_growth_needs_a_second_timing_and_weak_growth_stays_open():
    def growing(power):
        return judged(lambda n: loop(1, 100, line(2, 100, MS * (n / 1e4) ** power))).suspects

    assert doubts(growing(0.9), timings=1) == []
    assert len(doubts(growing(0.55), timings=1)) == 1
    assert doubts(growing(0.55), timings=2) == []
    assert len(doubts(growing(0.4), timings=3)) == 1
    assert growing(0.2) == []


def test_an_array_that_keeps_growing_needs_less_from_the_clock():
    def appending(rises):
        return lambda n: loop(1, n, line(2, n, 70_000 + n, shape=[n, 3], rises=rises))

    assert blamed(appending(rises=9)) == [2]
    assert blamed(appending(rises=0)) == []


def test_a_few_passes_row_by_row_are_epochs_unless_they_only_scan():
    def passes(lines):
        return lambda n: loop(
            1, 20, *loop(2, 20 * n, *(line(3 + k, 20 * n) for k in range(lines)), entries=20)
        )

    assert blamed(passes(lines=1)) == [2]
    assert blamed(passes(lines=5)) == []


def test_a_small_part_of_a_loop_counts_only_if_it_is_slow_and_grows_with_the_data():
    def under_a_trainer(each):
        def script(n):
            collate = line(9, 30, each(n), function="collate")
            return [line(1, each=2000 * MS + collate.time.total, calls=[collate])]

        return script

    assert blamed(under_a_trainer(lambda n: n * 100)) == [9]
    assert blamed(under_a_trainer(lambda n: 2 * MS + n * 100)) == []


def test_look_ups_in_a_hash_table_may_miss_the_cache():
    def looking_up(power):
        def script(n):
            look_up = line(2, 100, MS * (n / 1e4) ** power, shape=[n])
            look_up.details["operands"]["data"]["type"] = "dict"
            return loop(1, 100, look_up)

        return script

    assert judged(looking_up(0.55)).suspects == []
    assert blamed(looking_up(0.95)) == [2]


def test_steps_that_drift_as_with_early_stopping_are_still_steps():
    def drifting(each):
        return lambda n: loop(1, 80 + n // 500, line(2, 80 + n // 500, each(n)))

    assert blamed(drifting(lambda n: n * 100)) == [2]
    assert blamed(drifting(lambda n: n * 10_000 / (80 + n // 500))) == []


def test_imports_are_not_steps():
    imports = Line(function="import", runs=130, time=Costs(((130, 900 * MS),)))
    expectation = judged(lambda n: [line(1, each=1000 * MS, calls=[imports])]).expectation
    assert (expectation.growth, expectation.step_region) == ("linear", None)


def test_noise_in_one_of_two_timings_is_dropped():
    quiet, noisy = (recording(loop(1, 100, line(2, 100, each))) for each in (MS, 3 * MS))
    recordings = Both(quiet, fastest(noisy, quiet))
    assert assess(recordings, Scale(SIZES), "auto", lambda *_: False).suspects == []
    assert assess(Both(quiet, noisy), Scale(SIZES), "auto", lambda *_: False).suspects


def test_the_size_shows_in_counts_or_shapes():
    assert size_shows(judged(epochs).root)
    assert size_shows(judged(lambda n: [line(1, shape=[n, 2])]).root)
    assert not size_shows(judged(lambda n: loop(1, 50, line(2, 50))).root)


@pytest.mark.parametrize(("power", "superlinear"), [(0, False), (1, False), (2, True)])
def test_a_projection_holds_the_true_time(power, superlinear):
    def seconds(n):
        return 0.5 + (n / 1e4) ** power

    low, high = project(SIZES, Both(*map(seconds, SIZES)), 10**6, superlinear)
    assert low < seconds(10**6) < high < 25 * low

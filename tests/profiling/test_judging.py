"""What a recording of two sizes is judged to be."""

import subprocess
import sys
import textwrap

import pytest
from recordings import SIZES, Script

from scalelab.profiling.judge.pace import starts_threads
from scalelab.profiling.judge.sizes.answer import assess_sizes
from scalelab.profiling.judge.sizes.comparison import Comparison
from scalelab.profiling.judge.sizes.expectation import uses_all_rows
from scalelab.profiling.model.recording import Both, Measurement, Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Frame, Process, Stack, Tensor
from scalelab.profiling.request import Request

STEPS = """
    data = load(size)
    for step in range(count):
        scaled = data / data.max(axis=0, keepdims=True, initial=smallest_allowed_value)
        total = scaled[random.randint(0, size, 32)].sum()
"""
EPOCHS = """
    data, weights = load(size), zeros(64)
    for epoch in range(count):
        order = permutation(size)
        for start in range(first_row_of_the_training_part, size, rows_in_one_minibatch):
            weights -= gradient(data[order[start : start + 32]], weights)
"""


@pytest.fixture
def script(tmp_path):
    return lambda source: Script(tmp_path, source)


def steps(script, count=64, source=STEPS, name="data"):
    job = script(source).runs("for step", count, count).takes("load(", 0.1, 0.4)
    job.sees("scaled =", name, "ndarray", [1000, 64], [4000, 64])
    return job.takes("scaled =", 0.1, 0.4).takes("total =", 0.05, 0.05)


def epochs(script, count=20, source=EPOCHS, name="data"):
    job = script(source).runs("for epoch", count, count).runs("for start", 30 * count, 120 * count)
    return job.takes("order =", 0.1, 0.4).takes("weights -=", 0.2, 0.8)


def formatted(width):
    def reformat(source):
        command = [sys.executable, "-m", "ruff", "format", f"--line-length={width}", "-"]
        text = textwrap.dedent(source)
        return subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout

    return reformat


LAYOUTS = {
    "narrow": formatted(30),
    "wide": formatted(200),
    "renamed": lambda source: source.replace("data", "X"),
    "in a function": lambda source: f"def main():{source}\nmain()",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [3, 12, 13, 14, 63, 64, 65, 500])
def test_no_answer_depends_on_layout_names_or_the_number_of_steps(script, layout, count):
    name = "X" if layout == "renamed" else "data"
    faulty = steps(script, count, LAYOUTS[layout](STEPS), name)
    faulty.sees("scaled =", "scaled", "ndarray", [1000, 64], [4000, 64])
    assert faulty.blamed(faulty.judge()) == [faulty.statement("scaled =")]
    sound = epochs(script, count, LAYOUTS[layout](EPOCHS), name).judge()
    assert sound.verdict == "ok"
    assert "sweeps all rows" in sound.notes[0]


@pytest.mark.parametrize(
    ("large", "rounds", "verdict"),
    [
        *[(4, 1, "ok"), (16, 1, "grows"), (10, 1, "inconclusive"), (9.9, 12, "inconclusive")],
        *[(8, 1, "inconclusive"), (8, 8, "ok"), (11.5, 1, "inconclusive"), (11.5, 6, "grows")],
    ],
)
def test_the_interval_decides_and_repeats_narrow_it(script, large, rounds, verdict):
    result = script("result = solve(size)").takes("solve", 1, large).judge(rounds)
    assert result.verdict == verdict
    assert verdict != "inconclusive" or "job.py:1 grows as size^" in result.notes[0]


@pytest.mark.parametrize(
    ("trips", "seconds", "verdict"),
    [(16, 9, "grows"), (4, 9, "inconclusive"), (8, 9, "inconclusive"), (16, 4, "ok")],
)
def test_an_exact_count_settles_what_the_clock_leaves_open(script, trips, seconds, verdict):
    job = script("pairs = [near(p) for p in candidates]").runs("pairs", 10**4, trips * 10**4)
    assert job.takes("pairs", 1, seconds).judge().verdict == verdict


@pytest.mark.parametrize(("is_copied", "verdict"), [(True, "grows"), (False, "inconclusive")])
def test_the_items_that_a_line_builds_anew_are_a_count_too(script, is_copied, verdict):
    job = script("for part in parts:\n    whole += part").runs("for part", 100, 400)
    job.sees("whole +=", "whole", "list", [1000], [4000], rises=5, varies=is_copied)
    assert job.takes("whole +=", 1, 9).judge().verdict == verdict


@pytest.mark.parametrize(("large", "busy", "verdict"), [(12, (1, 3), "ok"), (8, (2, 1), "grows")])
def test_a_machine_that_is_busy_at_one_size_changes_no_verdict(script, large, busy, verdict):
    job = script("result = solve(size)").takes("solve", 1, large)
    runs = [job._measurement(side) for side in (0, 1)]
    for run, yardstick in zip(runs, busy, strict=True):
        run.main.stacks[0].yardsticks = run.main.stacks[0].cpu / yardstick
    result = assess_sizes(Recording(runs), Request([job.file], SIZES), job.sources).result
    assert result.verdict == verdict


def test_a_lines_own_quadratic_work_does_not_hide_behind_the_library_that_it_calls(script):
    job = script("top = max(table[name])").takes("top", 2, 8, inside=["getitem"])
    [finding] = job.takes("top", 0.1, 1.6).judge().findings
    assert finding.inside == []


def test_the_line_with_the_most_excess_comes_first_however_it_is_spread(script):
    job = script("for row in rows:\n    for x in rows:\n        a()\n        b()\n    other(rows)")
    job.runs("for row", 1000, 4000).runs("for x", 10**6, 16 * 10**6)
    job.takes("a()", 0.2, 3.2).takes("b()", 0.2, 3.2).takes("other(", 0.3, 4.8)
    assert job.blamed(job.judge()) == [job.statement("for x"), job.statement("other(")]


@pytest.mark.parametrize(("changes", "blamed"), [(0, "    check(rows)"), (9, "copy(")])
def test_a_caller_is_blamed_only_for_handing_down_the_same_data(script, changes, blamed):
    job = script("def check(data):\n    copy(kept)\nfor row in rows:\n    check(rows)")
    job.runs("for row", 1000, 4000).runs("def check", 1000, 4000)
    job.sees("copy(", "data", "list", [1000], [4000], varies=True, rises=changes, falls=changes)
    result = job.takes(["check(rows)", "copy("], 1, 16).judge()
    assert job.blamed(result) == [job.statement(blamed)]


def test_a_quadratic_part_does_not_hide_behind_linear_work_in_the_same_call(script):
    job = script("result = solve(size)").takes("solve", 2, 8, inside=["solve", "parse"])
    job.takes("solve", 0.05, 0.8, inside=["solve", "link"])
    [finding] = job.judge().findings
    assert [(frame.file, frame.function) for frame in finding.inside] == [
        ("lib/solve.py", "solve"),
        ("lib/link.py", "link"),
    ]
    assert finding.evidence.exponent[0] < 2 < finding.evidence.exponent[1]


def test_an_excess_that_does_not_matter_is_ok(script):
    job = script("a = load(size)\nb = pairs(a)").takes("load", 10, 40).takes("pairs", 0.02, 0.32)
    assert job.judge().verdict == "ok"


def test_another_code_path_at_the_larger_size_is_no_growth(script):
    job = script("result = solve(size)").takes("solve", 1, 0, inside=["solve", "direct"])
    assert job.takes("solve", 0, 4, inside=["solve", "blocked"]).judge().verdict == "ok"


@pytest.mark.parametrize(("times", "verdict"), [(1, "inconclusive"), (500, "grows")])
def test_one_more_job_that_only_the_larger_size_does_is_no_growth(script, times, verdict):
    job = script("first = fit(rows)\nif is_enough(rows):\n    second = check(rows)")
    result = job.takes("fit(", 1, 4).runs("check(", 0, times).takes("check(", 0, 9).judge()
    assert result.verdict == verdict
    assert times > 1 or "job.py:3 ran only at size 4,000" in result.notes[0]


def test_a_callback_that_a_library_reaches_another_way_at_the_larger_size_is_no_growth(script):
    job = script("def loss():\n    return residual(data)\nminimise(loss)")
    job.takes(["minimise(", "residual("], 1, 3, between=["step"])
    assert job.takes(["minimise(", "residual("], 0, 1, between=["zoom"]).judge().verdict == "ok"


@pytest.mark.parametrize(("times", "verdict"), [(20, "grows"), (4, "ok")])
def test_work_in_one_step_of_twenty_counts_and_rare_work_is_listed(script, times, verdict):
    job = script("for step in range(400):\n    train()\n    if due:\n        score(data)")
    job.runs("for step", 400, 400).runs("score(", times, times).sees(
        "score(", "data", "list", [9], [36]
    ).takes("train", 1, 1)
    result = job.takes("score(", 0.2, 0.8, in_trips=times).judge()
    assert result.verdict == verdict
    assert verdict == "grows" or "job.py:4 grows, but runs in few" in result.notes[0]


def test_work_that_few_samples_of_a_thread_saw_is_not_rare(script):
    job = script("for item in items:\n    found = item in data").runs("for item", 1000, 1000)
    job.takes("found", 0.05, 0.8, in_trips=9).sees("found", "data", "list", [1000], [4000])
    runs = [job._measurement(side) for side in (0, 1)]
    for run in runs:
        run.main.stacks[0].is_main_thread = False
    result = assess_sizes(Recording(runs), Request([job.file], SIZES), job.sources).result
    assert result.verdict == "grows"


@pytest.mark.parametrize(
    ("source", "operand", "reason"),
    [
        ("for part in parts:\n    work(part)", ("part", "ndarray", [50], [200]), "own part"),
        (
            "for name in names:\n    work(table[name])",
            ("table", "DataFrame", [1000, 30], [4000, 30]),
            "one column",
        ),
        ("for k in shards:\n    part = work(k)", ("part", "ndarray", [50], [200]), "it once"),
        ("for k in shards:\n    part = work(k)", ("part", "ndarray", [1000], [4000]), None),
        (
            "for row in rows:\n    work(table[row])",
            ("table", "ndarray", [1000, 20], [4000, 20]),
            None,
        ),
    ],
)
def test_a_loop_is_excused_by_what_was_measured_of_its_data(script, source, operand, reason):
    job = script(source).runs("for ", 20, 20).takes("work(", 0.5, 2)
    result = job.sees("work(", *operand, varies=True).judge()
    assert result.verdict == ("ok" if reason else "grows")
    assert not reason or reason in result.notes[0]


def test_a_search_is_no_epoch(script):
    job = script("""
        for wanted in queries:
            for row in rows:
                if row.key == wanted:
                    found.append(row)
    """)
    job.runs("for wanted", 50, 50).runs("for row", 50_000, 200_000).runs("append", 50, 50)
    result = job.takes("if row", 0.5, 2).judge()
    assert job.blamed(result) == [job.statement("for row")]
    assert result.findings[0].cause == "full_scan_per_item"


def test_the_line_where_the_factor_enters_is_blamed_and_not_the_loop_below(script):
    job = script("""
        def join(left, right):
            for item in left:
                copy(item)
        for part in parts:
            whole = join(whole, part)
    """)
    job.runs("for part", 1000, 4000).runs("def join", 1000, 4000).runs(
        "for item", 10**6, 16 * 10**6
    )
    job.sees("whole =", "whole", "list", [1000], [4000], rises=5)
    [finding] = job.takes(["whole =", "copy("], 1, 16).judge().findings
    assert (finding.line, finding.cause) == (5, "concat_accumulation")


def test_what_is_expected_can_be_overridden_and_a_line_allowed(script):
    assert steps(script).judge(expect="linear").verdict == "ok"
    assert steps(script).judge(allow=["job.py:3"]).verdict == "ok"
    assert epochs(script).judge(expect="constant").verdict == "grows"
    rows = script("for row in rows:\n    work(row)").runs("for", 1000, 4000).takes("work", 1, 4)
    assert [finding.cause for finding in rows.judge(expect="constant").findings] == ["steps_grow"]


@pytest.mark.parametrize(("copied", "is_full_batch"), [(10**4, False), (10**8, True)])
def test_training_is_full_batch_only_if_what_grows_is_much_of_its_backward_pass(
    copied, is_full_batch
):
    def run(rows):
        work = [Stack([0], [], bytes=10**8, tensor=Tensor("mm", [16, 64]))]
        work += [Stack([0], [], bytes=copied, tensor=Tensor("copy_", [rows, 64]))]
        engine = Frame("/torch/autograd/graph.py", 1, "run", 1, False)
        return [Measurement(rows, "bytes", [Process(True, [engine], stacks=work)])]

    watched = Comparison(Both(1000, 4000), Both(run(1000), run(4000)), Sources({}))
    assert uses_all_rows(watched) == is_full_batch


@pytest.mark.parametrize(("rows", "verdict"), [(100_000, "ok"), (1000, "grows")])
def test_one_call_that_is_quick_for_each_row_has_only_outgrown_a_cache(tmp_path, rows, verdict):
    job = Script(tmp_path, "index = build(size)").takes("index =", 0.004, 0.07)
    job.sees("index =", "index", "dict", [rows], [4 * rows])
    runs = [job._measurement(side) for side in (0, 1) for _ in range(4)]
    for run in runs:
        run.size = run.size * rows // 1000
    request = Request([job.file], [rows, 4 * rows])
    assert assess_sizes(Recording(runs), request, job.sources).result.verdict == verdict


def test_a_quick_loop_in_an_import_is_not_taken_for_the_steps(script):
    job = script("for name in names:\n    register(name)\nfor row in rows:\n    work(row)")
    job.runs("for name", 89, 89).runs("for row", 1000, 4000)
    job.takes(["register(", "register("], 0.002, 0.002).takes("work(", 1, 4)
    runs = [job._measurement(side) for side in (0, 1)]
    for run in runs:
        run.main.frames = [frame._replace(function="<module>") for frame in run.main.frames]
    result = assess_sizes(Recording(runs), Request([job.file], SIZES), job.sources).result
    assert (result.expectation.growth, result.expectation.steps) == ("linear", [1000, 4000])


@pytest.mark.parametrize("wall", [1, 5])
@pytest.mark.parametrize(("pool", "matters"), [(0.1, True), (0.001, False)])
def test_whether_a_librarys_threads_matter_does_not_depend_on_the_load(wall, pool, matters):
    process = Process(True, stacks=[Stack([], [], cpu=1)], seconds=wall, pool_seconds=pool)
    assert starts_threads(process) == matters


@pytest.mark.parametrize(("idle", "verdict"), [(0, "grows"), (10, "ok")])
def test_cpu_time_that_is_found_in_a_wait_counts_only_for_its_loop(script, idle, verdict):
    job = script("for batch in loader:\n    train(batch)").runs("for batch", 100, 400)
    job.takes("for batch", 0.01, 0.7, inside=["select"]).takes("train", 1, 3.3)
    runs = [job._measurement(side) for side in (0, 1)]
    runs[1].main.stacks[0].idle = idle
    result = assess_sizes(Recording(runs), Request([job.file], SIZES), job.sources).result
    assert result.verdict == verdict


@pytest.mark.parametrize(("scale", "verdict"), [(1, "ok"), (10, "grows")])
def test_an_excess_of_a_few_milliseconds_is_no_finding(script, scale, verdict):
    job = script("a = load(size)\nb = product(a)").takes("load", 0.05 * scale, 0.2 * scale)
    assert job.takes("product", 0.001 * scale, 0.019 * scale).judge(rounds=4).verdict == verdict


@pytest.mark.parametrize(("lumps", "is_found"), [(6, False), (300, True)])
def test_a_line_that_a_few_samples_of_a_thread_missed_has_not_grown(tmp_path, lumps, is_found):
    job = Script(tmp_path, "digest = pack(size)").takes("digest =", 0, 0.3)
    runs = [job._measurement(side) for side in (0, 1)]
    runs[1].main.stacks[0].variance = 0.3**2 / lumps
    request = Request([job.file], [run.size for run in runs])
    assert bool(assess_sizes(Recording(runs), request, job.sources).result.findings) == is_found

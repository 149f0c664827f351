"""`scalelab profile` without sizes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from kinds import Kinds

from scalelab.profiling.judge.one_run import assess_steps
from scalelab.profiling.model.recording import Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.request import Request

KINDS = Kinds("drift_kinds.py")
BLAMED, SOUND = KINDS.blamed, KINDS.sound
CAUSES = {
    **dict.fromkeys(["in_a_list", "in_many_lists", "chain", "ancestors"], "kept_per_step"),
    **dict.fromkeys(["by_its_method", "in_a_stream", "in_a_queue", "in_futures"], "kept_per_step"),
    **dict.fromkeys(["before_it_fills", "beside_a_database", "exceptions"], "kept_per_step"),
    **dict.fromkeys(["cache", "cycle", "tee"], "unbounded_cache"),
    "handed_on": "native_memory_never_freed",
    "views": "view_keeps_its_base",
    "threads": "threads_never_stopped",
    "after_a_callback": "kept_per_step",
    **dict.fromkeys(["garbage", "garbage_beside_a_log"], "cycles_not_collected"),
}
LEAK = """import itertools, os, time
kept = []
for step in itertools.count():
    time.sleep(0.003)
    kept.append(bytearray(b"x") * 400_000)
"""


@pytest.fixture
def answer_for(judged):
    return lambda kind: judged(KINDS.source, "--steps", "250", args=[kind])


@pytest.mark.parametrize("kind", BLAMED)
def test_a_leak_gets_the_line_that_keeps_it(answer_for, kind):
    [finding] = answer_for(kind)["findings"]
    assert (finding["kind"], finding["line"], finding["cause"]) == (
        "memory",
        BLAMED[kind],
        CAUSES[kind],
    )
    # tee hands its items on in blocks of 57.
    near = pytest.approx(400_000, rel=0.25 if kind == "tee" else 0.15)
    assert finding["evidence"]["bytes_per_step"] == near
    assert finding["evidence"]["steps_until_full"] > 0


def test_a_leak_names_its_holder_and_where_it_was_allocated(answer_for):
    evidence = answer_for("in_a_list")["findings"][0]["evidence"]
    assert (evidence["holder"], evidence["allocated_at"]["source"]) == (
        "kept (list) in in_a_list()",
        "return np.ones(50_000)",
    )


@pytest.mark.parametrize(
    ("advice", "kind"), [("repr(error)", "exceptions"), ("maxsize", "in_a_queue")]
)
def test_advice_for_one_kind_is_given_to_no_other(answer_for, advice, kind):
    assert [each for each in BLAMED if advice in answer_for(each)["findings"][0]["fix"]] == [kind]


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_loop_is_cleared_and_its_waiting_is_shown(answer_for, kind):
    result = answer_for(kind)
    assert (result["verdict"], result["stopped_early"]) == ("ok", True)
    assert result["expectation"]["steps"] == [250]
    hottest = result["hot_lines"][0]
    assert hottest["source"] == "time.sleep(0.003)"
    assert hottest["waiting"] > hottest["share"] / 2


def test_a_leak_is_named_and_proven_and_its_recording_gives_the_same_answer(profile):
    done = profile(LEAK, "--steps", "250", sizes="", args=[])
    first = done.record["findings"][0]
    assert (first["line"], first["evidence"]["holder"]) == (5, "kept (list)")
    assert first["proof"]["freed_bytes"] > 10**7
    assert (done.folder / done.record["profiles"][0]).exists()
    recording = Recording.load(done.folder / done.record["recording"])
    sources, request = Sources(recording.sources, False), Request([__file__], [])
    again = assess_steps(recording, request, sources).result.findings[0]
    assert (again.line, again.proof.freed_bytes) == (5, first["proof"]["freed_bytes"])


def test_a_slowdown_is_named_and_proven(profile):
    """Its steps wait, and in the end many times as long, so no busy machine can hide that."""
    source = """
        import time
        waits = []
        for step in range(100):
            waits.append([0.0004])
            time.sleep(0.002 + sum(map(sum, waits)))
    """
    [finding] = profile(source, sizes="", args=[]).record["findings"]
    assert (finding["kind"], finding["evidence"]["holder"]) == ("time", "waits (list)")
    assert (finding["time_shows"]["line"], finding["proof"]["verdict"]) == (5, "ok")


@pytest.mark.parametrize("ending", ["1 / 0", "os.kill(os.getpid(), 9)"])
def test_a_crash_or_a_kill_still_gives_an_answer(profile, ending):
    done = profile(f"{LEAK}    if step == 600:\n        {ending}", sizes="", args=[])
    assert [finding["line"] for finding in done.record["findings"]] == [5]
    assert "steps before that" in done.record["notes"][0]
    rate = done.record["findings"][0]["evidence"]["bytes_per_step"]
    assert rate == pytest.approx(400_000, rel=0.05)


def test_a_script_that_hangs_after_its_steps_is_not_ok(profile):
    source = "import time\nfor _ in range(99):\n    time.sleep(0.002)\ntime.sleep(60)"
    done = profile(source, "--timeout", "3", "--steps", "1000", sizes="", args=[])
    assert done.record["verdict"] == "inconclusive"


def test_a_crash_without_a_finding_is_never_ok(profile):
    source = "import time\nfor step in range(99):\n    time.sleep(0.003)\n"
    source += "try:\n    raise KeyError\nfinally:\n    import atexit; atexit.register(print, 'bye')"
    record = profile(source, sizes="", args=[]).record
    assert record["verdict"] == "inconclusive"
    assert "Its last output: KeyError" in record["notes"][1]


def test_ctrl_c_once_gives_an_answer(tmp_path):
    (tmp_path / "job.py").write_text(
        f"{LEAK}    if step == 300:\n        os.kill(int(os.environ['ASKER']), 2)"
    )
    command = f"ASKER=$$ exec {Path(sys.executable).with_name('scalelab')} profile --json job.py"
    done = subprocess.run(
        ["sh", "-c", command],
        cwd=tmp_path,
        capture_output=True,
    )
    record = json.loads(done.stdout)
    assert (record["stopped_early"], record["findings"][0]["line"]) == (True, 5)


def test_seconds_stop_it_and_an_allowed_line_passes_the_check(profile):
    done = profile(LEAK, "--seconds", "1", "--allow", "job.py:5", "--check", sizes="", args=[])
    assert (done.returncode, done.record["stopped_early"]) == (0, True)


def test_too_few_steps_are_inconclusive(profile):
    record = profile("for fold in range(5):\n    sum(range(10**5))", sizes="", args=[]).record
    assert record["verdict"] == "inconclusive"
    assert "Too few steps" in record["notes"][0]


def test_steps_limit_an_endless_job_at_each_size(judged):
    source = "import sys\ndata = list(range(int(sys.argv[1])))\nwhile True:\n    found = -1 in data"
    record = judged(source, "--steps", "200", args=["{size}"], sizes="5k,80k")
    assert (record["stopped_early"], record["findings"][0]["line"]) == (True, 4)


@pytest.mark.parametrize(
    ("step", "line", "holder"),
    [
        ("hooks.append(lambda: time.sleep(0.0001)); run(hooks)", 7, "hooks (list)"),
        ("log.addFilter(lambda _: time.sleep(0.0001))\n    log.info('')", 7, "log.filters (list)"),
    ],
)
def test_waiting_that_grows_is_tied_to_its_holder_and_proven(judged, step, line, holder):
    source = (
        "import logging, time\nhooks, log = [], logging.Logger('')\n"
        "def run(each):\n    [hook() for hook in each]\n"
        f"for step in range(150):\n    time.sleep(0.002)\n    {step.replace('01))', '01) or 1)')}"
    )
    [finding] = judged(source)["findings"]
    assert (finding["kind"], finding["line"], finding["evidence"]["holder"]) == (
        "time",
        line,
        holder,
    )
    before, after = finding["proof"]["seconds_per_execution"]
    assert after < before


def test_objects_that_native_code_keeps_get_the_line_that_hands_them_over(judged):
    source = """
        import ctypes, time
        for step in range(400):
            rows = [b'x' * (240_000 + step)]
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(rows))
            for row in rows:
                break
            time.sleep(0.005)
    """
    [finding] = judged(source)["findings"]
    assert (finding["line"], finding["evidence"]["allocated_at"]["line"]) == (4, 3)


def test_objects_that_a_library_leaves_to_native_code_get_its_function(judged):
    source = """
        import ctypes, json, time
        text = json.dumps(['x' * 240_000])
        for step in range(400):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(json.loads(text)))
            time.sleep(0.005)
    """
    [finding] = judged(source)["findings"]
    assert (finding["line"], finding["inside"][-1]["function"]) == (4, "raw_decode")


def test_a_list_that_native_code_keeps_is_named_by_what_it_gains(judged):
    source = """
        import os, time
        class Exporter:
            def reset(self): pass
        for step in range(400):
            exporter = Exporter()
            exporter.records = b"x" * (200_000 + step)
            os.register_at_fork(before=exporter.reset)
            time.sleep(0.005)
    """
    [finding] = judged(source)["findings"]
    assert (finding["line"], "Exporter objects" in finding["evidence"]["holder"]) == (7, True)


def test_native_memory_is_followed_to_its_line(profile):
    source = """
        import ctypes, time
        for step in range(300):
            record = b"x" * 300_000
            ctypes.CDLL(None).strdup(record)
            time.sleep(0.002)
    """
    record = profile(source, sizes="", args=[]).record
    assert [(f["line"], f["cause"]) for f in record["findings"]] == [
        (4, "native_memory_never_freed")
    ]
    assert record["books"]["native"] == pytest.approx(record["books"]["process"], rel=0.2)


def test_steps_stop_the_loop_and_not_a_longer_one_within_it(profile):
    source = "while True:\n    for item in range(500):\n        sum(range(100))"
    expectation = profile(source, "--steps", "40", sizes="", args=[]).record["expectation"]
    assert (expectation["steps"], expectation["steps_at"]["line"]) == ([40], 1)


def test_one_long_call_of_a_library_needs_no_steps_and_shows_its_functions(judged):
    source = """
        import sched, time
        kept, events = [], sched.scheduler()
        for at in range(8):
            events.enter(0.2 * at, 1, kept.extend, [map(bytearray, [10**7])])
        events.run()
    """
    record = judged(source)
    [finding] = record["findings"]
    assert (finding["line"], finding["evidence"]["holder"]) == (5, "kept (list)")
    assert finding["evidence"]["bytes_per_second"] > 0
    assert [function["function"] for function in record["hot_lines"][0]["inside"]][:1] == ["run"]


def test_a_weighing_is_not_noticed_by_the_script(profile):
    source = """
        import os, signal, tempfile, time
        signal.signal(signal.SIGCHLD, lambda *_: os._exit(1))
        os.register_at_fork(before=lambda: os._exit(2))
        file = tempfile.NamedTemporaryFile()
        for step in range(100):
            time.sleep(0.005)
            assert os.path.exists(file.name)
    """
    record = profile(source, sizes="", args=[]).record
    assert (record["stopped_early"], record["expectation"]["steps"]) == (False, [100])


def test_a_leak_is_followed_from_the_start_when_the_outer_loop_becomes_the_step(judged):
    source = """
        import time
        kept = []
        for trial in range(60):
            kept.append(bytearray(b"x") * 400_000)
            for epoch in range(40 if trial < 30 else 0):
                time.sleep(0.001)
            time.sleep(0.03 * (trial >= 30))
    """
    record = judged(source)
    [finding] = record["findings"]
    assert (finding["line"], finding["evidence"]["holder"]) == (4, "kept (list)")
    assert record["expectation"]["steps"] == [60]
    assert finding["evidence"]["bytes_per_step"] == pytest.approx(400_000, rel=0.15)


@pytest.mark.parametrize("row", ["[1.0] * 64", "torch.ones(64)"])
def test_the_founding_fault_is_found_after_a_long_loop_that_loads_the_data(profile, row):
    source = f"""
        import time, torch
        rows = []
        for _ in range(400):
            time.sleep(0.001)
            rows.append({row})
        data = torch.tensor([[*map(float, row)] for row in rows[:1]] * 4000, requires_grad=True)
        model = torch.nn.Linear(64, 1)
        for step in range(20):
            model(data[torch.randint(4000, (8,))]).sum().backward()
    """
    [finding] = profile(source, sizes="", args=[]).record["findings"]
    assert (finding["line"], finding["proof"]["same_losses"]) == (6, True)


def test_sampling_a_thread_does_not_keep_its_variables(profile):
    source = """
        import gc, threading, time, weakref
        class Batch:
            pass
        def work(batch):
            while time.thread_time() < 0.02:
                pass
        gc.disable()
        alive = weakref.WeakSet()
        for step in range(30):
            alive.add(batch := Batch())
            (thread := threading.Thread(target=work, args=[batch])).start()
            while thread.is_alive():
                pass
        print(len(alive) < 5)
    """
    done = profile(source, sizes="", args=[])
    assert (done.folder / "run.log").read_text() == "True\n"


def test_a_callback_is_the_step_though_its_library_takes_most_of_the_time(judged):
    source = """
        import sched, time
        def on_event():
            time.sleep(0.002)
        events = sched.scheduler(delayfunc=time.sleep)
        for event in range(200):
            events.enter(0.008 * event, 1, on_event)
        events.run()
    """
    record = judged(source)
    assert (record["verdict"], record["expectation"]["steps"]) == ("ok", [200])

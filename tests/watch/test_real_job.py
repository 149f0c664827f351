"""A job under `scalelab watch` is the job that `python` would have run."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from scalelab.profiling.recorder.heap.snapshot import Snapshots
from scalelab.profiling.recorder.ownership import UserFiles

INTROSPECTION = """
    import json, random, signal, sys, threading, time, token
    time.sleep(0.5)
    handlers = [str(signal.getsignal(n)) for n in range(1, 32) if n not in (9, 19)]
    mask, threads = [*signal.pthread_sigmask(0, [])], [t.name for t in threading.enumerate()]
    customised = getattr(sys.modules.get("sitecustomize"), "WHOSE", None)
    print([sys.argv, sys.path, __name__, __file__, handlers, mask, threads, customised, token.OWN])
    print(sys.stdin.read().upper())
    print("to stderr", file=sys.stderr)
    open("draws", "a").write(f"{random.random()}\\n")
    sys.exit(7)
"""
COUNTS_SIGNALS = """
    import signal, sys, time
    got = []
    signal.signal(signal.SIGTERM, lambda *_: got.append(1))
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit(10 + len(got)))
    print(flush=True)
    while not got:
        time.sleep(0.01)
    print(flush=True)
    time.sleep(100)
"""


@pytest.mark.parametrize("target", [["job.py"], ["-u", "-m", "job"]])
def test_it_sees_and_says_what_it_would_without_us(jobs, tmp_path, target):
    (tmp_path / "token.py").write_text("OWN = 'a module with the name of one that we import'")
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text("WHOSE = 'theirs'")
    options, words = (
        {"env": {**os.environ, "PYTHONPATH": str(site)}},
        [*target, "--pid", "{size} a"],
    )
    plain = jobs.plain(INTROSPECTION, *words, **options)
    expected = plain.communicate("typed")
    watched = jobs.watched(None, *words, **options)
    output, errors = watched.communicate("typed")
    assert (output, watched.returncode) == (expected[0], 7)
    assert "TYPED" in output and "theirs" in output
    assert errors.startswith(f"{expected[1]}scalelab: ")
    assert len({*(tmp_path / "draws").read_text().split()}) == 2
    assert (jobs.record["job"]["exit_status"], jobs.record["watching"]) == (7, False)


def test_a_traceback_is_the_jobs_own(jobs):
    expected = jobs.plain("def fail():\n    1 / 0\nfail()").communicate()[1]
    assert (watched := jobs.watched(None)).communicate()[1].startswith(f"{expected}scalelab: ")
    assert (watched.returncode, jobs.record["verdict"]) == (1, "inconclusive")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_it_once_whether_it_is_sent_to_us_or_to_all(jobs, send):
    watched = jobs.watched(COUNTS_SIGNALS)
    watched.stdout.readline()
    jobs.until(lambda: jobs.record)
    send(watched.pid, signal.SIGTERM)
    watched.stdout.readline()
    os.kill(watched.pid, signal.SIGUSR1)
    assert watched.wait(60) == 11


def test_a_death_by_a_signal_is_passed_on_as_that(jobs):
    watched = jobs.watched("import time\nprint(flush=True)\ntime.sleep(100)")
    watched.stdout.readline()
    watched.terminate()
    assert watched.wait(60) == jobs.record["job"]["exit_status"] == -signal.SIGTERM


def test_a_leak_is_told_of_once_as_it_happens_and_the_record_outlives_a_kill(jobs, scalelab):
    watched = jobs.watched(jobs.LEAK)
    pid = int(watched.stdout.readline())
    assert watched.stderr.readline() == (
        "scalelab: something grows, at job.py:6  kept.append(batch)\n"
    )
    jobs.until_traced()
    assert jobs.record["watching"]
    (jobs.folder / "job.py").write_text("# edited since")
    os.kill(pid, signal.SIGKILL)
    assert "something grows" not in watched.stderr.read()
    assert watched.wait() == -signal.SIGKILL
    [finding] = (record := jobs.record)["findings"]
    assert (record["verdict"], finding["source"]) == ("grows", "kept.append(batch)")
    assert finding["evidence"]["holder"] == "kept (list) in train()"
    assert finding["evidence"]["seconds_until_full"] > 0
    assert "when memory runs out" in record["notes"][0]
    folder = jobs.folder / "results" / record["id"]
    assert "kept.append(batch)" in (folder / "report.html").read_text()
    assert "1 run" in scalelab("report", cwd=jobs.folder).stdout
    assert scalelab("pack", record["id"], cwd=jobs.folder).returncode == 0
    assert "not run again" in scalelab("reproduce", folder).stderr


def test_the_job_outlives_its_watcher_and_report_finishes_the_record(jobs, scalelab):
    watched = jobs.watched(jobs.LEAK)
    jobs.until(lambda: jobs.record.get("findings"))
    scalelab("report", cwd=jobs.folder)
    assert jobs.record["watching"]
    jobs.watcher_of(watched).kill()
    output, errors = jobs.stop(watched)
    assert (output.split()[1], watched.returncode) == ("done", 0)
    assert "`make report` finishes" in errors
    assert scalelab("report", cwd=jobs.folder).returncode == 0
    assert (jobs.record["watching"], jobs.record["findings"][0]["line"]) == (False, 6)


def test_the_job_and_its_watch_outlive_the_command_that_started_them(jobs):
    watched = jobs.watched(jobs.LEAK)
    jobs.until(lambda: jobs.record)
    watched.kill()
    assert jobs.stop(watched)[0].split()[1] == "done"
    assert jobs.record["watching"] is False


def test_a_full_disk_costs_only_the_report(jobs, guard_is_available):
    guard_is_available("overlay")
    (jobs.folder / "results").mkdir()
    fill = "mount -t tmpfs -o size=64k x results && cat /dev/zero 2>/dev/null >results/full"
    command = f"{fill}; exec {Path(sys.executable).with_name('scalelab')} watch -- job.py"
    watched = jobs.start(jobs.LEAK, "unshare", "-Urm", "sh", "-c", command)
    assert "the report cannot be saved" in watched.stderr.readline()
    assert "job.py:6" in watched.stderr.readline()
    assert (jobs.stop(watched)[0].split()[1], watched.returncode) == ("done", 0)


WORKERS = """
    import multiprocessing, os, sys, time
    from concurrent.futures import ThreadPoolExecutor
    cache = {}
    def remember():
        cache[len(cache)] = b"x" * 400_000
    def work(call=lambda function: function()):
        while not os.path.exists("stop"):
            call(remember)
            time.sleep(0.02)
    if __name__ == "__main__" and sys.argv[1] == "thread":
        work(lambda function, pool=ThreadPoolExecutor(1): pool.submit(function).result())
    elif __name__ == "__main__":
        multiprocessing.get_context(sys.argv[1]).Process(target=work).start()
"""


@pytest.mark.parametrize("place", ["fork", "spawn", "thread"])
def test_a_leak_in_a_worker_or_a_thread_gets_its_own_line(jobs, place):
    watched = jobs.watched(WORKERS, "job.py", place)
    assert "job.py:5 " in watched.stderr.readline()
    jobs.stop(watched)
    [finding] = jobs.record["findings"]
    assert (finding["line"], finding["evidence"]["holder"]) == (5, "cache (dict)")
    assert finding["evidence"]["memory"] == ("main" if place == "thread" else "worker")


def test_tracing_leaves_the_jobs_variables_and_its_threads_counts_alone(jobs):
    source = """
        import os, sys, threading, time, weakref
        class Batch: pass
        def train():
            kept, count, batch = [], 0, Batch()
            def tally(done=0):
                nonlocal count
                while not os.path.exists("stop"):
                    count, done = count + 1, done + 1
                print(count == done)
            (thread := threading.Thread(target=tally)).start()
            while not os.path.exists("stop"):
                kept.append(b"x" * 400_000)
                batch = Batch()
                batches.add(batch)
                time.sleep(0.02)
            thread.join()
            print(sys.gettrace(), len(batches))
        batches = weakref.WeakSet()
        train()
    """
    watched = jobs.watched(source)
    assert "job.py:12 " in watched.stderr.readline()
    seconds = jobs.until(lambda: jobs.record.get("findings") and jobs.record["figures"]["seconds"])
    jobs.until(lambda: jobs.record["figures"]["seconds"][0] > seconds[0] + 1)
    assert jobs.stop(watched)[0].split() == ["True", "None", "1"]


def test_a_notebook_runs_for_real_and_its_finding_names_the_cell(jobs):
    cells = ["import os, time\nkept = []", "while not os.path.exists('stop'):"]
    cells[1] += "\n    kept.append(b'x' * 400_000)\n    time.sleep(0.02)\nopen('out', 'w').close()"
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in cells]}
    (jobs.folder / "study.ipynb").write_text(json.dumps(notebook))
    watched = jobs.watched(None, "study.ipynb")
    assert "study.ipynb, cell 2, line 2 " in watched.stderr.readline()
    jobs.stop(watched)
    assert (watched.returncode, (jobs.folder / "out").exists()) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Name a script"),
        (["--pid", "1", "job.py"], "Name a script"),
        (["missing.py"], "no script missing.py"),
        (["--seconds", "5", "job.py"], "goes with --pid"),
        (["--python", "/no/python", "job.py"], "not a program"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(scalelab, tmp_path, words, message):
    (tmp_path / "job.py").write_text("open('ran', 'w')")
    done = scalelab("watch", *words, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == ["job.py"]


def test_make_passes_the_script_its_arguments_and_its_input(repo, tmp_path):
    (script := tmp_path / "a job.py").write_text("import sys; print(sys.argv[1:], input())")
    command = ["make", "watch", f"SCRIPT={script}", "ARGS=-a '$b c'", f"RESULTS_DIR={tmp_path}"]
    done = subprocess.run(command, cwd=repo, input="typed", capture_output=True, text=True)
    assert done.stdout == "['-a', '$b c'] typed\n"


def test_a_copy_that_has_caught_a_held_lock_is_ended(tmp_path):
    snapshots = Snapshots(str(tmp_path), UserFiles(None, []), is_whole=False)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stuck:
        snapshots._running.append(stuck.pid)
        assert any(time.sleep(0.01) or not snapshots.running() for _ in range(6000))

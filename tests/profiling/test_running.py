"""The script behaves as under plain `python`, whichever way the size gets in."""

import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from scalelab.profiling.model.recording import Recording

SELF_DESCRIPTION = """
    import atexit, os, pickle, sys, threading, time
    import select  # a sibling, although the recorder has loaded the standard library's

    class Point:
        pass

    def late():
        time.sleep(0.05)
        print("thread")

    atexit.register(print, "exit handler")
    print(__name__, __file__, sys.argv, os.getcwd(), sys.path, select.NAME)
    print(sorted(globals()), type(pickle.loads(pickle.dumps(Point()))))
    threading.Thread(target=late).start()
"""


def other_pythons():
    found = [*Path.home().glob(".pyenv/versions/3.1[0-3].*/bin/python")]
    return [sys.executable, *map(str, sorted(found))]


@pytest.mark.parametrize("target", [["job.py"], ["-m", "job"]])
def test_it_sees_what_it_sees_under_python(profile, tmp_path, target):
    (tmp_path / "select.py").write_text("NAME = 'sibling'")
    args = ["a b", "--n={size}", "{other}"]
    done = profile(SELF_DESCRIPTION, target=target, args=args)
    command = [sys.executable, *target, "a b", "--n=400", "{other}"]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.log(400) == plain.stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f():\n    1 / 0\nf()", "ZeroDivisionError"),
        ("raise SystemExit(7)", "exit status 7"),
        ("import os; print('last words', flush=True); os.kill(os.getpid(), 9)", "last words"),
        ("import os; os._exit(0)", "os._exit"),
        ("def broken(:", "SyntaxError"),
        ("import time; time.sleep(600)", "limit of 2 s"),
    ],
)
def test_a_failure_exits_3_with_its_own_error_and_no_verdict(profile, source, message):
    done = profile(source, "--timeout", "2" if "sleep" in source else "600")
    assert done.returncode == 3
    assert message in done.stderr
    assert "recorder" not in done.stderr
    assert "verdict" not in done.record


@pytest.mark.parametrize("python", other_pythons())
def test_lines_are_counted_in_the_users_own_python(profile, python):
    source = """
        import os, sys
        def double(x):
            return 2 * x
        for i in range(int(os.environ["SCALELAB_SIZE"])):
            double(i)
        print(sys.executable)
    """
    done = profile(source, "--python", python, args=[])
    assert done.record["verdict"] == "ok"
    assert done.log(100).strip() == python
    executions = done.record["counts"]["400"]["executions"]
    assert [executions[f"job.py:{line}"] for line in (3, 4, 5, 6)] == [400, 1, 400, 1]


def test_hot_lines_are_counted_exactly(profile):
    source = """
        import sys
        for i in range(int(sys.argv[1])):
            for j in range(7):
                k = i + j
    """
    executions = profile(source, sizes="1000,4001").record["counts"]["4001"]["executions"]
    assert [executions[f"job.py:{line}"] for line in (2, 3, 4)] == [1, 4001, 7 * 4001]


@pytest.mark.parametrize("python", other_pythons())
def test_a_fault_after_comprehensions_gets_the_same_answer_in_every_python(profile, python):
    source = """
        import sys
        def main(n):
            rows = [v for v in range(10 * n) if v >= 0]
            ids = [v for v in rows if v >= 0][:n]
            for step in range(400):
                is_known = (
                    -1 in ids
                )
                total = sum(range(50))
        main(int(sys.argv[1]))
    """
    record = profile(source, "--python", python, sizes="2k,32k").record
    assert [(f["line"], f["cause"]) for f in record["findings"]] == [(6, "list_membership")]


def test_growth_in_a_library_is_followed_inside_it(profile, tmp_path):
    site = tmp_path / "site-packages"
    (site / "tally-1.5.dist-info").mkdir(parents=True)
    (site / "tally-1.5.dist-info/METADATA").write_text("Name: tally\nVersion: 1.5\n")
    (site / "tally-1.5.dist-info/RECORD").write_text("tally.py,,\n")
    (site / "tally.py").write_text(
        "def rank(items, item):\n    return items.index(item)\n"
        "def ranks(items):\n    return [rank(items, item) for item in items]\n"
    )
    source = "import sys, tally\ntally.ranks(list(range(int(sys.argv[1]))))"
    [finding] = profile(source, sizes="1k,8k", env={"PYTHONPATH": str(site)}).record["findings"]
    assert finding["line"] == 2
    innermost = {"file": "tally.py", "line": 2, "function": "rank", "package": "tally"}
    assert finding["inside"][-1] == {**innermost, "version": "1.5"}


@pytest.mark.parametrize("work", ["[-1 in data for _ in data]", "sum([[0]] * len(data), [])"])
def test_a_timeout_at_the_larger_size_is_evidence(profile, work):
    source = f"import sys\ndata = list(range(int(sys.argv[1])))\nresult = {work}"
    record = profile(source, "--timeout", "3", sizes="2k,200k").record
    assert record["verdict"] in ("grows", "inconclusive")
    assert record["stopped_early"]
    assert record["hot_lines"][0]["line"] == 3


@pytest.mark.parametrize("name", ["yaml", "other"])
def test_an_import_that_hangs_is_named(profile, tmp_path, name):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / f"site-packages/{name}.py").write_text("import time; time.sleep(600)")
    done = profile(
        f"import {name}", "--timeout", "1", env={"PYTHONPATH": f"{tmp_path}/site-packages"}
    )
    assert done.returncode == 3
    assert f"`import {name}`" in done.stderr


def test_two_helpers_of_one_name_are_counted_apart(profile, tmp_path):
    for package, count in (("a", 3), ("b", 5)):
        (tmp_path / package).mkdir()
        (tmp_path / package / "utils.py").write_text(f"for _ in range({count}):\n    pass")
    record = profile("import a.utils, b.utils").record
    assert set(record["digests"]["code"]) == {"job.py", "a/utils.py", "b/utils.py"}
    executions = record["counts"]["400"]["executions"]
    assert (executions["a/utils.py:2"], executions["b/utils.py:2"]) == (3, 5)


def test_a_failed_variant_is_named_and_the_others_are_kept(scalelab, tmp_path):
    (tmp_path / "job.py").write_text("import sys\nfor _ in range(int(sys.argv[1])):\n    pass")
    (tmp_path / "experiment.toml").write_text(
        'script = "job.py"\nsizes = [100, 400]\n'
        'variants.good.args = ["{size}"]\nvariants.bad.args = ["x"]\n'
    )
    done = scalelab("profile", "--experiment", tmp_path, cwd=tmp_path)
    assert done.returncode == 3
    assert "good: ok" in done.stdout
    assert "Variant bad" in done.stderr


def test_a_script_that_cannot_bear_the_counters_is_sampled_without_them(profile):
    source = """
        import marshal, sys
        def work(n):
            return sum(range(n))
        marshal.dumps(work.__code__)
        work(int(sys.argv[1]))
    """
    record = profile(source, sizes="1m,8m").record
    assert "only sampled" in record["notes"][-1]


def test_a_search_in_a_generator_that_is_closed_early_is_found(judged):
    source = """
        import sys
        rows, found = list(range(int(sys.argv[1]))), []
        for wanted in rows:
            found.append(next(row for row in rows if row == wanted))
    """
    [finding] = judged(source, args=["{size}"], sizes="600,4800")["findings"]
    assert (finding["line"], finding["cause"]) == (4, "full_scan_per_item")


def test_a_size_that_reaches_nothing_is_inconclusive_and_fails_the_check(profile):
    done = profile("total = sum(range(1000))", "--check")
    assert (done.returncode, done.record["verdict"]) == (1, "inconclusive")
    assert "--set NAME" in done.record["notes"][0]


def test_a_replaced_stdout_and_finalisers_work_as_usual(profile):
    source = """
        import sys
        class Tee:
            def write(self, text):
                sys.__stdout__.write(text)
            def flush(self):
                pass
        sys.stdout = Tee()
        print("teed")
    """
    assert profile(source, env={"PYTHONUNBUFFERED": ""}).log(100) == "teed\n"
    source = "class Last:\n    def __del__(self):\n        print('gone')\nlast = Last()"
    assert profile(source).log(100) == "gone\n"


def test_sleeping_is_no_finding(profile):
    source = """
        import sys, time
        for _ in range(20):
            time.sleep(int(sys.argv[1]) / 20_000)
    """
    assert profile(source).record["findings"] == []


def test_variables_set_before_an_import_are_seen_by_it(profile):
    source = """
        import os, sys
        os.environ["ANYTHING"] = "1"
        print("numpy" in sys.modules)
        import numpy
    """
    assert profile(source).log(100) == "False\n"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("ROWS = 5\nprint(ROWS)", "ROWS"),
        ("A, ROWS = 1, 5\nDOUBLE = 2 * ROWS\nprint(DOUBLE // 2)", "ROWS"),
        ("if __name__ == '__main__':\n    ROWS: int = 5\n    print(ROWS)", "ROWS"),
        ("ROWS = 5\nROWS = min(ROWS, 10**6)\nprint(ROWS)", "ROWS"),
        ("import config\nprint(config.DOUBLE // 2)", "config.ROWS"),
    ],
)
def test_set_replaces_a_constant(profile, tmp_path, source, name):
    (tmp_path / "config.py").write_text("ROWS = 5\nDOUBLE = 2 * ROWS")
    done = profile(source, "--set", name, args=[])
    assert (done.log(100), done.log(400)) == ("100\n", "400\n")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_fault_in_a_worker_process_is_found(judged, profile, method):
    source = f"""
        import multiprocessing
        ROWS = 5
        data = list(range(ROWS))
        def look_up(item):
            return -item - 1 in data
        if __name__ == "__main__":
            multiprocessing.set_forkserver_preload(["__main__", "job"])
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                pool.map(look_up, range(150))
    """
    [finding] = judged(source, "--set", "ROWS", sizes="5k,80k")["findings"]
    assert (finding["line"], finding["cause"]) == (5, "list_membership")
    assert finding["evidence"]["executions"] == [150, 150]
    done = profile(source, "--set", "ROWS")
    run = Recording.load(done.folder / done.record["recording"]).measurements[0]
    calls = [count for site, count in run.counts.items() if site.kind == "call"]
    assert (calls, len(run.processes) > 1) == ([150], True)


def test_a_fault_in_a_thread_of_a_helper_module_is_found(judged, tmp_path):
    (tmp_path / "helper.py").write_text("def look_up(data, item):\n    return item in data\n")
    source = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        from helper import look_up
        data = list(range(int(sys.argv[1])))
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda item: look_up(data, item), [-1] * 1000))
    """
    record = judged(source, args=["{size}"], sizes="5k,80k")
    assert [(f["file"], f["line"]) for f in record["findings"]] == [("helper.py", 2)]


def test_data_shows_every_reader_the_first_records(profile, tmp_path):
    import pandas as pd

    table = pd.DataFrame({"n": range(500)})
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    before = (tmp_path / "t.csv").read_bytes()
    text_readers = """
        import pathlib, numpy, pandas, pyarrow.csv
        path = pathlib.Path(__file__).with_name("t.csv")
        print(len(open("t.csv").readlines()) - 1, path.read_text().count("\\n") - 1)
        print(len(pandas.read_csv(path)), len(numpy.loadtxt("t.csv", skiprows=1)))
        print(len(pyarrow.csv.read_csv("t.csv")))
    """
    assert profile(text_readers, "--data", "t.csv").log(100).split() == ["100"] * 5
    assert (tmp_path / "t.csv").read_bytes() == before
    parquet_readers = """
        import pandas, pyarrow.parquet as pq
        print(len(pandas.read_parquet("t.parquet")), len(pq.ParquetFile("t.parquet").read()))
    """
    assert profile(parquet_readers, "--data", "t.parquet").log(400).split() == ["400"] * 2


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        (["--set", "ROWS"], ["job.py"], "assigns no ROWS"),
        (["--data", "job.py"], ["job.py"], "cannot cut"),
        (["--data", "short.csv"], ["job.py"], "has 1 records"),
        (["--python", shutil.which("true")], ["job.py"], "not a Python interpreter"),
        (["--allow", "job.py"], ["job.py"], "FILE:LINE"),
        ([], ["-m", "absent.module"], "no module absent.module"),
        ([], ["python", "job.py"], "Leave out `python`"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_run(profile, tmp_path, options, target, message):
    (tmp_path / "short.csv").write_text("a\n1\n")
    done = profile("pass", *options, target=target)
    assert done.returncode == 2
    assert message in done.stderr
    assert list(tmp_path.glob("results/*")) == []


def test_packages_on_the_scripts_path_do_not_replace_ours(profile, tmp_path):
    (tmp_path / "old").mkdir()
    for name in ("click", "rich", "typing_extensions"):
        (tmp_path / "old" / f"{name}.py").write_text("VERSION = 'theirs'")
    done = profile("import rich; print(rich.VERSION)", env={"PYTHONPATH": str(tmp_path / "old")})
    assert done.returncode == 0, done.stderr
    assert done.log(100) == "theirs\n"


def test_one_file_that_is_removed_at_the_end_is_not_a_file_for_each_step(judged):
    source = """
        import os, sys
        path = "rows.txt"
        with open(path, "w") as file:
            file.write("1 " * int(sys.argv[1]))
        for step in range(100):
            with open(path) as file:
                first = [*map(int, file.read().split())][0]
        os.remove(path)
    """
    findings = judged(source, args=["{size}"], sizes="2k,32k")["findings"]
    assert [finding["line"] for finding in findings] == [7]


def test_torch_is_seeded_on_devices_too(profile):
    """A seed for CUDA waits in this queue until CUDA starts."""
    done = profile("import torch\nprint(any(torch.cuda._lazy_seed_tracker.get_calls()))")
    assert done.log(400).strip() == "True"


def test_an_edit_during_a_profile_reaches_neither_a_later_run_nor_the_record(profile, tmp_path):
    def edit_when_asked():
        with server.accept()[0], server:
            (tmp_path / "job.py").write_text("print('edited')")

    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=edit_when_asked, daemon=True).start()
    source = "import socket\nwith socket.socket() as asking:\n"
    source += f"    asking.connect_ex({server.getsockname()}) or asking.recv(1)\nprint('as it was')"
    done = profile(source, "--network")
    assert done.log(100) == done.log(400) == "as it was\n"
    assert (done.folder / "code/job.py").read_text() == source

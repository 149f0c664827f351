"""`scalelab watch --pid`, and `%watch`."""

import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

from scalelab.profiling.watch.entering import refusal
from scalelab.profiling.watch.joining import join_and_watch

TRAINING = """
    import os, queue, threading, torch
    torch.set_num_threads(1)
    def echo(asked, answered):
        for item in iter(asked.get, None):
            answered.put(item)
    asked, answered = queue.Queue(), queue.Queue()
    threading.Thread(target=echo, args=(asked, answered), daemon=True).start()
    rows = torch.randn(4096, 32, generator=torch.Generator().manual_seed(0))
    loader = torch.utils.data.DataLoader(rows, 32, num_workers=2, persistent_workers=True)
    results = set()
    while not os.path.exists("stop"):
        weights = torch.ones(32, requires_grad=True)
        for batch in loader:
            asked.put(batch)
            (answered.get() @ weights).tanh().square().sum().backward()
        if not results:
            print(flush=True)
        results.add(weights.grad.numpy().tobytes())
    print(len(results), [thread.name for thread in threading.enumerate()].count("MainThread"))
"""


@pytest.fixture(autouse=True)
def may_attach():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() and (sys.platform != "linux" or (scope.exists() and int(scope.read_text()))):
        pytest.skip("this system lets only root join a process")
    if not shutil.which("gdb") and not os.getenv("CI"):
        pytest.skip("joining needs gdb")


def test_it_names_the_leak_of_a_worker_that_was_there_before_and_leaves(jobs):
    job = jobs.plain(jobs.LEAK.replace("train([])", "os.wait() if os.fork() else train([])"))
    worker = psutil.Process(int(job.stdout.readline()))
    command = [Path(sys.executable).with_name("scalelab"), "watch", "--pid", job.pid]
    watch = jobs.start(None, *command, "--seconds", 200)
    jobs.until_traced()
    watch.send_signal(2)
    assert "job.py:6  kept.append(batch)" in watch.communicate()[0]
    assert (watch.returncode, jobs.record["job"]["joined"]) == (0, True)
    assert jobs.record["findings"][0]["evidence"]["memory"] == "worker"
    jobs.until(lambda: worker.num_threads() == psutil.Process(job.pid).num_threads() == 1)
    assert (job.poll(), worker.children()) == (None, [])


def test_many_joins_change_nothing_in_a_job_with_threads_and_workers(jobs):
    job = jobs.plain(TRAINING)
    job.stdout.readline()
    processes = [parent := psutil.Process(job.pid), *parent.children()]
    threads = [each.num_threads() for each in processes]
    for join in range(int(os.getenv("JOINS", "4"))):  # `make bench` asks for fifty
        seconds = 4 if join % 25 == 0 else 0.01  # the workers are entered after a second
        record, _ = join_and_watch(job.pid, seconds, jobs.folder / "results", [], print)
        assert record["findings"] == []
    jobs.until(lambda: [each.num_threads() for each in processes] == threads)
    assert (*jobs.stop(job), job.returncode) == ("1 1\n", "", 0)


def test_what_cannot_be_joined_is_said_and_left_alone(jobs, scalelab):
    ended, shell = jobs.plain("pass"), jobs.start(None, "sh", "-c", "read line; echo $line")
    ended.wait()
    for pid, message in (
        (ended.pid, "no process"),
        (shell.pid, "is not Python"),
        (-4, "no process"),
    ):
        done = scalelab("watch", f"--pid={pid}", cwd=jobs.folder)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert shell.communicate("alive\n")[0] == "alive\n"
    assert not jobs.record


@pytest.mark.parametrize(
    ("own", "theirs", "scope", "advice"),
    [
        (1000, 1001, 0, "belongs to trainer"),
        (1000, 1000, 1, "sysctl kernel.yama.ptrace_scope=0"),
        (0, 1000, 1, "--cap-add SYS_PTRACE"),
        (0, 0, 3, "Start the job under"),
    ],
)
def test_a_refusal_says_what_to_change(own, theirs, scope, advice):
    assert advice in refusal(own, theirs, "trainer", scope)


def test_the_magic_shows_a_later_cells_leak_in_place(jobs):
    manager, kernel = start_new_kernel(cwd=str(jobs.folder))
    shown = []

    def run(cell):
        reply = kernel.execute_interactive(cell, output_hook=shown.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]

    try:
        run("import glob, json, time\nkept = []")
        run("%load_ext scalelab\n%watch")
        run(
            "def is_found():\n"
            "    files = glob.glob('results/2*/run.json')\n"
            "    return files and json.load(open(files[0]))['findings']\n"
            "while not is_found():\n"
            "    kept.append(b'x' * 400_000)\n"
            "    time.sleep(0.02)"
        )
        run("%watch off")
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert (jobs.record["verdict"], jobs.record["watching"]) == ("grows", False)
    assert [(each["file"], each["line"]) for each in jobs.record["findings"]] == [("In[3]", 5)]
    assert any("In[3]:5  kept.append" in str(each["content"]) for each in shown)

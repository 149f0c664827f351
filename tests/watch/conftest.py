import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

SCALELAB = Path(sys.executable).with_name("scalelab")


class Jobs:
    """Starts `job.py` in a scratch folder. A job ends when its test says so, and not by a clock."""

    LEAK = """
        import os, time
        def train(kept):
            print(os.getpid(), flush=True)
            while not os.path.exists("stop"):
                batch = b"x" * 400_000
                kept.append(batch)
                time.sleep(0.02)
        train([])
        print("done")
    """

    def __init__(self, folder):
        self.folder, self._started = folder, []

    def start(self, source, *command, **options):
        if source:
            (self.folder / "job.py").write_text(textwrap.dedent(source).lstrip("\n"))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.folder, "text": True, "start_new_session": True, **pipes, **options}
        self._started.append(subprocess.Popen([*map(str, command)], **options))
        return self._started[-1]

    def watched(self, source, *target, **options):
        return self.start(source, SCALELAB, "watch", "--", *(target or ["job.py"]), **options)

    def plain(self, source, *target, **options):
        return self.start(source, sys.executable, *(target or ["job.py"]), **options)

    def stop(self, process):
        (self.folder / "stop").touch()
        return process.communicate(timeout=120)

    @property
    def record(self):
        files = sorted(self.folder.glob("results/[!.]*/run.json"))
        return json.loads(files[-1].read_text()) if files else {}

    def until(self, condition):
        deadline = time.monotonic() + 180
        while not (value := condition()):
            assert time.monotonic() < deadline, self.record.get("notes")
            time.sleep(0.05)
        return value

    def until_traced(self):
        """Only a traced line has its callers."""
        self.until(lambda: any(each["called_from"] for each in self.record.get("findings", ())))

    def watcher_of(self, process):
        children = psutil.Process(process.pid).children
        return self.until(
            lambda: [c for c in children() if "scalelab.profiling.watch" in c.cmdline()]
        )[0]

    def close(self):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            with process:
                pass


@pytest.fixture
def jobs(tmp_path):
    yield (jobs := Jobs(tmp_path))
    jobs.close()

"""Runs `python -m MODULE` in a fork of a process that has the slow imports behind it.

As a program it is that process. Each line of its input is a command, and of its output a status.
"""

import atexit
import functools
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

BASE = """click filelock jinja2 psutil pydantic.main pygal rich.console rich.table yaml
scalelab.datasets.batch.run scalelab.profiling.workflow.run scalelab.reports.profile_terminal
scalelab.runs.packs.pack scalelab.runs.reproduce scalelab.sweeps.pipeline scalelab.sweeps.script"""
PIPELINE = f"""{BASE} dynaconf kedro.config kedro.io kedro.pipeline kedro.validation
kedro_datasets.json.json_dataset kedro_datasets.pandas.parquet_dataset pandas pyarrow.dataset
pyarrow.parquet requests"""
TRAINING = f"{PIPELINE} sklearn.ensemble sklearn.linear_model torch torch._dynamo"


def run(module, *arguments, cwd, variables=None, loaded=BASE):
    """The variables are added to ours. Python reads its own as it starts, so those start one."""
    words = [*map(str, arguments)]
    environment = {**os.environ, "COLUMNS": "120", **(variables or {})}
    if any(name.startswith("PYTHON") for name in variables or ()):
        command = [sys.executable, "-P", "-m", module, *words]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = [module, words, cwd, environment, outputs]
        print(json.dumps(request, default=str), file=_server(loaded).stdin, flush=True)
        status = int(_server(loaded).stdout.readline())
        return subprocess.CompletedProcess(words, status, *map(Path.read_text, outputs))


@functools.cache
def _server(loaded):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-P", __file__, loaded], **pipes, text=True)
    atexit.register(server.communicate)
    return server


def _become(module, words, cwd, environment, outputs):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    tempfile.tempdir = None
    for descriptor, file in enumerate((os.devnull, *outputs)):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), descriptor)
    sys.argv = [module, *words]
    runpy.run_module(module, run_name="__main__")


def _serve(loaded):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for library in loaded.split():
        import_module(library)
    from scalelab.profiling.recorder.recording import Process
    from scalelab.reports.profile_page import prepare_page
    from scalelab.validation import validated

    validated({"is_main": True}, Process)
    prepare_page()
    gc.freeze()
    while line := sys.stdin.readline():
        if (child := os.fork()) == 0:
            sys.exit(_become(*json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])

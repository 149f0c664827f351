"""Runs `python -m MODULE` in a fork of a process that has the slow imports behind it.

As a program it is that process, or the client that hands it a command and its own streams.
"""

import atexit
import functools
import gc
import json
import os
import runpy
import socket
import sys
import threading
from importlib import import_module

BASE = """click filelock jinja2 psutil pydantic.main pygal rich.console rich.table yaml
scalelab.datasets.batch.run scalelab.profiling.workflow.run scalelab.reports.profile_terminal
scalelab.runs.packs.pack scalelab.runs.reproduce scalelab.sweeps.pipeline scalelab.sweeps.script"""
PIPELINE = f"""{BASE} dynaconf kedro.config kedro.io kedro.pipeline kedro.validation
kedro_datasets.json.json_dataset kedro_datasets.pandas.parquet_dataset pandas pyarrow.dataset
pyarrow.parquet requests"""
TRAINING = f"{PIPELINE} sklearn.ensemble sklearn.linear_model torch torch._dynamo"


def command(module, loaded=BASE, variables=None):
    """Python and native libraries read some variables as they start, so those get a cold start."""
    if any(name.startswith(("PYTHON", "OMP_", "TZ")) for name in variables or ()):
        return [sys.executable, "-P", "-m", module]
    return [sys.executable, "-IS", __file__, "ask", _server(loaded), module]


@functools.cache
def _server(loaded):
    import shutil
    import subprocess
    import tempfile

    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    with socket.create_server(address := f"{folder}/socket", family=socket.AF_UNIX) as listener:
        words = [sys.executable, "-P", __file__, "serve", str(listener.fileno()), loaded]
        server = subprocess.Popen(words, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    atexit.register(server.communicate)
    return address


def ask(address, *words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b" "], [0, 1, 2])
        server.sendall(json.dumps([words, os.path.realpath("."), {**os.environ}]).encode() + b"\n")
        status = int(server.makefile().readline())
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


def serve(descriptor, loaded):
    import select

    _load(loaded)
    with socket.socket(fileno=int(descriptor)) as listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as client, client.makefile() as lines:
                streams = socket.recv_fds(client, 1, 3)[1]
                request = json.loads(lines.readline())
                if not (child := os.fork()):
                    _become(streams, *request)
                for stream in streams:
                    os.close(stream)
                client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _load(libraries):
    for library in libraries.split():
        import_module(library)
    from scalelab.profiling.recorder.recording import Process
    from scalelab.reports.profile_page import prepare_page
    from scalelab.validation import validated

    validated({"is_main": True}, Process)
    prepare_page()
    gc.freeze()


def _become(streams, words, cwd, environment):
    for descriptor, stream in enumerate(streams):
        os.dup2(stream, descriptor)
        os.close(stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.argv, sys.modules["tempfile"].tempdir, status = words, None, 0
    try:
        runpy.run_module(words[0], run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        status = sys.excepthook(*sys.exc_info()) or 1
    # All that Python does at its end, but for taking the libraries apart.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    {"ask": ask, "serve": serve}[sys.argv[1]](*sys.argv[2:])

"""Runs commands in forks of a process that has the slow libraries loaded already.

Each line of its input is a command, and each line of its output an exit status.
"""

import json
import os
import runpy
import sys
from importlib import import_module

LIBRARIES = """dynaconf filelock jinja2 kedro.config kedro.io kedro.validation pandas
kedro_datasets.json.json_dataset kedro_datasets.pandas.parquet_dataset
pyarrow.dataset pyarrow.parquet pygal requests rich.console rich.table click"""


def run(module, arguments, cwd, variables, stdout, stderr):
    os.environ.update(variables)
    os.chdir(cwd)
    for descriptor, file in enumerate((os.devnull, stdout, stderr)):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), descriptor)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for library in LIBRARIES.split():
        import_module(library)
    while line := sys.stdin.readline():
        if (child := os.fork()) == 0:
            sys.exit(run(**json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

"""The ways to run every dataset in a data folder: each sets itself up and returns its command."""

import json
import os
import shlex
import sys
from pathlib import Path

from timing import run_timed

from scalelab_env.building import ensure_environment

REPO = Path(__file__).parents[2]
PROJECT = REPO / "kedro_project"
BIN = Path(sys.executable).parent
JOBS = 2

_JOB = shlex.join([sys.executable, str(Path(__file__).with_name("pipelines_job.py"))])
_CODE = [str(file) for file in sorted((PROJECT / "src").rglob("nodes.py"))]
_OUTPUTS = [
    "02_intermediate/NAME/data.parquet",
    "02_intermediate/NAME/notes.json",
    "02_intermediate/NAME/conventions.json",
    "03_primary/NAME/data.parquet",
    "03_primary/NAME/data.csv",
    "03_primary/NAME/notes.json",
    "08_reporting/NAME/metrics.json",
    "08_reporting/NAME/report.html",
]


def measure(command, data):
    """Every tool gets one thread a process, no telemetry, and its caches beside the data."""
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
        "OMP_NUM_THREADS": "1",
        "KEDRO_DISABLE_TELEMETRY": "1",
        "DVC_NO_ANALYTICS": "1",
        "DVC_SITE_CACHE_DIR": str(data / ".cache" / "dvc"),
        "XDG_CACHE_HOME": str(data / ".cache"),
        "XDG_CONFIG_HOME": str(data / ".config"),
    }
    return run_timed(command, cwd=data, env=environment)


def scalelab(data, names):
    folders = ["--project", PROJECT, "--data-dir", data, "--results-dir", data / "results"]
    return [BIN / "scalelab", "pipeline", "--all", "--jobs", JOBS, *folders]


def make(target, data, *variables):
    folders = [f"DATA_DIR={data}", f"RESULTS_DIR={data / 'results'}"]
    return ["make", "-C", REPO, target, f"JOBS={JOBS}", *folders, *variables]


def kedro_loop(data, names):
    loop = 'cd "$1"; kedro=$2 data=$3; shift 3; for name; do'
    loop += ' "$kedro" run --params "dataset=$name,data_dir=$data"; done'
    return ["sh", "-ec", loop, "sh", PROJECT, BIN / "kedro", data, *names]


def snakemake(data, names):
    outputs = [path.replace("NAME", "{name}") for path in _OUTPUTS]
    (data / "Snakefile").write_text(
        "rule all:\n"
        f"    input: expand({outputs!r}, name={names!r})\n"
        "rule dataset:\n"
        f"    input: '01_raw/{{name}}/data.csv', {_CODE!r}\n"
        f"    output: {outputs!r}\n"
        f"    shell: {_JOB + ' {wildcards.name}'!r}\n"
    )
    return [peer("snakemake"), "--cores", JOBS]


def dvc(data, names):
    stage = {
        "cmd": _JOB + " ${item}",
        "deps": ["01_raw/${item}/data.csv", *_CODE],
        # Without its cache, which would copy each output: the other tools keep no copy either.
        "outs": [{path.replace("NAME", "${item}"): {"cache": False}} for path in _OUTPUTS],
    }
    stages = {"stages": {"dataset": {"foreach": names, "do": stage}}}
    (data / "dvc.yaml").write_text(json.dumps(stages))
    (data / ".dvc").mkdir()
    (data / ".dvc" / "config").write_text(
        "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    )
    return [peer("dvc"), "repro"]


def peer(name):
    return ensure_environment(REPO, "peers").with_name(name)

"""`scalelab run`"""

import sys
from pathlib import Path

import click

from scalelab.cli import options
from scalelab.cli.console import err, out
from scalelab.errors import ScriptFailedError
from scalelab.reports.provenance import show_drift
from scalelab.reports.scripts import show_script_run
from scalelab.runs.names import check_name, give_name
from scalelab.runs.params import parse_params, typed_params
from scalelab.runs.store import to_json
from scalelab.scripts.experiment import load_script_experiment
from scalelab.scripts.run import run_experiment
from scalelab.workspace import default_results_dir


@click.command
@click.argument("experiment", default="")
@options.params("For this run only, as in 'seed=1 lr=0.01'.")
@options.run_name
@options.results_dir
@options.as_json
def run(
    experiment: str, params: str, name: str | None, results_dir: Path | None, as_json: bool
) -> None:
    """Run an experiment's script once, and record its parameters, metrics and files.

    EXPERIMENT is a folder under experiments/, or a path.
    """
    found, results = load_script_experiment(experiment), results_dir or default_results_dir()
    overrides = typed_params(parse_params(params), found.params)
    if name is not None:
        check_name(results, name)
    saved = run_experiment(found, overrides, results, echo=sys.stderr.buffer)
    show_drift(err, saved.record)
    if as_json:
        sys.stdout.write(to_json(saved.record))
    else:
        show_script_run(out, saved)
    if "failure" in saved.record:
        sys.exit(ScriptFailedError.exit_status)
    give_name(saved, name)

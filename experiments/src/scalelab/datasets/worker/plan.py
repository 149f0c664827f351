"""A dry run: which nodes a job would run. It writes nothing, and fires no hook of a run."""

from typing import Any

from kedro.framework.project import pipelines
from kedro.pipeline import Pipeline

from scalelab.datasets.entries import entry_configs, local_path
from scalelab.datasets.failures import explain
from scalelab.datasets.freshness import read_stamp
from scalelab.datasets.jobs import Job, Outcome, Status
from scalelab.datasets.reuse.ledger import Ledger
from scalelab.datasets.worker.session import create_session


def plan(job: Job) -> Outcome:
    arguments = (job.project, job.dataset, job.target, job.params)
    try:
        with create_session(*arguments, templated=job.templated) as session:
            catalog = session.load_context().catalog
            return _plan(job, pipelines["__default__"], catalog)
    except Exception as error:
        return Outcome("would_run", error=explain(error, job.project))


def _plan(job: Job, pipeline: Pipeline, catalog: Any) -> Outcome:
    ledger = Ledger(job, job.project, pipeline, catalog, version="planned")
    nodes: dict[str, str] = {}
    remade: set[str] = set()
    for node in pipeline.nodes:
        step = ledger.examiner.examine(node)
        waits_for = [name for name in node.inputs if name.partition("@")[0] in remade]
        if receipt := ledger.valid_receipt(step):
            ledger.reuse(step, *receipt)
            continue
        is_certain = job.force or not waits_for
        nodes[step.name] = step.reason if is_certain else f"it follows {', '.join(waits_for)}"
        remade |= {name.partition("@")[0] for name in node.outputs}
    removed = _no_longer_made(job, pipeline, catalog)
    status: Status = "would_run" if nodes or removed or ledger.has_put_back else "up_to_date"
    return Outcome(status, nodes=nodes, reused=ledger.reused, removed=removed)


def _no_longer_made(job: Job, pipeline: Pipeline, catalog: Any) -> list[str]:
    """The last run's outputs whose entries are still there, but which no node would save."""
    stamp = read_stamp(job.state_folder)
    names = {name for each in pipelines.values() for name in each.all_outputs()}
    configs = entry_configs(catalog, names - pipeline.datasets()).values()
    paths = [*filter(None, map(local_path, configs))]
    files = {path: job.project.data_dir / path for path in (stamp.outputs if stamp else ())}
    return sorted(
        path
        for path, file in files.items()
        if file.exists() and any(map(file.is_relative_to, paths))
    )

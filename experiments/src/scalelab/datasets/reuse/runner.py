"""A Kedro runner that runs only the nodes for which there is no valid receipt."""

import logging
from collections import Counter
from contextlib import nullcontext
from itertools import chain
from typing import Any

from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node
from kedro.runner import SequentialRunner, Task

from scalelab.datasets.jobs import Job
from scalelab.datasets.project import Project
from scalelab.datasets.reuse.ledger import Ledger

logger = logging.getLogger(__name__)


class ReusingRunner(SequentialRunner):
    ledger: Ledger

    def __init__(self, job: Job, project: Project) -> None:
        """`project` is the job's or, for a trial, the same with a scratch data folder."""
        super().__init__()
        self.job, self.project = job, project

    def _run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> None:
        self.ledger = Ledger(self.job, self.project, pipeline, catalog, str(run_id))
        loads_left = Counter(chain.from_iterable(node.inputs for node in pipeline.nodes))
        for node in pipeline.nodes:
            self._run_or_reuse(node, Task(node, catalog, False, hook_manager, run_id))
            self._release_datasets(node, catalog, loads_left, pipeline)
        self.ledger.load_values(pipeline.outputs())  # `after_pipeline_run` may ask for them.

    def _run_or_reuse(self, node: Node, task: Task) -> None:
        ledger = self.ledger
        step = ledger.examiner.examine(node)
        with ledger.receipts.making(step.key) if step.key and self.job.trial else nullcontext():
            if receipt := ledger.valid_receipt(step):
                logger.info("Reused node: %s", node.name)
                ledger.reuse(step, *receipt)
            else:
                with ledger.recording(step):
                    task.execute()
                logger.info("Completed node: %s", node.name)

"""What a worker can be asked to do.

The caller imports these to send them. Importing Kedro's framework is slow and takes over logging,
so each task does that only once it runs.
"""

from scalelab.datasets.jobs import Job, Outcome
from scalelab.datasets.layout import Layout
from scalelab.datasets.project import Project


def survey(project: Project) -> Layout:
    from scalelab.datasets.worker import survey

    return survey.survey(project)


def load_context(project: Project, dataset: str) -> None:
    from scalelab.datasets.worker import session

    session.load_context(project, dataset)


def execute(job: Job) -> Outcome:
    from scalelab.datasets.worker import execute

    return execute.execute(job)

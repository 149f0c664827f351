"""A sweep's trial runs in a data folder of its own, which holds links to the real inputs."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from scalelab.datasets.jobs import Job
from scalelab.datasets.layout import Layout, input_files
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import Project
from scalelab.datasets.worker.session import in_templates, open_project
from scalelab.datasets.worker.survey import survey

_layouts: dict[str, Layout] = {}


@contextmanager
def trial_project(job: Job) -> Iterator[Project]:
    real = job.project
    scratch = job.state_folder.resolve() / "data"
    open_project(real)
    if (key := repr(in_templates(real, job.params))) not in _layouts:
        _layouts[key] = survey(real, job.params)
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed trial left
    try:
        settings = real.data_dir / settings_path(job.dataset)
        for file in {*input_files(real, _layouts[key], job.dataset), settings}:
            if file.is_relative_to(real.data_dir) and file.is_file():
                link = scratch / file.relative_to(real.data_dir)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(real.frozen.source(file))
        yield replace(real, data_dir=scratch, copied_from=real.data_dir)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)

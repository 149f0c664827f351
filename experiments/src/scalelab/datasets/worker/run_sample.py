"""What the profiler runs for `make profile DATASET=x`: the pipeline, once, on one sample."""

import sys
import tempfile
from pathlib import Path

from scalelab.datasets.failures import explain
from scalelab.datasets.files import copy_files, files_at
from scalelab.datasets.project import find_project
from scalelab.datasets.worker.session import create_session


def main(root: str, samples: str, dataset: str, target: str, size: str) -> None:
    sample_dir = Path(samples, size)
    # A new folder each time, so that no measurement finds the outputs of another.
    with tempfile.TemporaryDirectory() as folder:
        project = find_project(Path(root), Path(folder))
        copy_files(files_at(sample_dir), sample_dir, project.data_dir)
        try:
            with create_session(project, dataset, target or None) as session:
                session.run()
        except Exception as error:
            sys.exit(explain(error, project))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs that leave the real data folder alone: to reproduce a record, and to profile."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scalelab.datasets.batch.dispatch import Observer
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.batch.request import Request
from scalelab.datasets.batch.run import run_batch
from scalelab.datasets.batch.snapshot import add_late_settings, restore_snapshot
from scalelab.datasets.files import copy_files
from scalelab.datasets.layout import Layout, input_files, select_named
from scalelab.datasets.names import find_dataset, raw_folder
from scalelab.datasets.project import Project, find_project
from scalelab.datasets.worker import tasks
from scalelab.errors import BadInputError, ScalelabError
from scalelab.runs.masking import is_masked
from scalelab.runs.params import format_value
from scalelab.runs.store import Record, Run


@dataclass(frozen=True)
class SampledPipeline:
    argv: list[str]
    """Python's arguments for one run, with `{size}` for the number of rows."""
    source_dir: Path
    inputs: list[Path]
    """The real files that the samples were cut from."""


def rerun(record: Record, results_dir: Path) -> Run:
    """Run a record's settings again, on today's code, catalog and raw data."""
    settings = record["settings"]
    grid = {key: [value] for key, value in settings.get("params", {}).items()}
    with request_again(settings, grid, record.get("datasets", {}), results_dir) as request:
        batch = run_batch(request, Observer())
    if batch.folder is None or batch.record is None:
        raise ScalelabError(batch.problem)
    return Run(batch.folder, batch.record)


@contextmanager
def request_again(
    settings: Record, grid: dict[str, list[Any]], entries: dict[str, Record], results_dir: Path
) -> Iterator[Request]:
    """A recorded request, for a scratch copy of the project's data and recorded configuration."""
    if hidden := [key for key, values in grid.items() if is_masked(values)]:
        raise BadInputError(f"The record masks {hidden[0]}. Give it again: PARAMS={hidden[0]}=...")
    python = Path(settings["python"]) if settings.get("python") else None
    if python and not python.exists():
        raise BadInputError(
            f"The run used {python}, which is not here. Name yours with INTERPRETER= (--python)."
        )
    real = find_project(
        Path(settings["project"]), Path(settings["data_dir"]), settings["env"], python
    )
    with LocalPool() as pool:
        layout = pool.call(tasks.survey, real, {key: values[0] for key, values in grid.items()})
    require_contained(real, layout)
    with tempfile.TemporaryDirectory(prefix="scalelab-") as folder:
        base = Path(folder).resolve()
        scratch = replace(
            real, data_dir=base / "data", conf_source=base / "conf", copied_from=real.data_dir
        )
        for name in select_named(real, layout, settings["datasets"]):
            inputs = input_files(real, layout, name, entries[name]["inputs"])
            copy_files(inputs, real.data_dir, scratch.data_dir)
            add_late_settings(settings, real, entries[name]["inputs"])
        restore_snapshot(settings, scratch)
        params = {key: [*map(format_value, values)] for key, values in grid.items()}
        names, target = settings["datasets"], settings["target"]
        yield Request(scratch, results_dir, names, target=target, always_record=True, params=params)


@contextmanager
def sampled_pipeline(
    root: Path | None, data_dir: Path | None, dataset: str, target: str | None, sizes: Sequence[int]
) -> Iterator[SampledPipeline]:
    """A command that runs the pipeline on the dataset's first rows, valid for these sizes."""
    project = find_project(root, data_dir)
    with LocalPool() as pool:
        require_contained(project, layout := pool.call(tasks.survey, project))
        select_named(project, layout, [dataset])
        pool.call(tasks.load_context, project, dataset)
    inputs = input_files(project, layout, dataset)
    with tempfile.TemporaryDirectory(prefix="scalelab-") as folder:
        samples = {size: Path(folder, str(size)) for size in sizes}
        _write_samples(project, dataset, samples)
        for sample_dir in samples.values():
            copy_files(inputs, project.data_dir, sample_dir)
        argv = ["-m", "scalelab.datasets.worker.run_sample", str(project.root), folder]
        yield SampledPipeline([*argv, dataset, target or "", "{size}"], project.source_dir, inputs)


def _write_samples(project: Project, dataset: str, samples: dict[int, Path]) -> None:
    from scalelab.datasets.split.source import Source  # Needs pandas.

    source = Source(find_dataset(project.data_dir, dataset))
    for size, data_dir in samples.items():
        if size > len(source.rows):
            raise BadInputError(
                f"{dataset} has {len(source.rows):,} rows, so {size:,} is too large a size."
            )
        source.write_part(source.rows.head(size), raw_folder(data_dir, dataset))


def require_contained(project: Project, layout: Layout) -> None:
    if layout.outputs_elsewhere:
        raise BadInputError(
            f"A scratch run would overwrite {', '.join(map(repr, layout.outputs_elsewhere))}, "
            f"which the catalog keeps outside {project.data_dir}."
        )

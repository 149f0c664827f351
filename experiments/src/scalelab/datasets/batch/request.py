"""What a command asks for, and the jobs that this comes to."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from scalelab.datasets.batch.dispatch import Observer
from scalelab.datasets.batch.memo import Memo
from scalelab.datasets.batch.pool import LocalPool
from scalelab.datasets.jobs import Job
from scalelab.datasets.layout import (
    Layout,
    discover,
    incomplete_folders,
    select_matching,
    select_named,
)
from scalelab.datasets.names import name_problem, settings_path
from scalelab.datasets.project import Project
from scalelab.datasets.worker import tasks
from scalelab.datasets.worker.serve import use_one_thread
from scalelab.errors import BadInputError
from scalelab.runs.kept import Kept
from scalelab.runs.unfinished import freezing


@dataclass(frozen=True)
class Request:
    project: Project
    results_dir: Path
    names: Sequence[str] = ()
    pattern: str | None = None
    """A glob over the datasets' names, in place of `names`."""
    target: str | None = None
    force: bool = False
    dry_run: bool = False
    processes: int | None = None
    scheduler: str | None = None
    always_record: bool = False
    params: Mapping[str, list[str]] = field(default_factory=dict)
    """Each overridden key with its values, as typed. Only a sweep has more than one."""


@dataclass(frozen=True)
class Work:
    layout: Layout
    datasets: list[str]
    grid: dict[str, list[Any]]
    jobs: list[Job]
    """Each dataset for the first combination of the grid, then each for the next."""


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


@contextmanager
def prepared(
    request: Request, observer: Observer, *, trials: bool = False
) -> Iterator[tuple[Work, LocalPool]]:
    """The jobs use the project's code and settings as they are now."""
    use_one_thread()
    shared_folder = request.results_dir if request.scheduler and not request.dry_run else None
    with freezing(shared_folder) as frozen, LocalPool(request.processes) as pool:
        request = replace(request, project=request.project.frozen_in(frozen))
        yield _prepare(request, pool, observer, trials), pool


def _prepare(request: Request, pool: LocalPool, observer: Observer, trials: bool) -> Work:
    project, recipe = request.project, request.project.recipe()
    if request.target is not None and "target" in request.params:
        raise BadInputError("Give the target in TARGET or in PARAMS, not in both.")
    if project.python:
        from scalelab.datasets.batch.guest import packages_of

        recipe["packages"] = packages_of(project.python)
    grid = pool.call(tasks.type_values, project, dict(request.params)) if request.params else {}
    settings = combinations(grid)
    memo = Memo(project.data_dir, "layout", (project, recipe, settings[0]))
    known = memo.read()
    layout = Layout(**known) if known else pool.call(tasks.survey, project, settings[0])
    if trials and layout.templates and not discover(project, layout) and project.default_dataset:
        request = replace(request, pattern=None) if request.pattern == "*" else request
    datasets = _select(request, layout, observer)
    for name in filter(lambda name: not name_problem(name), datasets):
        project.frozen.add(project.data_dir / settings_path(name))
    if not (known or request.dry_run or trials):
        memo.write(asdict(layout))
    options = (Kept(request.results_dir.absolute()), layout.templated, request.dry_run, trials)
    jobs = [
        Job(project, recipe, name, request.target, request.force, params, *options)
        for params in settings
        for name in datasets
    ]
    return Work(layout, datasets, grid, jobs)


def _select(request: Request, layout: Layout, observer: Observer) -> list[str]:
    if request.pattern is None:
        return select_named(request.project, layout, request.names)
    for missing in incomplete_folders(request.project, layout):
        if fnmatchcase(missing.parent.name, request.pattern):
            observer.notice(f"Left out {missing.parent}: it has no {missing.name}.")
    return select_matching(request.project, layout, request.pattern)

"""Kedro sessions for one dataset after another.

Kedro keeps the project in global state, so this runs in a worker process: one project, one thread.
"""

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines, settings
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

from scalelab.datasets.entries import with_path
from scalelab.datasets.failures import explain
from scalelab.datasets.hooks import SafeRunHooks
from scalelab.datasets.layout import PLACEHOLDER
from scalelab.datasets.project import CONF_FOLDER, Project
from scalelab.datasets.reuse import randomness
from scalelab.datasets.worker.imports import ImportedCode
from scalelab.datasets.worker.parameters import (
    as_runtime_params,
    layer,
    parameters_of,
    template_keys,
)
from scalelab.datasets.worker.watch import WorkerWatch, worker_watch
from scalelab.errors import BadInputError
from scalelab.inputs.notes import Note
from scalelab.runs.params import with_params

imported_code = ImportedCode()


@dataclass(frozen=True)
class Opened:
    """What importing the project did."""

    watch: WorkerWatch
    modules: frozenset[str]
    notes: list[Note]
    random_states: randomness.States


class _SessionHooks:
    """Fits the catalog and the parameters to the session in hand."""

    project: Project
    dataset: str
    defaults: dict[str, Any]
    parameters: dict[str, Any]
    """Once the context exists: by dotted key, as the nodes will get them."""
    file_settings: str

    @hook_impl(trylast=True)
    def after_context_created(self, context: KedroContext) -> None:
        loader = context.config_loader
        loader["catalog"] = relocate(self.project, loader["catalog"])
        self.parameters, self.file_settings = layer(
            loader, self.defaults, self.project, self.dataset
        )


current = _SessionHooks()


_opened: dict[Path, Opened] = {}


def is_open(project: Project) -> bool:
    return project.root in _opened


def open_project(project: Project) -> Opened:
    if project.root not in _opened:
        _opened[project.root] = _open(project.root, worker_watch(project))
    return _opened[project.root]


def _open(root: Path, watch: WorkerWatch) -> Opened:
    states = randomness.states()
    os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
    os.chdir(root)  # As under `kedro run`.
    # `find_pipelines` would only warn of a broken pipeline, and run the others without it.
    warnings.filterwarnings("error", "An error occurred while importing")
    bootstrap_project(root)
    safe = any(isinstance(hooks, SafeRunHooks) for hooks in settings.HOOKS)
    settings.HOOKS = (*settings.HOOKS, current, *([] if safe else [SafeRunHooks()]))
    settings.DISABLE_HOOKS_FOR_PLUGINS = (*settings.DISABLE_HOOKS_FOR_PLUGINS, "kedro-telemetry")
    # The log is a file, for which Rich's layout would only cost time.
    plain = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(stream=sys.stderr, format=plain, force=True)
    sys.excepthook = sys.__excepthook__
    len(pipelines)  # imports them
    notes = watch.between_nodes()
    return Opened(watch, imported_code.modules(), notes, randomness.changed_since(states))


@contextmanager
def create_session(
    project: Project,
    dataset: str,
    target: str | None,
    params: Mapping[str, Any] | None = None,
    *,
    templated: bool = True,
) -> Iterator[KedroSession]:
    randomness.start_afresh((opened := open_project(project)).random_states)
    opened.watch.turn_to(project)
    current.project, current.dataset = project, dataset
    current.defaults = default_parameters(project, params) if params else {}
    given = as_runtime_params(current.defaults, params or {})
    given |= locations(project, dataset) if templated else {}
    given |= {} if target is None else {"target": target}
    session = KedroSession.create(
        project.root, env=project.env, runtime_params=given, conf_source=conf_source(project)
    )
    with session:
        yield session


def load_context(project: Project, dataset: str) -> None:
    """Fire the hooks in which a project may write its default dataset on first use."""
    try:
        with create_session(project, dataset, None) as session:
            session.load_context()
    except Exception as error:
        raise BadInputError(explain(error, project)) from None


def config_loader(project: Project, params: Mapping[str, Any], *, located: bool = True) -> Any:
    """For a made-up dataset, and without a session, whose hooks might refuse that."""
    given = locations(project, PLACEHOLDER) if located else {}
    return settings.CONFIG_LOADER_CLASS(
        conf_source=conf_source(project),
        env=project.env,
        runtime_params=with_params(given, in_templates(project, params)),
        **settings.CONFIG_LOADER_ARGS,
    )


def takes_dataset(project: Project) -> bool:
    """If not, a parameter called `dataset` or `data_dir` is the project's own."""
    return "dataset" in template_keys(conf_source(project))


def in_templates(project: Project, params: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the overrides without which the configuration might not resolve."""
    keys = template_keys(conf_source(project)) if params else set()
    return {key: value for key, value in params.items() if key in keys}


_defaults: dict[str, dict[str, Any]] = {}


def default_parameters(project: Project, params: Mapping[str, Any]) -> dict[str, Any]:
    if (key := repr(in_templates(project, params))) not in _defaults:
        _defaults[key] = parameters_of(
            config_loader(project, params, located=takes_dataset(project))
        )
    return _defaults[key]


def conf_source(project: Project) -> str:
    stand_in = project.conf_source if settings.CONF_SOURCE == CONF_FOLDER else None
    return str(stand_in or project.root / settings.CONF_SOURCE)


def locations(project: Project, dataset: str) -> dict[str, str]:
    is_moved = project.data_dir != project.own_data_dir
    return {"dataset": dataset} | ({"data_dir": str(project.data_dir)} if is_moved else {})


def relocate(project: Project, catalog: dict[str, Any]) -> dict[str, Any]:
    """Point the catalog at this run's data folder, whether or not it is templated on `data_dir`."""

    def move(path: Path) -> Path:
        path = Path(os.path.normpath(project.root / path))
        if not path.is_relative_to(project.data_dir):
            for folder in reversed(path.parents):
                if folder.resolve() in (project.own_data_dir, project.copied_from):
                    return project.data_dir / path.relative_to(folder)
        return path

    return {
        name: with_path(config, move) if isinstance(config, dict) else config
        for name, config in catalog.items()
    }

"""Kedro sessions for one dataset after another.

Kedro keeps the project in global state, so this runs in a worker process: one project, one thread.
"""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.framework.project import settings
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

from scalelab.datasets.entries import with_path
from scalelab.datasets.failures import explain
from scalelab.datasets.hooks import SafeRunHooks
from scalelab.datasets.names import SETTINGS_FILE, raw_folder
from scalelab.datasets.project import CONF_FOLDER, Project
from scalelab.datasets.worker.imports import ImportedCode
from scalelab.errors import BadInputError

imported_code = ImportedCode()


@cache
def open_project(project: Project) -> None:
    os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
    os.chdir(project.root)  # As under `kedro run`.
    # `find_pipelines` would only warn of a broken pipeline, and run the others without it.
    warnings.filterwarnings("error", "An error occurred while importing")
    bootstrap_project(project.root)
    safe = any(isinstance(hooks, SafeRunHooks) for hooks in settings.HOOKS)
    settings.HOOKS = (*settings.HOOKS, _DataDirHooks(project), *([] if safe else [SafeRunHooks()]))
    settings.DISABLE_HOOKS_FOR_PLUGINS = (*settings.DISABLE_HOOKS_FOR_PLUGINS, "kedro-telemetry")
    # The log is a file, for which Rich's layout would only cost time.
    plain = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(stream=sys.stderr, format=plain, force=True)
    sys.excepthook = sys.__excepthook__


@contextmanager
def create_session(project: Project, dataset: str, target: str | None) -> Iterator[KedroSession]:
    open_project(project)
    parameters = runtime_params(project, dataset, target)
    session = KedroSession.create(
        project.root, env=project.env, runtime_params=parameters, conf_source=conf_source(project)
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


def conf_source(project: Project) -> str:
    stand_in = project.conf_source if settings.CONF_SOURCE == CONF_FOLDER else None
    return str(stand_in or project.root / settings.CONF_SOURCE)


def runtime_params(project: Project, dataset: str, target: str | None = None) -> dict[str, str]:
    parameters = {"dataset": dataset}
    if project.data_dir != project.own_data_dir:
        parameters["data_dir"] = str(project.data_dir)
    if target is not None:
        parameters["target"] = target
    return parameters


def relocate(project: Project, catalog: dict[str, Any]) -> dict[str, Any]:
    """Point the catalog at this run's data folder, whether or not it is templated on `data_dir`."""

    def move(path: Path) -> Path:
        path = Path(os.path.normpath(project.root / path))
        if not path.is_relative_to(project.data_dir):
            for folder in reversed(path.parents):
                if folder.resolve() == project.own_data_dir:
                    return project.data_dir / path.relative_to(folder)
        return path

    return {
        name: with_path(config, move) if isinstance(config, dict) else config
        for name, config in catalog.items()
    }


class _DataDirHooks:
    def __init__(self, project: Project) -> None:
        self._project = project

    @hook_impl(trylast=True)
    def after_context_created(self, context: KedroContext) -> None:
        loader = context.config_loader
        loader["catalog"] = relocate(self._project, loader["catalog"])
        folder = raw_folder(self._project.data_dir, str(loader.runtime_params["dataset"]))
        if (folder / SETTINGS_FILE).exists():
            _apply_settings(loader, folder)


def _apply_settings(loader: Any, folder: Path) -> None:
    # Not at the top: a project without a `dataset.yml` does not depend on its reader.
    from scalelab.datasets.settings import FILE_KEYS, check_overrides, load_settings

    skipped, parameters = {*FILE_KEYS, *loader.runtime_params}, loader["parameters"]
    own = {key: value for key, value in load_settings(folder).items() if key not in skipped}
    changed = _merged(parameters, check_overrides(own, parameters, SETTINGS_FILE))
    if changed != parameters:  # the project's own loader may have applied them
        loader["parameters"] = changed


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    sections = {
        k
        for k, v in overrides.items()
        if isinstance(v, dict) and isinstance(base[k], dict) and base[k]
    }
    return base | overrides | {key: _merged(base[key], overrides[key]) for key in sections}

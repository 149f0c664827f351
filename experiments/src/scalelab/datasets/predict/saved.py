"""Finding a dataset's model in the catalog, and loading today's or a run's."""

import warnings
from pathlib import Path
from typing import Any

from kedro.framework.project import settings
from kedro.framework.startup import bootstrap_project
from kedro.io import AbstractDataset, DataCatalog

from scalelab.datasets.entries import Config, entry_configs, local_path, with_path
from scalelab.datasets.failures import explain
from scalelab.datasets.names import check_name
from scalelab.datasets.project import Project
from scalelab.datasets.worker.session import conf_source, relocate
from scalelab.errors import BadInputError
from scalelab.inputs.digests import digest
from scalelab.runs.kept import Kept
from scalelab.runs.store import Run
from scalelab.tables.wording import listing, quote, suggest

MODEL_LAYER = "06_models"


def choose_dataset(project: Project, name: str | None, run: Run | None) -> str:
    if run is None:
        return check_name(name or project.default_dataset or project.package)
    names = list(run.record["datasets"])
    if name is None and len(names) > 1:
        raise BadInputError(f"Name one of that run's datasets (DATASET=): {listing(names)}.")
    if name is not None and name not in names:
        raise BadInputError(f"That run has no dataset {quote(name)}. {suggest(name, names)}")
    return check_name(name or names[0])


def load_model(project: Project, dataset: str, entry: str | None, run: Run | None) -> Any:
    try:
        name, config = _choose_entry(_local_entries(project, dataset), entry)
        if run is not None:
            file = _file_of_run(project, dataset, config, run)
            config = with_path(config, lambda _: file) | {"versioned": False}
        source: AbstractDataset[Any, Any] = AbstractDataset.from_config(name, dict(config))
        if not source.exists():
            raise BadInputError(
                f"There is no model for {quote(dataset)} at {local_path(config)}. Train one with "
                "`make pipeline` and a target, or name the run that did (RUN=)."
            )
        model = source.load()
    except BadInputError:
        raise
    except Exception as error:
        raise BadInputError(f"Cannot load the model: {explain(error, project)}") from None
    if not callable(getattr(model, "predict", None)):
        raise BadInputError(f"{quote(name)} is a {type(model).__name__}, which has no `predict`.")
    return model


def _local_entries(project: Project, dataset: str) -> dict[str, dict[str, Any]]:
    """Without a session or the pipelines: they may need data and packages that are not here."""
    bootstrap_project(project.root)
    # Kedro 1.7 calls a function that OmegaConf 2.4 has renamed; no user can act on that.
    warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")
    loader = settings.CONFIG_LOADER_CLASS(
        conf_source=conf_source(project),
        env=project.env,
        runtime_params={"dataset": dataset, "data_dir": str(project.data_dir)},
        **settings.CONFIG_LOADER_ARGS,
    )
    entries = relocate(project, loader["catalog"])
    return {
        name: config
        for name, config in entries.items()
        if isinstance(config, dict) and local_path(config) and "credentials" not in config
    }


def _choose_entry(entries: dict[str, dict[str, Any]], name: str | None) -> tuple[str, Config]:
    named = [entry for entry in entries if "{" not in entry]  # the others are dataset factories
    in_layer = [entry for entry in named if MODEL_LAYER in str(local_path(entries[entry]))]
    chosen = name or (in_layer[0] if len(in_layer) == 1 and "model" not in named else "model")
    config = entry_configs(DataCatalog.from_config(entries), {chosen}).get(chosen, {})
    if not local_path(config):
        raise BadInputError(
            f"The catalog has no file for {quote(chosen)}. Name the model's entry (MODEL=). "
            + suggest(name or "", in_layer or named)
        )
    return chosen, config


def _file_of_run(project: Project, dataset: str, config: Config, run: Run) -> Path:
    place = project.in_data_dir(local_path(config) or Path())
    outputs = run.record["datasets"][dataset]["outputs"]
    # A versioned entry has its file in a folder of that name.
    paths: list[str] = [path for path in outputs if Path(path).is_relative_to(place)]
    if len(paths) != 1:
        raise BadInputError(f"That run did not save one model file at {place}.")
    kept, sha256, today = Kept(run.folder.parent), outputs[paths[0]], project.data_dir / paths[0]
    if not kept.has(sha256) and today.is_file() and digest(today) == sha256:
        return today
    return kept.checked(sha256, paths[0])

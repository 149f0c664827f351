"""Asks Kedro, in a worker process, how a project's catalog depends on the dataset."""

from kedro.framework.project import pipelines, settings
from kedro.io import DataCatalog

from scalelab.datasets.entries import Config, entry_configs, is_in_memory, local_path, location
from scalelab.datasets.failures import explain
from scalelab.datasets.layout import PLACEHOLDER, Layout
from scalelab.datasets.project import Project
from scalelab.datasets.worker.session import (
    conf_source,
    open_project,
    relocate,
    runtime_params,
)
from scalelab.errors import BadInputError


def survey(project: Project) -> Layout:
    try:
        inputs, outputs = _inputs_and_outputs(project)
    except Exception as error:
        raise BadInputError(f"Cannot load {project.root}: {explain(error, project)}") from None
    _require_templated(inputs, outputs)
    paths = (local_path(config) for config in inputs.values())
    return Layout(
        inputs=[project.in_data_dir(path) for path in paths if path],
        outputs_elsewhere=[
            name
            for name, config in outputs.items()
            if not ((path := local_path(config)) and path.is_relative_to(project.data_dir))
        ],
    )


def _inputs_and_outputs(project: Project) -> tuple[dict[str, Config], dict[str, Config]]:
    """Resolved without a session, whose hooks might refuse a dataset that does not exist."""
    open_project(project)
    loader = settings.CONFIG_LOADER_CLASS(
        conf_source=conf_source(project),
        env=project.env,
        runtime_params=runtime_params(project, PLACEHOLDER),
        **settings.CONFIG_LOADER_ARGS,
    )
    entries = relocate(project, loader["catalog"])
    catalog = DataCatalog.from_config({name: _bare(entry) for name, entry in entries.items()})
    pipeline = pipelines["__default__"]

    def persisted(names: set[str]) -> dict[str, Config]:
        configs = entry_configs(catalog, names).items()
        return {name: config for name, config in configs if not is_in_memory(config)}

    return persisted(pipeline.inputs()), persisted(pipeline.all_outputs())


def _bare(entry: object) -> dict[str, object]:
    """The entry without its credentials, which a project's hooks may be the ones to supply."""
    items = entry.items() if isinstance(entry, dict) else ()
    return {
        key: _bare(value) if isinstance(value, dict) else value
        for key, value in items
        if key != "credentials"
    }


def _require_templated(inputs: dict[str, Config], outputs: dict[str, Config]) -> None:
    places = {name: location(entry) or entry.get("table_name") for name, entry in outputs.items()}
    shared = [name for name, place in places.items() if place and PLACEHOLDER not in place]
    if shared:
        problem = f"every dataset would overwrite the same {', '.join(map(repr, shared))}"
    elif PLACEHOLDER not in str([inputs, outputs]):
        problem = "every dataset would be the same run"
    else:
        return
    raise BadInputError(
        f"The catalog is not templated on the dataset: {problem}.\n"
        "Put the dataset in each path, as in data/03_primary/${runtime_params:dataset}/data.csv"
    )

"""A run's settings as its record keeps them, and the way to put them back in a scratch folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from scalelab.datasets.files import copy_files, files_at
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import CONF_FOLDER, CONF_SUFFIXES, Project, is_named
from scalelab.errors import BadInputError
from scalelab.runs.store import Record

# The catalog is not among these: it goes with the code, whose entries it must name.
_SETTINGS = ("parameters", "globals")


def take_snapshot(project: Project, datasets: list[str], target: str | None) -> Record:
    conf = project.conf_source or project.root / CONF_FOLDER
    loaded = _loaded(project.files_in(conf), conf, project.env)
    conf_files = [file for file in loaded if _is_settings(file, conf)]
    dataset_files = [project.data_dir / settings_path(name) for name in datasets]
    return {
        "project": str(project.root),
        "data_dir": str(project.data_dir),
        "datasets": datasets,
        "target": target,
        "env": project.env,
        "python": project.python and str(project.python),
        "conf_files": _texts(conf_files, conf, project),
        "dataset_files": _texts(dataset_files, project.data_dir, project),
    }


def add_late_settings(settings: Record, project: Project, inputs: Iterable[str]) -> None:
    """Take in each `dataset.yml` that a run read and its snapshot lacks: a hook wrote it."""
    late = {*map(settings_path, settings["datasets"])} & {*inputs} - {*settings["dataset_files"]}
    files = (project.data_dir / path for path in sorted(late))
    settings["dataset_files"] = settings["dataset_files"] | _texts(files, project.data_dir, project)


def loaded_conf_files(project: Project) -> list[Path]:
    return _loaded(project.conf_files(), project.root / CONF_FOLDER, project.env)


def _loaded(files: list[Path], conf: Path, env: str | None) -> list[Path]:
    """Kedro reads two environments, and only YAML and JSON. Without `base`, any may be those."""
    environments = ("base", env or "local")
    return [
        file
        for file in files
        if file.suffix in CONF_SUFFIXES
        and (file.relative_to(conf).parts[0] in environments or not (conf / "base").is_dir())
    ]


def restore_snapshot(settings: Record, scratch: Project) -> None:
    """Replace the settings files in a scratch project's folders with the recorded ones."""
    assert scratch.conf_source, "the real configuration is never written to"
    conf = scratch.root / CONF_FOLDER
    for env in conf.glob("*/"):
        (scratch.conf_source / env.name).mkdir(parents=True)
    loaded = set(_loaded(files_at(conf), conf, scratch.env))
    others = [file for file in files_at(conf) if not (file in loaded and _is_settings(file, conf))]
    copy_files(others, conf, scratch.conf_source)
    for name in settings["datasets"]:
        (scratch.data_dir / settings_path(name)).unlink(missing_ok=True)
    _write_texts(settings["conf_files"], scratch.conf_source)
    _add_new_parameters(conf, scratch.conf_source)
    _write_texts(settings["dataset_files"], scratch.data_dir)


def _add_new_parameters(today: Path, restored: Path) -> None:
    """Today's code may need parameters that did not exist when the run was recorded."""
    import yaml  # Not at the top: a run with nothing to do has no use for it.

    def parameters(env: Path) -> dict[str, object]:
        files = [file for file in files_at(env) if is_named(file.relative_to(env), "parameters")]
        documents = [file for file in files if file.suffix in CONF_SUFFIXES]
        loaded = [yaml.safe_load(file.read_bytes()) or {} for file in documents]
        return {key: value for document in loaded for key, value in document.items()}

    try:
        recorded = {key for env in restored.glob("*/") for key in parameters(env)}
        for env in today.glob("*/"):
            if new := {key: value for key, value in parameters(env).items() if key not in recorded}:
                (restored / env.name / "parameters_since.yml").write_text(yaml.safe_dump(new))
    except yaml.YAMLError as error:
        raise BadInputError(f"The parameters cannot be read: {error}") from error


def _is_settings(file: Path, conf: Path) -> bool:
    path = file.relative_to(conf)
    return is_named(path, *_SETTINGS) and not is_named(path, "credentials")


def _texts(files: Iterable[Path], folder: Path, project: Project) -> dict[str, str]:
    sources = {str(file.relative_to(folder)): Path(project.frozen.source(file)) for file in files}
    return {
        name: source.read_bytes().decode(errors="surrogateescape")
        for name, source in sources.items()
        if source.is_file() and os.access(source, os.R_OK)
    }


def _write_texts(texts: dict[str, str], folder: Path) -> None:
    for path, text in texts.items():
        if not (folder / path).resolve().is_relative_to(folder):
            raise BadInputError(f"The record is damaged: it puts a settings file at {path!r}.")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode(errors="surrogateescape"))

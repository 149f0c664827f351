"""A node's key, from its code, its entries, and what is known of its inputs."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kedro.io import MemoryDataset
from kedro.io.core import is_parameter
from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node

from scalelab.datasets.entries import (
    CHECKPOINT_FILE,
    entry_configs,
    hashed_path,
    possible_paths,
    with_path,
)
from scalelab.datasets.files import files_at
from scalelab.datasets.jobs import InputChangedError, Job
from scalelab.datasets.project import Project
from scalelab.datasets.reuse.code import NodeCode, shared_parts
from scalelab.datasets.reuse.places import is_plain
from scalelab.datasets.reuse.values import UnknowableError
from scalelab.datasets.worker.session import current
from scalelab.inputs.digests import combined, current_digest
from scalelab.inputs.versions import version_of

# Kedro names a node that has no name after its function, and adds this.
_MADE_UP_SUFFIX = re.compile(r"__[0-9a-f]{8}$")
_UNPICKLERS = re.compile("pickle|joblib|dill", re.IGNORECASE)


@dataclass
class Step:
    node: Node
    name: str
    code: NodeCode
    parts: dict[str, str] = field(default_factory=dict)
    state: str | None = None
    key: str | None = None
    reason: str = ""
    """Why it must run, once that is known."""
    checkpoints: list[Path] = field(default_factory=list)
    """Those of its incremental inputs. They count as the node leaves them, not as it finds them."""
    versions: dict[Path, list[str]] = field(default_factory=dict)
    """Of the files behind each input that no node made, from before they were read."""

    def has_changed_state(self) -> bool:
        """Whether it has changed its module's variables."""
        try:
            return self.state is not None and self.code.state(self.node) != self.state
        except UnknowableError:
            return True


class Examiner:
    def __init__(self, job: Job, project: Project, pipeline: Pipeline, catalog: Any) -> None:
        self._job, self._project, self._catalog = job, project, catalog
        self.configs = entry_configs(catalog, pipeline.datasets())
        self._free_inputs = pipeline.inputs()
        self._shared = shared_parts(job, current.parameters)
        self._short_names = Counter(_MADE_UP_SUFFIX.sub("", node.name) for node in pipeline.nodes)
        self._identities: dict[str, str] = {}
        self.inputs: dict[Path, str] = {}
        """The digest of each file that a node was given, and that no node made."""

    def examine(self, node: Node) -> Step:
        short = _MADE_UP_SUFFIX.sub("", node.name)
        name = short if self._short_names[short] == 1 else node.name
        step = Step(node, name, NodeCode(self._job, self._project))
        try:
            inputs = {entry: self._input(entry, step) for entry in node.inputs}
            outputs = [self._entry(entry, step.code) for entry in node.outputs]
            step.state = step.code.state(node)
        except UnknowableError as error:
            step.reason = f"it uses {error}"
            with suppress(UnknowableError):  # Without it the worker could not be used again.
                step.state = step.code.state(node)
            return step
        step.parts = {
            "its code": combined(step.state, step.code.source()),
            **inputs,
            "its outputs' entries": combined(node._inputs, node._outputs, outputs),
            **self._shared,
        }
        step.key = combined(step.parts, inputs)
        return step

    def identify(self, output: str, *identity: object) -> None:
        """Until this is called for an output, the nodes that take it cannot be reused."""
        self._identities[output.partition("@")[0]] = combined(*identity)

    def require_unchanged_inputs(self, step: Step) -> None:
        """Otherwise there is no telling what the node has read."""
        for place, versions in step.versions.items():
            if _versions(place, step) != versions:
                raise InputChangedError(self._project.in_data_dir(place))

    def _input(self, name: str, step: Step) -> str:
        if is_parameter(name):
            return step.code.describe(self._catalog[name].load())
        entry = self._entry(name, step.code)
        if identity := self._identities.get(name.partition("@")[0]):
            return combined(entry, identity)
        config = self.configs[name]
        is_given = name in self._free_inputs and name in self._catalog
        if not (path := is_given and hashed_path(config, self._catalog[name])):
            raise UnknowableError(f"{name}, which cannot be checked")
        if str(config["type"]).endswith("IncrementalDataset"):
            step.checkpoints.append(path / CHECKPOINT_FILE)
        contents = []
        for place in possible_paths(config):
            step.versions[place] = _versions(place, step)
            for file in (file for file in files_at(place) if file not in step.checkpoints):
                if self.inputs.setdefault(file, sha256 := current_digest(file)) != sha256:
                    raise InputChangedError(self._project.in_data_dir(file))
                contents.append((str(file.relative_to(path.parent)), sha256))
        if is_plain(config):
            return combined(entry, contents)
        if _UNPICKLERS.search(str([config["type"], config.get("dataset"), step.code.reach.words])):
            step.code.reach.is_open_ended = True  # The file may name any class.
        return combined(entry, contents, current.file_settings)

    def _entry(self, name: str, code: NodeCode) -> str:
        if name not in self._catalog or isinstance(self._catalog[name], MemoryDataset):
            return ""
        config = with_path(self.configs[name], lambda path: Path(self._project.in_data_dir(path)))
        config.pop("metadata", None)
        return code.describe((config, type(self._catalog[name])))


def _versions(place: Path, step: Step) -> list[str]:
    return [version_of(str(file)) for file in files_at(place) if file not in step.checkpoints]

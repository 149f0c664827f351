"""Digests of a node's own code, and of what counts for every node."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from kedro.framework.project import settings
from kedro.pipeline.node import Node

from scalelab.datasets.jobs import Job
from scalelab.datasets.project import Project, is_named
from scalelab.datasets.reuse.reach import Reach
from scalelab.datasets.reuse.syntax import syntax_digest
from scalelab.datasets.reuse.values import fingerprint
from scalelab.datasets.worker.session import open_project
from scalelab.inputs.digests import combined, digest
from scalelab.inputs.versions import version_of
from scalelab.runs.offered import offered_code
from scalelab_env.differences import versions_in

# Code that uses one of these may read any file of its package.
_FINDS_RESOURCES = {"__file__", "__path__", "resources", "pkgutil", "PackageLoader"}
_FILE_NAME = re.compile(r"[^\0\n]{1,300}\.\w{1,10}")
_NODE_HOOKS = {
    *("before_node_run", "after_node_run", "before_dataset_loaded", "after_dataset_loaded"),
    *("before_dataset_saved", "after_dataset_saved"),
}


class NodeCode:
    """The code of one node and of its entries' types, with the values that it is bound to."""

    def __init__(self, job: Job, project: Project) -> None:
        self.reach = Reach()
        self._job, self._project = job, project

    def describe(self, value: object) -> str:
        return fingerprint(value, self.reach, self._project.data_dir)

    def state(self, node: Node) -> str:
        """Its function and the globals that it uses, as they are now."""
        loaded = open_project(self._job.project).modules
        found = {("", ""): self.describe(node.func)}
        # A value may hold more functions, and those may use more values.
        while new := {each for each in self.reach.variables - found.keys() if each[0] in loaded}:
            for module, name in new:
                found[module, name] = self.describe(vars(sys.modules[module]).get(name))
        return combined(sorted(found.items()))

    def imports_late(self) -> bool:
        loaded = open_project(self._job.project).modules
        return any(module not in loaded for module, _ in self.reach.variables)

    def named_files(self) -> list[str]:
        """A native library reads unseen, so a file that the code or a parameter names counts."""
        names = filter(_FILE_NAME.fullmatch, self.reach.strings | self.reach.values)
        files = (os.path.normpath(self._project.root / name) for name in names)
        return [file for file in files if version_of(file)[:1].isdigit()]

    def source(self) -> str:
        return _source_digest(self.reach, self._job)


def shared_parts(job: Job, parameters: Mapping[str, Any]) -> dict[str, str]:
    """What counts for every node: the hooks, what imports do, and the installed packages."""
    reach = _shared_reach(job.project)
    named = _named_by_hooks(job.project)
    hooks = (type(each) for each in settings.HOOKS if type(each).__module__[:9] != "scalelab.")
    sees_nodes = any(not _NODE_HOOKS.isdisjoint(dir(each)) for each in hooks)
    for_hooks = {
        key: value
        for key, value in parameters.items()
        if sees_nodes or not named.isdisjoint({key, *key.split(".")})
    }
    configuration = {
        path: sha256
        for path, sha256 in job.recipe["configuration"].items()
        if not is_named(Path(path), "globals")
    }
    return {
        "settings.py or what it uses": combined(
            _source_digest(reach, job, finds_resources=False), _unnamed_resources(job)
        ),
        "a parameter that hooks may use": combined(for_hooks),
        "the configuration": combined(configuration),
        "an installed package": combined(job.recipe["locks"], _installed()),
    }


@cache
def _named_by_hooks(project: Project) -> set[str]:
    """Less what the config loader names: it makes the parameters, and nodes get the result."""
    reach, loader = Reach(), settings.CONFIG_LOADER_CLASS
    reach.add_chain((*loader.__module__.split("."), loader.__name__))
    reach.strings.clear()
    reach.add_chain((project.package, "settings"))
    return {text.removeprefix("params:") for text in reach.strings}


@cache
def _shared_reach(project: Project) -> Reach:
    reach = Reach()
    reach.add_chain((project.package, "settings"))
    for module in open_project(project).modules:
        reach.add_effects(module)
    return reach


def _source_digest(reach: Reach, job: Job, *, finds_resources: bool = True) -> str:
    parts: list[object] = [sorted(reach.digests)]
    if reach.is_open_ended:
        parts.append(_all_code(job.project))
    if "scalelab" in reach.words:
        parts.append(offered_code())
    takes_any = finds_resources and not _FINDS_RESOURCES.isdisjoint(reach.words)
    resources = _resources(job).items()
    parts.append([each for each in resources if takes_any or _is_named(each[0], reach.strings)])
    return combined(*parts)


def _resources(job: Job) -> dict[str, str]:
    """The package's other files, such as templates and queries."""
    return {path: sha256 for path, sha256 in job.recipe["code"].items() if path[-3:] != ".py"}


def _is_named(path: str, strings: Iterable[str]) -> bool:
    name = Path(path).name
    return any(text.endswith(name) for text in strings)


def _unnamed_resources(job: Job) -> dict[str, str]:
    """Where no code names a file, there is no telling which node uses it."""
    source = _all_source(job.project)
    files = _resources(job).items()
    return {path: sha256 for path, sha256 in files if os.fsencode(Path(path).name) not in source}


@cache
def _all_source(project: Project) -> bytes:
    return b"".join(file.read_bytes() for file in project.code_files() if file.suffix == ".py")


@cache
def _all_code(project: Project) -> str:
    files = project.code_files()
    return combined(
        [
            (project.from_root(file), syntax_digest(file.read_bytes()) or digest(file))
            for file in files
        ]
    )


@cache
def _installed() -> str:
    return combined(sys.version, sorted(versions_in(map(Path, filter(None, sys.path))).items()))

"""Puts the files of a new workspace, and the pages' chart library, into the wheel."""

import runpy
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WorkspaceTemplate(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Staged as copies, because hatch packs a file once and scalelab_env is needed twice.
        self.staging = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        root = Path(self.root)
        manifest = runpy.run_path(str(root / "experiments/src/scalelab/scaffold/manifest.py"))
        manifest["copy_workspace_files"](root, Path(self.staging.name))
        build_data["force_include"][self.staging.name] = "scalelab/scaffold/template"
        # As a dependency it would be missing from existing workspaces' locks, and fail their build.
        if (plotly := find_spec("plotly")) and plotly.origin:
            library = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
            build_data["force_include"][str(library)] = f"scalelab/reports/{library.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()

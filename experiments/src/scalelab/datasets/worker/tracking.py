"""Notes what a pipeline reads and writes, as it stands after the project's own hooks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from kedro.framework.project import pipelines, settings
from kedro.pipeline import Pipeline

from scalelab.datasets.entries import (
    CHECKPOINT_FILE,
    entry_configs,
    hashed_path,
    is_in_memory,
    is_versioned,
    local_path,
    possible_paths,
)
from scalelab.datasets.files import files_at
from scalelab.datasets.freshness import Stamp, digest_all, keep_sources, params_text
from scalelab.datasets.jobs import Job
from scalelab.datasets.metrics import SOUNDS_LIKE_METRICS, find_metrics
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import CONF_FOLDER, Project
from scalelab.datasets.reuse.runner import ReusingRunner
from scalelab.datasets.safekeeping import Safekeeper
from scalelab.datasets.worker.session import current, imported_code
from scalelab.errors import BadInputError
from scalelab.inputs.seen import Seen
from scalelab.runs.masking import masked


class TrackingRunner(ReusingRunner):
    def __init__(self, job: Job, project: Project, keeper: Safekeeper | None) -> None:
        super().__init__(job, project)
        self._keeper = keeper
        self._sources = [settings_path(job.dataset)]
        self._unchecked: list[str] = []
        self._final_outputs: set[str] = set()
        # Inputs are hashed before they are read, so an edit made during the run is not missed.
        self._inputs = digest_all(project, self._sources)

    def run(self, pipeline: Pipeline, catalog: Any, *arguments: Any, **options: Any) -> Any:
        for name, config in entry_configs(catalog, pipeline.inputs()).items():
            if name in catalog and hashed_path(config, catalog[name]):
                self._sources += map(self.project.in_data_dir, possible_paths(config))
            else:
                self._unchecked.append(name)
        self._inputs = digest_all(self.project, self._sources) | self._inputs
        self._final_outputs = pipeline.outputs()
        if self.project.copied_from:
            self._require_contained(pipeline, catalog)
        elif self._keeper:
            self._keeper.protect(self._files_at_risk(pipeline, catalog))
        if self.job.trial:
            catalog.confirm = lambda name: None  # It would move the real data's checkpoint.
        return super().run(pipeline, catalog, *arguments, **options)

    def stamp(self) -> Stamp:
        """Once the session has run, since its hooks too may change the outputs."""
        job, project = self.job, self.project
        outside = imported_code.digests(project)
        if settings.CONF_SOURCE != CONF_FOLDER:
            outside |= {f: project.digest(f) for f in project.conf_files(settings.CONF_SOURCE)}
        outside_code = {project.from_root(file): sha256 for file, sha256 in outside.items()}
        keep_sources(job, job.recipe["code"] | outside_code)
        # An incremental dataset moves its own checkpoint. That is no change of its data.
        checkpoints = [f"{source}/{CHECKPOINT_FILE}" for source in self._sources]
        outputs = digest_all(project, map(project.in_data_dir, self.ledger.outputs))
        for path, sha256 in outputs.items():
            if not job.kept.has(sha256):
                job.kept.add(project.data_dir / path)
        given = self.ledger.examiner.inputs.items()
        inputs = self._inputs | {project.in_data_dir(file): sha256 for file, sha256 in given}
        return Stamp(
            recipe=job.recipe,
            target=job.target,
            env=project.env,
            outside_code=outside_code,
            sources=self._sources,
            unchecked=self._unchecked,
            inputs=inputs | digest_all(project, checkpoints),
            outputs=outputs,
            metrics=find_metrics(self._metrics_files(), self.ledger.figures),
            params=params_text(job),
            parameters=masked(json.loads(json.dumps(current.parameters, default=str))),
            seen=self._seen([*self.ledger.outputs, *outside]),
            nodes=self.ledger.parts,
        )

    def _files_at_risk(self, pipeline: Pipeline, catalog: Any) -> list[Path]:
        """Other pipelines' outputs too, which a hook may clear away."""
        names = pipeline.all_outputs().union(*(each.all_outputs() for each in pipelines.values()))
        configs = entry_configs(catalog, names - pipeline.inputs()).values()
        paths = (local_path(config) for config in configs if not is_versioned(config))
        return [file for path in paths if path for file in files_at(path)]

    def _require_contained(self, pipeline: Pipeline, catalog: Any) -> None:
        for name, config in entry_configs(catalog, pipeline.all_outputs()).items():
            path = local_path(config)
            if not (is_in_memory(config) or (path and path.is_relative_to(self.project.data_dir))):
                raise BadInputError(f"A scratch run would overwrite {name!r}.")

    def _metrics_files(self) -> dict[str, Path]:
        return {
            name: place.folder / place.path.name
            for name, place in self.ledger.places.items()
            if name in self._final_outputs or SOUNDS_LIKE_METRICS.search(name + place.path.name)
        }

    def _seen(self, covered: list[Path]) -> Seen:
        """A trial is checked later against the real data folder, of which it had only a part."""
        seen, world, real = self.ledger.seen, self.project.world(), self.job.project.world()
        left_out, facts = {*map(world.spelling, covered)}, {}
        for fact, value in seen.facts.items():
            kind, _, subject = fact.partition(" ")
            is_in_scratch = self.job.trial and subject.startswith("data:")
            if subject not in left_out:
                is_as_read = not is_in_scratch or (kind == "file" and value)
                facts[fact] = value if is_as_read else real.value(kind, subject)
        return replace(seen, facts=facts)

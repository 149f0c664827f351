"""One run's account of its nodes: whether each can be reused, and what it made."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kedro.io import MemoryDataset
from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node

from scalelab.datasets.entries import local_path, possible_paths
from scalelab.datasets.freshness import read_stamp
from scalelab.datasets.jobs import Job
from scalelab.datasets.metrics import as_figures
from scalelab.datasets.names import settings_path
from scalelab.datasets.project import Project
from scalelab.datasets.reuse import randomness
from scalelab.datasets.reuse.made import Made, keep_output, keep_value, load_value
from scalelab.datasets.reuse.places import Place, is_plain
from scalelab.datasets.reuse.steps import Examiner, Step
from scalelab.datasets.saving import is_staged, refresh
from scalelab.datasets.worker.serve import retire
from scalelab.datasets.worker.session import imported_code, open_project
from scalelab.inputs.digests import combined
from scalelab.inputs.notes import Note
from scalelab.inputs.seen import Seen
from scalelab.runs.receipts import Receipts

_SHARES_STATE = re.compile("cache|Cache|memo|Parallel|Pool|Executor|n_jobs|dask")
TRUSTED_TAG = "reuse"
"""It says of a node that the programs and servers that it uses do not decide its outputs."""


class Ledger:
    def __init__(
        self, job: Job, project: Project, pipeline: Pipeline, catalog: Any, version: str
    ) -> None:
        self._job, self._project, self._catalog = job, project, catalog
        self._last = stamp.nodes if (stamp := read_stamp(job.state_folder)) else {}
        self._final_outputs = pipeline.outputs()
        self._values_to_load: dict[str, str] = {}
        self._states_to_load: list[str] = []
        self._random_history = ""
        self._watch = (opened := open_project(job.project)).watch
        self._world = project.world(self._watch.variables)
        self.examiner = Examiner(job, project, pipeline, catalog)
        self.receipts = Receipts(job.kept)
        outputs = pipeline.all_outputs()
        self.places = {
            name: Place(path, config, version)
            for name, config in self.examiner.configs.items()
            if name in outputs and (path := local_path(config))
        }
        self.parts: dict[str, dict[str, str]] = {}
        self.ran: dict[str, str] = {}
        """The nodes that ran, each with the reason."""
        self.reused: list[str] = []
        self.has_put_back = False
        self.outputs: dict[Path, str] = {}
        self.figures: dict[str, dict[str, Any]] = {}
        shared = [*opened.notes, *self._watch.between_nodes()]
        self.seen = self._shared = self._watch.seen(shared, self._known(pipeline.datasets()))
        """By the project's imports and hooks, which count for every node, and by its nodes."""
        self._shared.written = dict.fromkeys(self._shared.written, "")  # They write it each time.

    def valid_receipt(self, step: Step) -> tuple[Seen, Made] | None:
        found = self.receipts.find(step.key) if step.key and not self._job.force else None
        receipt = found and (found[0], Made(**found[1]))
        if self._job.force:
            step.reason = "forced"
        elif step.key:
            step.reason = self._objection(*receipt) if receipt else self._what_changed(step)
        return None if step.reason else receipt

    def reuse(self, step: Step, seen: Seen, made: Made) -> None:
        for name, contents in made.files.items():
            place = self.places[name]
            self.has_put_back |= (differs := place.contents(contents) != contents)
            if differs and not self._job.dry_run:
                place.put_back(contents, self._job.kept, as_links=self._job.trial)
                refresh(self._catalog[name], name, place.config, place.version)
        if not self._job.dry_run:
            for name in step.node.confirms:
                self._catalog.confirm(name)
        self._values_to_load |= made.values
        if made.random_states:
            self._states_to_load.append(made.random_states)
        self.reused.append(step.name)
        self._account(step, seen, made)

    def load_values(self, names: Iterable[str]) -> None:
        """Only when they are needed: a pickle may take a heavy library to load."""
        for name in names:
            if sha256 := self._values_to_load.pop(name, None):
                self._catalog[name].save(load_value(sha256, self._job.kept))

    @contextmanager
    def recording(self, step: Step) -> Iterator[None]:
        """Wraps a node's run, and leaves its receipt."""
        self.load_values(step.node.inputs)
        while self._states_to_load:
            randomness.restore(load_value(self._states_to_load.pop(0), self._job.kept))
        places = {name: self.places[name] for name in step.node.outputs if name in self.places}
        made, states = Made(random_history=self._random_history), randomness.states()
        made.files_before = {
            name: place.contents() for name, place in places.items() if not place.starts_afresh
        }
        self._watch.new_notes()
        named = [Note(0, "named", file) for file in step.code.named_files()]
        try:
            with self._watch.in_node():
                yield
        finally:
            if (has_changed_state := step.has_changed_state()) or step.state is None:
                retire()  # This process cannot serve another job.
        if changed := randomness.changed_since(states):
            made.random_states = keep_value(changed, self._job.kept)
        is_whole = self._keep_outputs(step.node, made)
        seen = self._seen_by(step, made, named)
        self.examiner.require_unchanged_inputs(step)
        if step.key and is_whole and not has_changed_state:
            self.receipts.save(step.key, seen, asdict(made))
        if has_changed_state or seen.doubt:
            step.key = None
        self.ran[step.name] = step.reason
        self._account(step, seen, made)

    def _what_changed(self, step: Step) -> str:
        if (last := self._last.get(step.name)) is None:
            return "it has not run yet"
        changed = [part for part, sha256 in step.parts.items() if last.get(part) != sha256]
        return f"{', '.join(changed)} changed" if changed else "no result of it is kept"

    def _objection(self, seen: Seen, made: Made) -> str:
        if objection := seen.objection(self._world):
            return objection
        if made.random_states and made.random_history != self._random_history:
            return "it draws random numbers after a node that changed"
        needed = [*made.values.values(), *filter(None, [made.random_states])]
        for name, contents in made.files.items():
            present = self.places[name].contents(contents)
            if present != contents:
                if made.files_before.get(name, present) != present:
                    return f"{name} was replaced, and its dataset type may add to what is there"
                needed += contents.values()
        return "" if all(map(self._job.kept.is_intact, needed)) else "no result of it is kept"

    def _keep_outputs(self, node: Node, made: Made) -> bool:
        """Whether they are all that the node is for. One without outputs has another purpose."""
        is_whole = bool(node.outputs)
        for name in node.outputs:
            dataset = self._catalog[name]
            if place := self.places.get(name):
                saved = dataset.save.saved if is_staged(dataset) else []
                made.files[name] = place.keep(saved, self._job.kept)
                is_whole &= bool(made.files[name]) and is_staged(dataset)
            elif sha256 := keep_output(dataset, self._job.kept):
                made.values[name] = sha256
            else:
                is_whole = False
            is_unsaved = name in self._final_outputs and type(dataset) is MemoryDataset
            if is_unsaved and (figures := as_figures(dataset._data)):
                made.figures[name] = figures
        return is_whole

    def _seen_by(self, step: Step, made: Made, named: list[Note]) -> Seen:
        notes, node, reach = self._watch.new_notes(), step.node, step.code.reach
        known = [*self._known([*node.inputs, *node.outputs])]
        known += [self.places[name].folder / f for name, files in made.files.items() for f in files]
        written = {note.subject for note in notes if note.kind == "wrote"}
        for own_input in step.versions.keys() & {*map(Path, written)}:
            step.key = None
            del step.versions[own_input]
        # Code may cache what it read, so that only the first node of a process is seen to read it.
        shares = _SHARES_STATE.search(" ".join(reach.words)) or step.code.imports_late()
        looks = [*notes, *(self._watch.remembered if shares else ()), *named]
        seen = self._watch.seen(looks, known, trusts=TRUSTED_TAG in node.tags)
        if shares:
            self._watch.remember(note for note in notes if self._is_among(note, seen))
        for file in imported_code.digests(self._project) if reach.is_open_ended else ():
            subject = self._world.spelling(file)
            seen.facts[f"file {subject}"] = self._world.value("file", subject)
        for subject in map(self._world.spelling, step.checkpoints):
            seen.written[subject] = self._world.value("file", subject)
        return seen | self._shared

    def _is_among(self, note: Note, seen: Seen) -> bool:
        kind = "file" if note.kind == "named" else note.kind
        return f"{kind} {self._world.spelling(note.subject)}" in seen.facts

    def _known(self, entries: Iterable[str]) -> Iterator[Path]:
        yield self._project.data_dir / settings_path(self._job.dataset)
        for name in entries:
            yield from possible_paths(self.examiner.configs.get(name, {}))

    def _account(self, step: Step, seen: Seen, made: Made) -> None:
        # Only a plain file says all that there is to know. An object also has its class's code,
        # and may be a mere handle on its node's inputs.
        origin = step.key and combined(step.key, sorted(seen.facts.items()), seen.written)
        for name, contents in made.files.items():
            place, folder = self.places[name], self.places[name].folder
            self.outputs |= {folder / file: sha256 for file, sha256 in contents.items()}
            if contents and (self._job.dry_run or is_staged(self._catalog[name])):
                if is_plain(place.config):
                    self.examiner.identify(name, contents)
                elif origin:
                    self.examiner.identify(name, contents, origin)
        for name, sha256 in made.values.items() if origin else ():
            self.examiner.identify(name, sha256, origin)
        if made.random_states:
            self._random_history = combined(self._random_history, made.random_states)
        self.parts[step.name] = step.parts
        self.figures |= made.figures
        doubt = seen.doubt and f"{step.name}: {seen.doubt}"
        self.seen |= Seen(seen.facts, seen.written, seen.unsteady, doubt)

"""A watch's run, which is saved again and again as the job goes on."""

import signal
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from scalelab.inputs.frozen import Frozen
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Result
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Process
from scalelab.profiling.speedscope import SAMPLES_FILE, save_samples
from scalelab.reports.paths import short_path
from scalelab.reports.profile_page import write_profile_page
from scalelab.runs.git import ignored_among
from scalelab.runs.provenance import describe
from scalelab.runs.store import (
    Draft,
    Record,
    Run,
    new_run,
)


@dataclass
class Job:
    """What is watched."""

    title: str
    command: list[str]
    pid: int
    results_dir: str
    folder: str
    """For the socket and the weighings."""
    origin: float
    """When the watch began, on the monotonic clock."""
    allow: list[str] = field(default_factory=list)
    is_joined: bool = False
    notebook: tuple[str, str] | None = None
    """Its file, and the script that its cells were joined into."""


@dataclass
class Ending:
    has_job_ended: bool
    exit_status: int | None = None
    """Negative for a signal. Only the job's parent learns it."""

    @property
    def note(self) -> str | None:
        if not self.has_job_ended:
            return "The watch has ended, and the job goes on."
        if (status := self.exit_status) is None:
            return "The job has ended."
        hint = ", as happens when memory runs out" * (status == -signal.SIGKILL)
        killed = f"was killed by signal {-status}{hint}" if status < 0 else None
        return f"The job {killed or f'ended with exit status {status}'}." if status else None


class LiveRecord(ExitStack):
    def __init__(self, job: Job, sources: Sources, relocate: Callable[[Any], Any]) -> None:
        super().__init__()
        self.frozen = Frozen(f"{job.folder}/code")
        self._job, self._sources, self._relocate = job, sources, relocate
        self._draft: Draft | None = None
        self._described: tuple[list[Path], str] | None = None
        self._provenance: Record = {}
        self._private: set[Path] = set()

    def answer(self, result: Result, lead: Process | None, ending: Ending | None) -> Record:
        """The keys that say what was found."""
        answer: Record = asdict(result)
        for finding in answer["findings"]:
            del finding["proof"]
        answer["notes"][:0] = filter(None, [ending and ending.note])
        answer |= {
            "watching": not ending,
            "job": {
                "pid": self._job.pid,
                "joined": self._job.is_joined,
                "exit_status": ending and ending.exit_status,
            },
            "figures": {
                "seconds": [round(lead.seconds, 3) if lead else 0],
                "peak_memory_bytes": [lead.peak_bytes if lead else 0],
            },
            "projection": None,
            "functions": [],
            "profiles": [],
        }
        return answer

    def save(self, answer: Record, code: list[Path], python: str, lead: Process | None) -> Run:
        if not self._draft:
            results = Path(self._job.results_dir)
            self._draft = self.enter_context(new_run(results, "watch", self._job.title))
        draft = self._draft
        if self._described != (code, python):
            self._describe(draft, code, python)
        named = {line["file"] for each in answer["findings"] for line in (each, each["time_shows"])}
        sources = {
            short_path(file): self._sources.lines(file)
            for file in [*self._sources.texts]
            if short_path(file) in named and Path(file) not in self._private
        }
        runs = [Measurement(None, "steps", [lead])] if lead else []
        save_samples(draft.folder / SAMPLES_FILE, runs, relocate=self._relocate)
        record = draft.record(
            **self._relocate(answer | {"sources": sources}),
            samples=SAMPLES_FILE,
            settings={"allow": self._job.allow},
            **self._provenance,
        )
        run = draft.update(record) if answer["watching"] else draft.save(record)
        write_profile_page(run.folder, record)
        return run

    def _describe(self, draft: Draft, code: list[Path], python: str) -> None:
        files = [Path(self._job.notebook[0]), *code] if self._job.notebook else code
        files = [file for file in files if not file.is_relative_to(self._job.folder)]
        self._provenance = describe(
            draft,
            command=self._job.command,
            code=files,
            data=[],
            frozen=self.frozen,
            python=Path(python) if python else None,
        )
        self._private = ignored_among(files, files[0]) if files else set()
        if self._job.notebook and files[0] in self._private:
            self._private.add(Path(self._job.notebook[1]))
        self._described = code, python

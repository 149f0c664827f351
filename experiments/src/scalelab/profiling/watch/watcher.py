"""Hears the agents of a job, judges what they say, tells the user, and keeps the record current."""

import json
import math
import os
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from scalelab.errors import ScalelabError
from scalelab.profiling.measure.notebooks import read_notebook
from scalelab.profiling.model.result import Finding
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.live.messages import Orders, Status
from scalelab.profiling.request import is_allowed
from scalelab.profiling.watch.assessment import Assessor
from scalelab.profiling.watch.history import History
from scalelab.profiling.watch.record import Ending, Job, LiveRecord
from scalelab.profiling.watch.samples import Sampler
from scalelab.profiling.watch.subject import Subject
from scalelab.reports.paths import short_path
from scalelab.reports.profile_wording import duration, finding_text
from scalelab.runs.store import PAGE_FILE, Record, Run
from scalelab.validation import validated

TICK = 0.2
_MOST_PROCESSES, _MOST_COPIES, _SILENCE, _LONG_SILENCE = 256, 2, 2.0, 60.0


class _Chore:
    """It is put off so that it takes at most a share of the time, and less as the job ages."""

    def __init__(self, action: Callable[[], object], every: float, share: float) -> None:
        self._action, self._every, self._share, self.due = action, every, share, 0.0
        self._began = time.monotonic()

    def do_if_due(self) -> None:
        if time.monotonic() >= self.due:
            started = time.thread_time()
            self._action()
            rest = (time.thread_time() - started) / self._share
            calm = min(max(1, (time.monotonic() - self._began) / 60), 5)
            self.due = time.monotonic() + min(max(calm * self._every, rest), 30 * self._every)


class Watcher:
    def __init__(self, job: Job, listener: socket.socket, say: Callable[[str], None]) -> None:
        self.job, self._listener, self._say = job, listener, say
        self.run: Run | None = None
        self.unwatched: list[int] = []
        """Processes of the job that are at work, and could not be joined."""
        self._doubts: dict[str, None] = {}
        """What was not watched. With any of these the job is not `ok`."""
        self._notes: dict[str, None] = {}
        self._subjects: dict[str, Subject] = {}
        self._lock, self._folder, self._is_open = threading.Lock(), Path(job.folder), True
        self._notebook = read_notebook(Path(job.notebook[0])) if job.notebook else None
        self._sources, self._sampler = Sources({}), Sampler(self._folder)
        self._record = LiveRecord(job, self._sources, self._relocate)
        Path(self._record.frozen.folder).mkdir()
        self._assessor = Assessor(self._sources, self._allows)
        self._code: dict[Path, None] = {}
        self._saving = _Chore(self._save, 2.0, 0.01)
        self._chores = [_Chore(self._judge_memory, 0.4, 0.02), _Chore(self._judge_time, 2, 0.005)]
        self._has_heard = self._has_failed_to_save = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def pids(self) -> set[int]:
        with self._lock:
            return {each.history.status.pid for each in self._subjects.values()}

    def tick(self) -> None:
        with self._lock:
            self._sample()
            if self._has_heard:
                for chore in self._chores:
                    chore.do_if_due()
        if self._has_heard:
            self._saving.do_if_due()

    def finish(self, ending: Ending) -> Record:
        """Returns the answer, whether or not it could be saved. The agents then leave."""
        with self._lock:
            self._is_open = False
            self._sampler.stop()
            self._sample(is_last=True)
            for subject in self._subjects.values():
                if not subject.has_ended:
                    subject.history.collect_weighings(self._folder)
                    subject.judge_memory()
            self._judge_time()
        with self._record:
            answer = self._save(ending)
        return self.run.record if self.run and not self.run.record["watching"] else answer

    def _listen(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._answer, args=self._listener.accept()[:1], daemon=True
                ).start()

    def _answer(self, agent: socket.socket) -> None:
        with agent, suppress(OSError, ValueError), agent.makefile("rb") as lines:
            status = validated(json.loads(lines.readline()), Status)
            with self._lock:
                orders = self._hear(status) if self._is_open else None
            agent.sendall(json.dumps(orders and asdict(orders)).encode() + b"\n")

    def _hear(self, status: Status) -> Orders | None:
        if is_new := status.name not in self._subjects:
            if len(self._subjects) >= _MOST_PROCESSES:
                self._doubts[f"Only {_MOST_PROCESSES} of its processes were watched."] = None
                return None
            for earlier in self._subjects.values():  # it has called exec
                earlier.has_ended |= earlier.history.status.pid == status.pid
            is_main = status.pid == self.job.pid or self._is_rank(status)
            self._subjects[status.name] = Subject(
                History(status, is_main, self.job.origin), self._folder
            )
        subject, self._has_heard = self._subjects[status.name], True
        for file in map(Path, status.user_files):
            self._read_source(file)
        self._sources.texts |= {name: text for name, (_, text) in status.cells.items()}
        if status.problem:
            self._doubts[f"Part of the watch failed: {status.problem}"] = None
        subject.hear(status)
        copies = sum(each.is_weighing for each in self._subjects.values() if not each.has_ended)
        orders = subject.orders(subject is self._in_order()[0], copies < _MOST_COPIES)
        orders.reader = os.getpid() if is_new and subject.history.process.is_main else None
        return orders

    def _is_rank(self, status: Status) -> bool:
        """Its own workers inherit its variable."""
        ranks = (each.history for each in self._subjects.values() if not each.has_ended)
        taken = {each.status.rank for each in ranks if each.process.is_main}
        return status.rank is not None and status.rank not in taken

    def _read_source(self, file: Path) -> None:
        """At once, for the user will go on editing it."""
        if file not in self._code:
            self._code[file] = None
            self._sources.lines(str(file))
            with suppress(OSError, psutil.Error):
                self._record.frozen.add(file)
                if (
                    self.job.is_joined
                    and file.stat().st_mtime > psutil.Process(self.job.pid).create_time() + 1
                ):
                    stale = f"{short_path(file)} was edited after the job began: lines may be off."
                    self._notes[stale] = None

    def _in_order(self) -> list[Subject]:
        """First the one that does the job's work: under a launcher, that is its first rank."""

        def precedence(subject: Subject) -> tuple[bool, ...]:
            process = subject.history.process
            return not process.is_main, subject.has_ended, process.rank != 0

        return sorted(self._subjects.values(), key=precedence)

    @property
    def _now(self) -> float:
        return max((each.history.now for each in self._subjects.values()), default=0.0)

    @property
    def _cells(self) -> dict[str, tuple[int, str]]:
        """In a notebook's kernel: each cell's number and text, by the file that it ran as."""
        return dict(
            each for one in [*self._subjects.values()] for each in [*one.history.cells.items()]
        )

    def _sample(self, is_last: bool = False) -> None:
        for lead in (each.history for each in self._in_order()[:1]):
            with suppress(OSError):  # the disk is full
                samples = self._sampler.take({*lead.process.user_files}, waits=1.0 * is_last)
                if lead.cells:  # the kernel mostly waits for the next cell
                    samples = {s: n for s, n in samples.items() if any(f.is_users for f in s[0])}
                lead.add_samples(samples)
                if not is_last and is_running(lead.status.pid):
                    self._sampler.begin(lead.status.pid, lead.now)

    def _judge_memory(self) -> None:
        now = self._now
        for name, subject in [*self._subjects.items()]:
            history = subject.history
            if now - history.now > _SILENCE:
                subject.has_ended |= not is_running(history.status.pid)
            if not subject.has_ended:
                subject.judge_memory()
            elif not (subject.concerns or history.process.is_main):
                history.collect_weighings(self._folder)
                del self._subjects[name]
        for news in self._assessor.news(self._in_order(), now):
            self._saving.due = 0.0
            is_finding = isinstance(news, Finding)
            told = self._relocate(asdict(news) if isinstance(news, Finding) else news)
            page = f"\n  Report: {short_path(self.run.folder / PAGE_FILE)}" if self.run else ""
            self._say(f"something grows, at {finding_text(told)}{page}" if is_finding else told)

    def _judge_time(self) -> None:
        for lead in self._in_order()[:1]:
            lead.judge_time(self._sources)

    def _save(self, ending: Ending | None = None) -> Record:
        with self._lock:
            subjects, code = self._in_order(), [*self._code]
            result = self._assessor.result(subjects, self._now, ending == Ending(True, 0))
            heard = {each.history.status.pid for each in subjects}
            doubts = [f"Process {pid} could not be joined." for pid in {*self.unwatched} - heard]
            doubts += self._silences(subjects)
            if self._sampler.problem:
                doubts.append(f"Only its memory is watched: {self._sampler.problem}")
            result.add_doubts(*self._doubts, *doubts)
            result.notes += self._notes
            lead = subjects[0].history.weighed_since(math.inf) if subjects else None
            python = subjects[0].history.status.python if subjects else ""
            answer = self._record.answer(result, lead, ending)
        try:
            self.run = self._record.save(answer, code, python, lead)
        except (OSError, ScalelabError) as error:
            if not self._has_failed_to_save:
                self._say(f"the report cannot be saved, but the job and the watch go on: {error}")
            self._has_failed_to_save = True
        relocated: Record = self._relocate(answer | {"title": self.job.title})
        return relocated

    def _silences(self, subjects: list[Subject]) -> list[str]:
        """A notebook's agent rests between cells."""
        age = time.monotonic() - self.job.origin
        living = (each.history for each in subjects if not (each.has_ended or self._cells))
        return [
            f"Process {each.status.pid} has not answered since {duration(each.now)} into the watch."
            for each in living
            if age - each.now > _LONG_SILENCE
            and (each.process.is_main or is_running(each.status.pid))
        ]

    def _allows(self, file: str, line: int) -> bool:
        allow = self.job.allow
        if self._notebook and self.job.notebook:
            allow = [self._notebook.in_script(each, self.job.notebook[1]) for each in allow]
        return is_allowed(allow, Path(file).absolute(), line, Path.cwd())

    def _relocate(self, value: Any) -> Any:
        """With a notebook's own places for those of the files that its cells ran as."""
        if self._notebook and self.job.notebook:
            return self._notebook.relocate(value, *map(short_path, self.job.notebook[::-1]))
        cells = {
            json.dumps(spelling)[1:-1]: f"In[{number}]"
            for file, (number, _) in self._cells.items()
            for spelling in (short_path(file), Path(file).name)
        }
        spelt = "|".join(map(re.escape, cells))
        return (
            json.loads(re.sub(spelt, lambda m: cells[m[0]], json.dumps(value))) if cells else value
        )


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False

"""A sweep of a plain script. A finished trial waits beside the kept outputs until all are done."""

import shutil
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from secrets import token_hex
from threading import Event
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from scalelab.datasets.batch.dispatch import Observer
from scalelab.datasets.batch.pool import usable_cores
from scalelab.datasets.batch.process import TICK_SECONDS
from scalelab.datasets.batch.request import combinations
from scalelab.errors import BadInputError
from scalelab.inputs.digests import combined, digest_or_blank
from scalelab.inputs.frozen import Frozen
from scalelab.inputs.seen import Seen, own_doings, shown
from scalelab.runs.kept import TRIALS_FOLDER, Kept
from scalelab.runs.machine import inspect_interpreter
from scalelab.runs.masking import masked
from scalelab.runs.params import flatten, format_params, format_value, with_params
from scalelab.runs.receipts import Receipts
from scalelab.runs.store import PAGE_FILE, Draft, Record, Run, new_run
from scalelab.runs.unfinished import freezing, is_abandoned
from scalelab.scripts.execute import run_script
from scalelab.scripts.experiment import ScriptExperiment, interpreter_for
from scalelab.scripts.inputs import freeze_experiment, world_of
from scalelab.scripts.outcome import LOG_FILE, OUTPUT_FOLDER, ScriptOutcome
from scalelab.scripts.run import describe_script
from scalelab.sweeps.ranking import Criterion, MetricCheck
from scalelab.sweeps.record import check_distinct, check_size, save_sweep
from scalelab.sweeps.rounds import run_on_the_same_inputs

# Trials are what runs in parallel, and sums must not depend on how many there are.
_THREADS = 1
_stop = Event()


@dataclass(frozen=True, eq=False)
class ScriptTrial:
    experiment: ScriptExperiment
    params: dict[str, Any]
    python: Path
    frozen: Frozen
    kept: Kept
    home: Path
    """Each attempt gets a new folder in it, so that no other can write there."""


class Attempt(NamedTuple):
    outcome: ScriptOutcome
    seen: Seen
    folder: Path | None


Runner = Callable[[Sequence[ScriptTrial]], Generator[tuple[ScriptTrial, Attempt]]]


def sweep_script(
    experiment: ScriptExperiment,
    grid: Mapping[str, list[Any]],
    criterion: Criterion,
    results_dir: Path,
    observer: Observer,
    *,
    processes: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Run:
    check_size(grid)
    check_distinct(grid)
    experiment.check_used(grid)
    runner = _on_cluster(scheduler, observer) if scheduler else _in_threads(processes, observer)
    with freezing(results_dir if scheduler else None) as frozen:
        freeze_experiment(experiment, frozen)
        python, kept = interpreter_for(experiment), Kept(results_dir)
        which = combined(experiment, inspect_interpreter(python))
        with kept.in_use(), _alone(kept.folder / TRIALS_FOLDER / which[:24]) as home:
            trials = [
                ScriptTrial(
                    experiment,
                    params,
                    python,
                    frozen,
                    kept,
                    home / combined(which, sorted(params.items())),
                )
                for params in combinations(grid)
            ]
            with new_run(results_dir, "sweep", experiment.name) as draft:
                attempts = _run_trials(
                    trials, runner, observer, force, MetricCheck(criterion, [""])
                )
                return _save(draft, grid, criterion, trials, attempts)


def _in_threads(size: int | None, observer: Observer) -> Runner:
    def run(trials: Sequence[ScriptTrial]) -> Generator[tuple[ScriptTrial, Attempt]]:
        _stop.clear()
        with ThreadPoolExecutor(size or usable_cores()) as pool:
            pending = {pool.submit(run_trial, trial): trial for trial in trials}
            try:
                while pending:
                    done, _ = wait(pending, TICK_SECONDS, "FIRST_COMPLETED")
                    observer.tick()
                    yield from ((pending.pop(future), future.result()) for future in done)
            finally:
                _stop.set()
                pool.shutdown(cancel_futures=True)

    return run


def _on_cluster(scheduler: str, observer: Observer) -> Runner:
    from scalelab.datasets.batch.cluster import map_on_cluster

    def failed(error: str) -> Attempt:
        return Attempt(ScriptOutcome("failed", error, 0, {}, {}), Seen(), None)

    return lambda trials: map_on_cluster(scheduler, run_trial, trials, failed, observer.tick)


def run_trial(trial: ScriptTrial) -> Attempt:
    if not trial.home.is_dir():
        raise BadInputError(f"The worker does not share the folder {trial.kept.results_dir}.")

    def is_stopped() -> bool:
        return _stop.is_set() or is_abandoned(Path(trial.frozen.folder))

    folder = trial.home / token_hex(4)
    outcome, seen = run_script(
        trial.experiment,
        trial.params,
        folder,
        trial.python,
        trial.frozen,
        _THREADS,
        is_stopped=is_stopped,
    )
    if outcome.status == "ran":
        made = {"outcome": asdict(outcome), "folder": folder.name}
        Receipts(trial.kept).save(trial.home.name, seen, made)
    return Attempt(outcome, seen, folder)


@contextmanager
def _alone(folder: Path) -> Iterator[Path]:
    try:
        held = FileLock(folder / "lock", blocking=False).acquire()
    except Timeout:
        raise BadInputError("Another sweep of this experiment is running.") from None
    with held:
        yield folder


def _done_earlier(trial: ScriptTrial) -> Attempt | None:
    """Its files must be as it left them. They leave with the sweep that is recorded."""
    if not (receipt := Receipts(trial.kept).find(trial.home.name)):
        return None
    seen, made = receipt
    outcome, folder = ScriptOutcome(**made["outcome"]), trial.home / made["folder"]
    files = {name: digest_or_blank(folder / OUTPUT_FOLDER / name) for name in outcome.outputs}
    return Attempt(outcome, seen, folder) if folder.is_dir() and files == outcome.outputs else None


def _run_trials(
    trials: list[ScriptTrial], runner: Runner, observer: Observer, force: bool, check: MetricCheck
) -> list[Attempt]:
    world = world_of(trials[0].experiment, trials[0].frozen, _THREADS)
    earlier = {trial: done for trial in trials if not force and (done := _done_earlier(trial))}
    objections = {t: done.seen.objection(world, is_trial=True) for t, done in earlier.items()}
    attempts = {trial: done for trial, done in earlier.items() if not objections[trial]}
    if attempts:
        observer.notice(f"{len(attempts)} of {len(trials)} trials are already done.")
    for objection in [*filter(None, objections.values())][:1]:
        observer.notice(f"Trials that were done run again: {objection}.")

    def run(waiting: list[ScriptTrial]) -> None:
        for trial in waiting:
            shutil.rmtree(trial.home, ignore_errors=True)
            trial.home.mkdir(exist_ok=True)
        observer.start(len(waiting))
        with closing(runner(waiting)) as finished:
            for trial, attempt in finished:
                attempts[trial] = attempt
                if not attempt.outcome.error:
                    check.see("", attempt.outcome.metrics)
                observer.finish(format_params(masked(trial.params)), attempt.outcome.status)

    def outdated() -> list[tuple[ScriptTrial, str]]:
        own = own_doings(attempt.seen for attempt in attempts.values())
        seen = {trial: each.seen for trial, each in attempts.items() if not each.outcome.error}
        return [(t, shown(name)) for t in seen for name in seen[t].changed(world, own)[:1]]

    waiting = [trial for trial in trials if trial not in attempts]
    for trial, error in run_on_the_same_inputs(waiting, run, outdated, observer):
        failed = replace(attempts[trial].outcome, status="failed", error=error, metrics={}, data={})
        attempts[trial] = attempts[trial]._replace(outcome=failed)
    return [attempts[trial] for trial in trials]


def _save(
    draft: Draft,
    grid: Mapping[str, list[Any]],
    criterion: Criterion,
    trials: list[ScriptTrial],
    attempts: list[Attempt],
) -> Run:
    outcomes = [attempt.outcome for attempt in attempts]
    experiment, python = trials[0].experiment, trials[0].python
    given = " ".join(f"{key}={','.join(map(format_value, grid[key]))}" for key in grid)
    command = ["scalelab", "sweep", "--experiment", experiment.folder, "--params", given]
    provenance = describe_script(draft, experiment, outcomes, python, command, trials[0].frozen)
    settings = {"experiment": asdict(experiment), "grid": dict(grid)}
    draft.record(settings=settings)  # It learns which values are secret.
    draft.is_worth_keeping = True
    entries, files = [], []
    (draft.folder / "trials").mkdir()
    for number, (trial, (outcome, _, folder)) in enumerate(zip(trials, attempts, strict=True), 1):
        (folder or trial.home).rename(draft.folder / "trials" / str(number))
        entries.append(_entry(number, trial, outcome))
        files += [f"trials/{number}/{OUTPUT_FOLDER}/{name}" for name in outcome.outputs]
    provenance["private"] = [name for name in files if draft.secrets.are_in(draft.folder / name)]
    provenance["notes"] = list(dict.fromkeys(note for each in outcomes for note in each.notes))
    return save_sweep(draft, settings, entries, criterion, **provenance)


def _entry(number: int, trial: ScriptTrial, outcome: ScriptOutcome) -> Record:
    return {
        "trial": number,
        "dataset": trial.experiment.name,
        "params": trial.params,
        "status": outcome.status,
        "error": outcome.error,
        "seconds": outcome.seconds,
        "metrics": outcome.metrics,
        "parameters": flatten(with_params(trial.experiment.params, trial.params)),
        "outputs": {},
        "files": outcome.outputs,
        "log": f"trials/{number}/{LOG_FILE}",
        "own_page": f"trials/{number}/{PAGE_FILE}",
    }

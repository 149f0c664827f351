"""What a diagnosis consists of, and the runs that it is made from."""

from dataclasses import dataclass, field
from typing import Any

from scalelab.profiling.judge.steps import steps_of
from scalelab.profiling.measure.outcome import Outcome
from scalelab.profiling.measure.session import Progress, Session
from scalelab.profiling.model.recording import Recording
from scalelab.profiling.model.result import Result
from scalelab.profiling.model.source import Sources
from scalelab.profiling.request import Request


@dataclass
class Runner:
    """`options` are those of every task from now on."""

    session: Session
    request: Request
    progress: Progress
    recording: Recording = field(default_factory=Recording)
    options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    series: int = 0

    def __post_init__(self) -> None:
        self.sources = Sources(self.recording.sources, frozen=self.session.code.frozen)

    def run(self, label: str, size: int | None, **options: Any) -> Outcome:
        self.progress(label if size is None else f"{label} at size {size:,}")
        return self.session.measure(self.request, size, self.progress, **options | self.options)

    def count_bytes(
        self, size: int | None, passes: int | None, label: str = "counting bytes", **options: Any
    ) -> Outcome:
        """Watches torch's operators, up to that many backward passes."""
        return self.run(label, size, mode="bytes", steps=passes, **{"trains": True} | options)

    def run_first(self, label: str, size: int | None, **options: Any) -> Outcome:
        """If the script fails early, it may be the counters that it cannot bear."""
        outcome = self.run(label, size, **options)
        main = outcome.measurement.main
        is_early = main.ending == "finished" and not (
            (steps := steps_of(main)) and steps.seconds > 0.3
        )
        if outcome.problem and is_early and not outcome.advice:
            bare = {"counted_files": [], "with_cprofile": False, "watches_torch": False}
            again = self.run("without counters", size, **options | bare)
            if not again.problem:
                self.options |= bare
                self.notes.append(
                    "The script ran only without cProfile and the counters, so it was only "
                    f"sampled. With them it failed: {outcome.last_line}"
                )
                return again
        return outcome

    def change_method(self, **options: Any) -> None:
        self.options |= options
        self.series += 1

    def keep(self, outcome: Outcome) -> Outcome:
        outcome.measurement.series = self.series
        self.recording.measurements.append(outcome.measurement)
        return outcome


@dataclass
class Diagnosis:
    result: Result
    recording: Recording
    sources: Sources
    profiled: list[Outcome]
    """The run at each size whose output and cProfile data are kept."""

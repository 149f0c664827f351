"""Runs the line probe at the two outer sizes, and again for as long as the answer is in doubt."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from scalelab.profiling.assessment import Assessment, are_related, assess, doubts, settled
from scalelab.profiling.expectation import Scale
from scalelab.profiling.measure.session import Measurement, Progress, Session
from scalelab.profiling.recording import Line, fastest, load_recording
from scalelab.profiling.regions import Both
from scalelab.profiling.request import Request
from scalelab.profiling.suspects import Suspect

MAX_TIMINGS = 3


class Settlement(NamedTuple):
    assessment: Assessment
    sure: list[Suspect]
    unsure: list[Suspect]


@dataclass
class Prober:
    session: Session
    request: Request
    progress: Progress
    count_torch: bool = True

    @property
    def scale(self) -> Scale:
        return Scale(Both(self.request.sizes[0], self.request.sizes[-1]))

    def probe_at(self, size: int, label: str, **options: Any) -> Measurement:
        self.progress(f"{label} at size {size:,}")
        return self.session.measure(
            self.request, size, probe=True, count_torch=self.count_torch, **options
        )

    def probe(self, label: str, **options: Any) -> Both[Measurement]:
        return Both(*(self.probe_at(size, label, **options) for size in self.scale.sizes))

    def assess(self, recordings: Both[Line]) -> Assessment:
        return assess(recordings, self.scale, self.request.expect, self.request.allows)

    def settle(self, first: Both[Measurement]) -> Settlement:
        recordings, timings = load(first), 1
        control: list[Suspect] | None = None
        while True:
            assessment = self.assess(recordings)
            suspects = [s for s in assessment.suspects if _survives(s, control)]
            unsure = doubts(suspects, timings)
            in_play = [*unsure, *settled(suspects, timings)]
            if control is None and any(map(_needs_control, in_play)):
                control = self.assess(load(self.probe("control", even_allocator=True))).suspects
                # It is a second timing of the lines that run once, but not of any others.
                if all(map(_needs_control, unsure)):
                    timings += 1
            elif unsure and timings < MAX_TIMINGS:
                recordings = Both(*map(fastest, recordings, load(self.probe("lines again"))))
                timings += 1
            else:
                return Settlement(assessment, settled(suspects, timings), unsure)


def load(measurements: Both[Measurement]) -> Both[Line]:
    return Both(*(load_recording(measurement.folder) for measurement in measurements))


def _needs_control(suspect: Suspect) -> bool:
    """A line that runs once may only have crossed a threshold of the memory allocator."""
    return not (suspect.is_repeated or suspect.is_certain)


def _survives(suspect: Suspect, control: list[Suspect] | None) -> bool:
    if control is None or not _needs_control(suspect):
        return True
    return any(are_related(suspect, other) for other in control)

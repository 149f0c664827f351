"""One script's diagnosis: measure, compare, measure again where in doubt, explain and prove."""

from dataclasses import dataclass, field
from typing import Any, Literal

from scalelab.profiling import causes
from scalelab.profiling.assessment import (
    Assessment,
    are_related,
    assess,
    doubts,
    settled,
    size_shows,
)
from scalelab.profiling.expectation import Scale
from scalelab.profiling.findings import Finding, cost_per_execution, explain
from scalelab.profiling.functions import FunctionProfile, load_profile
from scalelab.profiling.gradients import Origin
from scalelab.profiling.recording import Line, fastest, load_recording
from scalelab.profiling.regions import Both
from scalelab.profiling.request import Request
from scalelab.profiling.session import Measurement, MeasurementFailedError, Progress, Session
from scalelab.profiling.suspects import Suspect

Verdict = Literal["ok", "grows", "inconclusive"]

_MAX_TIMINGS = 3
_LEAST_RATIO = 2
_MIB = 2**20


@dataclass
class Diagnosis:
    verdict: Verdict
    assessment: Assessment
    findings: list[Finding]
    measurements: list[Measurement]
    profiles: list[FunctionProfile]
    notes: list[str]


@dataclass
class Investigation:
    session: Session
    request: Request
    progress: Progress
    measurements: list[Measurement] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _count_torch: bool = True

    def diagnose(self) -> Diagnosis:
        sizes = self.request.sizes
        self._scale = Scale(Both(sizes[0], sizes[-1]))
        self.session.excerpt(sizes[-1])  # a file that is too short is refused before any run
        for size in sizes:
            self.progress(f"cProfile at size {size:,}")
            self.measurements.append(self.session.measure(self.request, size))
        main_files = [str(self.session.main_file)]
        profiles = [load_profile(m, main_files, self.request.cwd) for m in self.measurements]

        self._probed = self._first_probe()
        assessment, sure, open_doubts = self._settle()
        ends = Both(profiles[0], profiles[-1])
        findings = explain(sure, assessment, ends, self.request.allows)
        for finding in findings:
            if finding.origin and finding.origin.is_data:
                finding.proof = self._prove(finding, finding.origin)
                break
        unsure = None if findings else self._why_inconclusive(assessment, open_doubts)
        verdict: Verdict = "grows" if findings else "inconclusive" if unsure else "ok"
        notes = [*filter(None, [unsure]), *self._notes]
        return Diagnosis(verdict, assessment, findings, self.measurements, profiles, notes)

    def _first_probe(self) -> Both[Measurement]:
        try:
            return self._probe("lines")
        except MeasurementFailedError as error:
            if error.timed_out or not self.measurements[0].outcome["uses_torch"]:
                raise
            reason = error.last_line
        self._count_torch = False
        self._notes.append(
            "torch's work could not be counted, so lines were only timed and backward passes "
            f"were not seen as steps. The error was: {reason}"
        )
        return self._probe("lines")

    def _probe(self, label: str, origin: Origin | None = None, **options: Any) -> Both[Measurement]:
        measurements = []
        for side, size in enumerate(self._scale.sizes):
            self.progress(f"{label} at size {size:,}")
            if origin:
                is_leaf = origin.cause is causes.REQUIRES_GRAD_ON_DATA
                shape = origin.shapes[side] if is_leaf else None
                options |= {"detach_path": origin.path, "detach_shape": shape}
            measurements.append(self._measure_lines(size, **options))
        return Both(*measurements)

    def _measure_lines(self, size: int, **options: Any) -> Measurement:
        return self.session.measure(
            self.request, size, probe=True, count_torch=self._count_torch, **options
        )

    def _assess(self, recordings: Both[Line]) -> Assessment:
        return assess(recordings, self._scale, self.request.expect, self.request.allows)

    def _settle(self) -> tuple[Assessment, list[Suspect], list[Suspect]]:
        """The assessment, its settled suspects and those that stay in doubt."""
        recordings = _load(self._probed)
        assessment = self._assess(recordings)
        control: list[Suspect] | None = None
        timings = 1
        while True:
            # A line that runs once may only have crossed a threshold of the memory allocator.
            suspects = [
                suspect
                for suspect in assessment.suspects
                if control is None
                or suspect.is_repeated
                or suspect.is_certain
                or any(are_related(suspect, other) for other in control)
            ]
            unsure = doubts(suspects, timings)
            one_off = [s for s in suspects if not s.is_repeated and not s.is_certain]
            if control is None and one_off and (timings > 1 or set(one_off) & set(unsure)):
                control = self._assess(_load(self._probe("control", even_allocator=True))).suspects
                timings += all(not suspect.is_repeated for suspect in unsure)
            elif unsure and timings < _MAX_TIMINGS:
                recordings = Both(*map(fastest, recordings, _load(self._probe("lines again"))))
                assessment, timings = self._assess(recordings), timings + 1
            else:
                return assessment, settled(suspects, timings), unsure

    def _prove(self, finding: Finding, origin: Origin) -> dict[str, Any]:
        """Run again with the tensor detached. The script's file is not touched."""
        is_leaf = origin.cause is causes.REQUIRES_GRAD_ON_DATA
        # A script that differentiates by its inputs needs gradients, but only on each batch.
        attempts = ["detached", "gradients_on_batches"] if is_leaf else ["no_grad"]
        for change in attempts:
            try:
                on_batches = change == "gradients_on_batches"
                probed = self._probe("proof", origin, gradients_on_batches=on_batches)
                break
            except MeasurementFailedError as error:
                failure = error.last_line
        else:
            return {
                "change": attempts[0],
                "verdict": "failed",
                "same_losses": None,
                "error": failure,
            }
        assessment = self._assess(_load(probed))
        key = [region.lines.large.key for region in finding.region.upwards()]
        same_place = [
            region
            for region in assessment.root.walk()
            if region.kind == "span" and [r.lines.large.key for r in region.upwards()] == key
        ]
        return {
            "change": change,
            "verdict": "grows" if settled(assessment.suspects, 1) else "ok",
            "same_losses": self._same_losses(probed),
            **(cost_per_execution(same_place[0]) if same_place else {}),
        }

    def _same_losses(self, proof: Both[Measurement]) -> bool | None:
        """None where the script does not even repeat its own losses."""
        before = [measurement.outcome["losses"] for measurement in self._probed]
        if before == [measurement.outcome["losses"] for measurement in proof]:
            return True
        again = self._measure_lines(self._scale.sizes.small)
        return False if again.outcome["losses"] == before[0] else None

    def _why_inconclusive(self, assessment: Assessment, unsure: list[Suspect]) -> str | None:
        if not all(measurement.outcome["undisturbed"] for measurement in self._probed):
            return "The script replaced the line probe with a tracer of its own. Turn that off."
        if unsure:
            line = max(unsure, key=lambda suspect: suspect.excess).region.source
            return (
                f"{line.file}:{line.line} grew a little more than it should in {_MAX_TIMINGS} "
                "measurements, too little to tell from cache effects. Try sizes further apart."
            )
        if not (size_shows(assessment.root) or self._cost_differs()):
            return (
                "Nothing shows that the size reached the script: executions, bytes, memory and "
                "time are the same at each size. Put {size} in its arguments, read SCALELAB_SIZE, "
                "or use --set NAME or --data FILE. If it does reach it, try larger sizes."
            )
        if self._scale.ratio < _LEAST_RATIO:
            return "The sizes are too close to clear the script. Make one 3 or 4 times the other."
        return None

    def _cost_differs(self) -> bool:
        """Under cProfile and under the probe alike, since either can differ by chance."""
        pairs = [(self.measurements[0], self.measurements[-1]), self._probed]
        memory = all(large.peak_bytes > 1.01 * small.peak_bytes + _MIB for small, large in pairs)
        return memory or all(large.seconds > 1.5 * small.seconds + 0.05 for small, large in pairs)


def _load(measurements: Both[Measurement]) -> Both[Line]:
    return Both(*(load_recording(measurement.folder) for measurement in measurements))

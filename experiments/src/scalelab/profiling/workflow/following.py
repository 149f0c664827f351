"""After one long run, runs the script again for as much as it takes to explain what grew."""

import importlib.util
from pathlib import Path
from typing import Any

from scalelab.profiling.judge.drift.inspected import Inspections
from scalelab.profiling.judge.drift.slowdown_findings import (
    is_disputed,
    is_proven,
    is_settled,
    unproven_holders,
)
from scalelab.profiling.judge.drift.suspects import (
    Case,
    cases_in,
    leak_inspections,
    repetition_of,
    slowdown_inspection,
    whole_weighing,
)
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.protocol import Inspection
from scalelab.profiling.workflow.diagnosis import Runner

# Tracing slows the script, so such a run may take this many times as long as the first did.
_PATIENCE, _LEAST_SECONDS = 4, 30


class CloserLook:
    def __init__(self, runner: Runner, run: Measurement) -> None:
        self._runner, self._run = runner, run
        self._weighed: set[bool] = set()

    def at_slowdowns(self) -> None:
        for is_main in (True, False):
            if (case := self._case(is_main, slowing=True)) and case.slowdown:
                self._at_slowdown(case)

    def at_leaks(self) -> None:
        for is_main in (True, False):
            case = self._case(is_main, slowing=False)
            if case and any(leak.rest in ("native", "device") for _, leak in case.leaks):
                self._weigh_libraries(case)
                case = self._case(is_main, slowing=False)
            for inspection in leak_inspections(case, self._seen(case)) if case else ():
                inspection.memray_at = memray_folder()
                self._inspect(inspection, "looking for the line")

    def _at_slowdown(self, case: Case) -> None:
        assert case.slowdown
        sources = self._runner.sources
        if case.named:
            self._inspect(slowdown_inspection(case, case.slowdown), "cutting back what grew")
        if is_proven(case, self._seen(case), sources) or not case.slowdown.is_clear:
            return
        self._inspect(repetition_of(case, case.slowdown), "timing it again")
        if is_disputed(case, self._seen(case), sources):
            self._inspect(repetition_of(case, case.slowdown), "timing it once more")
        seen = self._seen(case)
        if is_settled(case, seen, sources) and not unproven_holders(case, seen, sources):
            self._weigh_libraries(case)
            case = self._case(case.process.is_main, slowing=True) or case
            if case.slowdown and case.lengthening:
                self._inspect(slowdown_inspection(case, case.slowdown), "cutting back what grew")

    def _cases(self) -> list[Case]:
        return cases_in(self._run, self._runner.recording, self._runner.sources)

    def _case(self, is_main: bool, slowing: bool) -> Case | None:
        """Of several ranks or workers that do the same, one is enough."""
        alike = (case for case in self._cases() if case.process.is_main == is_main)
        return next((case for case in alike if (case.slowdown if slowing else case.leaks)), None)

    def _seen(self, case: Case) -> Inspections:
        return Inspections(self._runner.recording.at(self._run.size, "inspection"), case.process)

    def _weigh_libraries(self, case: Case) -> None:
        if case.process.is_main not in self._weighed:
            self._weighed.add(case.process.is_main)
            self._inspect(whole_weighing(case), "weighing the libraries")

    def _inspect(self, inspection: Inspection, label: str) -> None:
        # What is cut back is finalised, and the script may then go wrong. That needs a guard.
        if self._runner.request.overwrite or self._runner.request.network:
            for suspect in inspection.suspects:
                suspect.cut_at = None
        main, runner = self._run.main, self._runner
        timeout = max(_LEAST_SECONDS, _PATIENCE * main.seconds) + main.cpu_seconds
        options: dict[str, Any] = {"seconds": None, "watches_torch": False, "timeout": timeout}
        runner.keep(
            runner.run(label, self._run.size, mode="steps", inspection=inspection, **options)
        )


def memray_folder() -> str | None:
    """It loads in the script's Python only if that is of the same version as ours."""
    found = importlib.util.find_spec("memray")
    return str(Path(found.origin).parents[1]) if found and found.origin else None

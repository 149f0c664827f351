"""What every answer is made of, along whichever axis it was judged."""

from dataclasses import dataclass, field

from scalelab.profiling.judge.flame import flame
from scalelab.profiling.judge.gradients import Origin
from scalelab.profiling.judge.time_spent import hot_lines, phases
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Expectation, Finding, Result, verdict_of
from scalelab.profiling.model.source import Sources

NOT_SAMPLED = "The script took over SIGPROF, by which it is sampled. Turn its own profiler off."


@dataclass
class Explained:
    finding: Finding
    origin: Origin | None = None
    """Where torch's graph says what to change, so that the change can be tried."""


@dataclass
class Assessment:
    result: Result
    explained: list[Explained] = field(default_factory=list)


def answer(
    run: Measurement,
    sources: Sources,
    expectation: Expectation,
    findings: list[Finding],
    doubts: list[str],
    notes: list[str],
    *,
    in_steps: bool = False,
) -> Result:
    """It shows where the time of `run` went: with `in_steps`, only that within its steps."""
    result = Result(verdict_of(findings, doubts), [], expectation, findings, [*doubts, *notes])
    result.stopped_early = run.ending != "finished"
    result.hot_lines, result.phases = hot_lines(run, sources, in_steps), phases(run.main)
    result.flame = flame(run.main, sources, in_steps)
    return result

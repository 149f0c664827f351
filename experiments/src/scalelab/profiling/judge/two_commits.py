"""The answer for a script beside an earlier version of it, from the recording alone."""

from scalelab.profiling.judge.answer import answer
from scalelab.profiling.judge.causes import Cause
from scalelab.profiling.judge.change import Changes, Runs, Worsening, find_changes
from scalelab.profiling.judge.lines import line_at
from scalelab.profiling.judge.steps import step_of
from scalelab.profiling.model.edit import Edit
from scalelab.profiling.model.result import Evidence, Expectation, Finding, Result
from scalelab.profiling.request import Request
from scalelab.reports.profile_wording import change

_DIFF_LINES = 12
_UNSETTLED = "No line stands out from the noise. Allow more runs with --budget."


def assess_change(runs: Runs, edit: Edit, request: Request, other_files: list[str]) -> Result:
    """`other_files` are those that changed and are no Python."""
    sources, latest = edit.sources[1], runs[1][0]
    changes = find_changes(runs, edit, request.tolerance) if runs[0] else Changes()
    worse = [each for each in changes.worse if not request.allows(each.part.file, each.part.line)]
    findings = [_finding(each, runs, edit, other_files) for each in worse]
    note = (
        f"It takes {changes.ratio:.2f} times as long, by the quickest of {len(runs[0])} runs each."
    )
    notes = [note if runs[0] else f"No code or settings differ from {request.against}."]
    if runs[0] and (step := step_of(runs[0][0].main)) and (now := step_of(latest.main)):
        steps = [runs[0][0].main.count(step), latest.main.count(now)]
        notes += [f"The number of steps has changed: {change(steps)}."] * (steps[0] != steps[1])
    doubts = [] if findings or changes.is_settled else [_UNSETTLED]
    result = answer(
        latest, sources, Expectation("constant", True, None, None), findings, doubts, notes
    )
    result.against = request.against
    return result


def _finding(worse: Worsening, runs: Runs, edit: Edit, other_files: list[str]) -> Finding:
    part, sources = worse.part, edit.sources[1]
    line = _costliest_line(worse, runs, edit)
    place, nearby = (
        line_at(sources, part.file, line),
        [h for h in edit.hunks if h.file == part.file],
    )
    diff = part.diff or [text for hunk in nearby or edit.hunks for text in hunk.diff]
    evidence = Evidence(
        measure="memory" if worse.memory_bytes else "time", share=round(worse.share, 3)
    )
    evidence.diff = [
        *diff[:_DIFF_LINES],
        *(f"{file} changed" for file in other_files if not part.diff),
    ]
    evidence.seconds, evidence.more_bytes = worse.seconds, worse.memory_bytes or None
    for side in (0, 1):
        statements = edit.sources[side].statements(part.file).values()
        same = (s for s in statements if edit.part(side, part.file, s.line) == part)
        evidence.executions.append(max((runs[side][0].executions(s) or 0 for s in same), default=0))
    how = "was edited, and" if part.diff else "is as it was, but"
    what = "more memory" if worse.memory_bytes else "longer"
    cause = Cause(
        "edited" if part.diff else "edited_elsewhere",
        f"This line {how} takes {what}.",
        "Undo or rework the change shown, or allow this line if the cost is meant.",
    )
    return cause.at(place, "change", evidence)


def _costliest_line(worse: Worsening, runs: Runs, edit: Edit) -> int:
    part, costs = worse.part, {worse.part.line: 0.0}
    for process in runs[1][0].processes:
        for stack in process.stacks:
            frames = [process.frames[index] for index in stack.frames]
            own = [f.line for f in frames if f.is_users and edit.part(1, f.file, f.line) == part]
            for line in own[-1:]:
                costs[line] = costs.get(line, 0) + (
                    stack.page_faults if worse.memory_bytes else stack.cpu + stack.idle
                )
    return max(costs, key=lambda line: costs[line])

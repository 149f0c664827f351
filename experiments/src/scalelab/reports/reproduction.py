"""The outcome of `scalelab reproduce`, in the terminal."""

import re
from collections.abc import Sequence
from typing import Any

from rich.console import Console

from scalelab.reports.paths import printable, short_path
from scalelab.runs.compare import Difference
from scalelab.runs.envelope import envelope_of
from scalelab.runs.kinds import kind_of
from scalelab.runs.masking import masked_names
from scalelab.runs.offered import is_scalelabs
from scalelab.runs.own_changes import own_causes
from scalelab.runs.provenance import DIFF_FILE
from scalelab.runs.reproduce import Reproduction
from scalelab.runs.store import Run

_MOST_DIFFERENCES = 15


def show_reproduction(console: Console, reproduction: Reproduction) -> None:
    kind = kind_of(reproduction.recorded)
    if reproduction.has_own_code:
        console.print("It ran with its own code and settings. CODE=today checks it against yours.")
    if reproduction.succeeded:
        matched = kind.matched(
            reproduction.again if kind.varies(reproduction.again) else reproduction.recorded
        )
        if reproduction.by_method is not None:
            matched = (
                "it still runs. An earlier scalelab measured it in another way, so its counts "
                "cannot be compared"
            )
        console.print(f"Reproduced: {matched}.", style="green")
        heading = "Judged differently now, from the same files:"
        _show_list(console, heading, _shorten(reproduction.by_method or []))
        _show_list(console, "Changed since the run:", reproduction.changes)
        return
    if reproduction.error:
        console.print("Not reproduced: it no longer runs.", style="red")
        console.print(printable(reproduction.error), soft_wrap=True)
    else:
        console.print("Not reproduced.", style="red")
        _show_list(console, "Different results:", _shorten(reproduction.differences))
        causes = own_causes(reproduction.recorded, reproduction.again)
        _show_list(console, "Caused by a change in scalelab (see its docs/changelog.md):", causes)
        if kind.advice:
            console.print(kind.advice, soft_wrap=True)
    failures = [
        f"{name}: {dataset['error']}"
        for name, dataset in reproduction.again.get("datasets", {}).items()
        if dataset["status"] == "failed"
    ]
    _show_list(console, "Failed this time:", failures)
    _show_list(console, "Changed since the run:", reproduction.changes)
    if not (reproduction.changes or reproduction.error):
        console.print(
            "No recorded file, package or part of the machine has changed. Look for randomness "
            "without a seed, or for an input that the record does not cover."
        )


def show_ways_back(console: Console, run: Run, reproduction: Reproduction) -> None:
    """Where to find what a run that was not reproduced had, and today's lacked."""
    then, now = envelope_of(reproduction.recorded), envelope_of(reproduction.again)
    lines = []
    own = {name: sha256 for name, sha256 in then.digests.code.items() if not is_scalelabs(name)}
    has_other_code = not own.items() <= now.digests.code.items()
    if not reproduction.has_own_code and (
        has_other_code or then.digests.settings != now.digests.settings
    ):
        lines.append("That was with today's code. To run it with its own, add CODE=recorded.")
    if then.git and then.git.commit and has_other_code:
        diff = f", with {short_path(run.folder / DIFF_FILE)} applied" if then.git.diff else ""
        lines.append(f"Its code is commit {then.git.commit[:12]}{diff}.")
    if names := masked_names(then.settings):
        again = " ".join(f"{name}=..." for name in names)
        lines.append(f"The record masks a secret. If that is the cause, add PARAMS='{again}'.")
    for line in lines:
        console.print(printable(line), soft_wrap=True)


def _shorten(differences: Sequence[Difference]) -> list[str]:
    lines = [f"{one.subject}: {_text(one.recorded)} -> {_text(one.now)}" for one in differences]
    more = len(lines) - _MOST_DIFFERENCES
    return [*lines[:_MOST_DIFFERENCES], f"and {more} more"] if more > 0 else lines


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "none" if value is None else re.sub(r"^(sha256:\w{8})\w+", r"\1", str(value))


def _show_list(console: Console, heading: str, lines: Sequence[str]) -> None:
    if lines:
        console.print(heading, style="bold")
        console.print(printable("\n".join(f"  {line}" for line in lines)), soft_wrap=True)

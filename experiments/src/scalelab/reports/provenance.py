"""What every command says about the environment that it ran in."""

from pathlib import Path

from rich.console import Console

from scalelab.runs.store import Record

_MOST_SHOWN = 5


def show_drift(console: Console, record: Record) -> None:
    """Warn if the run's environment differed from its locks; otherwise print nothing."""
    if drift := record["drift"]:
        environment = Path(record["python"]["executable"]).parent.parent
        named = f" VENV={environment.name}" if environment.parent.name == ".venvs" else ""
        advice = f"`make env{named}` repairs it"
        console.print(f"This run's environment differs from its locks; {advice}.", style="yellow")
        for difference in drift[:_MOST_SHOWN]:
            console.print(f"  {difference}", style="yellow")
        if len(drift) > _MOST_SHOWN:
            console.print(f"  and {len(drift) - _MOST_SHOWN} more in run.json", style="yellow")

"""What every command says about the environment that it ran in."""

from rich.console import Console

from scalelab.runs.store import Record

_MOST_SHOWN = 5


def show_drift(console: Console, record: Record) -> None:
    """Warn if the run's environment differed from its locks; otherwise print nothing."""
    if drift := record["drift"]:
        console.print(
            "This run's environment differs from its locks; `make env` repairs it.", style="yellow"
        )
        for difference in drift[:_MOST_SHOWN]:
            console.print(f"  {difference}", style="yellow")
        if len(drift) > _MOST_SHOWN:
            console.print(f"  and {len(drift) - _MOST_SHOWN} more in run.json", style="yellow")

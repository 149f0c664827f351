"""How many datasets or trials are done."""

from typing import TYPE_CHECKING

from scalelab.cli.console import err
from scalelab.datasets.batch.dispatch import Observer
from scalelab.reports.pipelines import STATUS_WORDS

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressDisplay(Observer):
    """A bar on a terminal; elsewhere, such as in a CI log, a line a dataset."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._done = self._total = 0

    def notice(self, message: str) -> None:
        err.print(message, style="yellow", soft_wrap=True)

    def start(self, total: int) -> None:
        self.close()
        self._done, self._total = 0, total
        if err.is_terminal:
            from rich import progress

            # No refresh thread: workers are forked while the bar is shown.
            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=err,
                auto_refresh=False,
                transient=True,
            )
            self._bar.add_task("datasets", total=total)
            self._bar.start()

    def tick(self) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)

    def finish(self, dataset: str, status: str) -> None:
        self._done += 1
        if self._total > 1 and (self._bar is None or status == "failed"):
            err.print(
                f"[{self._done}/{self._total}] {dataset}: {STATUS_WORDS[status]}", soft_wrap=True
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

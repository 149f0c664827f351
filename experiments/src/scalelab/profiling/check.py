"""The `--check` gate as a function, for pytest."""

import tempfile
import warnings
from collections.abc import Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path

from scalelab.errors import ScriptFailedError
from scalelab.guard.guard import GuardChoice
from scalelab.profiling.request import (
    DEFAULT_TIMEOUT,
    DEFAULT_TOLERANCE,
    Expect,
    Request,
    ordered_sizes,
)
from scalelab.profiling.workflow.run import run_job, script_job
from scalelab.reports.profile_wording import as_text, kept_from
from scalelab.runs.store import Record


def assert_scales(
    command: Sequence[str | PathLike[str]],
    sizes: Iterable[int] = (),
    *,
    constant: str | None = None,
    data: str | PathLike[str] | None = None,
    expect: Expect = "auto",
    allow: Iterable[str] = (),
    python: str | PathLike[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    results_dir: str | PathLike[str] | None = None,
    guard: GuardChoice = "auto",
    steps: int | None = None,
    seconds: float | None = None,
    against: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    network: bool = False,
) -> Record:
    """Profile `command`, such as `["train.py", "--size", "{size}"]`, and return the run's record.

    Without sizes it runs once, and looks for leaks and slowdowns. It raises `AssertionError` with
    the findings unless the verdict is `ok`. The run's folder is kept only with `results_dir`.
    """
    __tracebackhide__ = True
    words = [command] if isinstance(command, str | PathLike) else command
    request = Request(
        command=[fspath(word) for word in words],
        sizes=ordered_sizes(sizes),
        constant=constant,
        data=fspath(data) if data else None,
        expect=expect,
        allow=[allow] if isinstance(allow, str) else [*allow],
        python=fspath(python) if python else None,
        timeout=timeout,
        guard=guard,
        steps=steps,
        seconds=seconds,
        against=against,
        tolerance=tolerance,
        network=network,
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(results_dir or scratch)
        record = run_job(script_job(request), folder).record
    if "failure" in record:
        raise ScriptFailedError(record["failure"]["message"])
    if record["network_refused"]:
        warnings.warn(kept_from(record["network_refused"]), stacklevel=2)
    if record["verdict"] != "ok":
        raise AssertionError(as_text(record))
    return record

"""What the runs that looked closer have shown of a holder, and so which line to change."""

from collections.abc import Iterable

from scalelab.profiling.judge.drift.books import Books
from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.lines import line_at
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Line
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Frame, Inspected, Process


class Inspections:
    def __init__(self, runs: Iterable[Measurement], like: Process) -> None:
        self.processes = [p for run in runs for p in run.processes if p.is_main == like.is_main]
        found = [each for process in self.processes for each in process.inspected]
        found.sort(key=lambda each: (bool(each.fed_at), each.freed))
        self._by_path = {each.path: each for each in found}
        self.freed_in_all = sum(max(0, each.freed) for each in self._by_path.values())
        followed = (p.native_leaks for p in self.processes if p.native_leaks is not None)
        self.native_leaks = max(followed, key=len, default=None)

    def of(self, holder: Holder) -> Inspected:
        return self._by_path.get(holder.path) or Inspected(holder.path)


def feeding_frames(holder: Holder, inspected: Inspected) -> list[Frame]:
    """Whoever makes an object that starts a thread is the one to stop it."""
    frames = inspected.fed_at
    while "threads" in holder.marks and len(frames) > 1 and frames[-1].function == "__init__":
        frames = frames[:-1]
    return frames


def place_of(holder: Holder, inspected: Inspected, books: Books, sources: Sources) -> Line | None:
    """The line that adds to it. But a cache is mended where it is made."""
    if inspected.made_at:
        return line_at(sources, *inspected.made_at)
    files = dict.fromkeys(frame.file for frame in books.process.frames if frame.is_users)
    statements = [each for file in files for each in sources.statements(file).values()]
    name = holder.names[0] if holder.heap_path.is_users else None
    making = [each for each in statements if name in each.assigns and each.calls]
    is_iterator = holder.type in ("cycle", "_tee")
    if is_iterator and making:
        return line_at(sources, making[0].file, making[0].line)
    if places := [frame[:2] for frame in feeding_frames(holder, inspected)] or inspected.born_at:
        return line_at(sources, *places[-1])
    # It was not looked at, as after Ctrl-C: a line in a loop or a function that names it will do.
    using = [s for s in statements if name in s.reads and (s.loops or s.function) and not s.inside]
    found = next(iter(using or making), None)
    return line_at(sources, found.file, found.line) if found else None

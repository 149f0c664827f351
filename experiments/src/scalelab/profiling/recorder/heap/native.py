"""Follows memory that no Python object accounts for to a line, with memray."""

import sys
import threading
from collections import Counter
from pathlib import Path
from typing import Any

from ..ownership import RECORDER, UserFiles
from ..recording import Frame, NativeLeak

_MOST_LINES = 5


class NativeWatch:
    def __init__(self, file: Path, lent_from: str | None, now: float) -> None:
        """Raises `ImportError` unless the script's Python has memray, or can use scalelab's."""
        sys.path += [lent_from] if lent_from else []
        try:
            import memray
        finally:
            del sys.path[len(sys.path) - bool(lent_from) :]
        self._memray: Any = memray
        self._file, self._started = file, now
        summed = memray.FileFormat.AGGREGATED_ALLOCATIONS
        self._tracker = memray.Tracker(file, trace_python_allocators=True, file_format=summed)
        # memray leaves out the frames that its starting thread had, such as the script's own.
        (starter := threading.Thread(target=self._tracker.__enter__)).start()
        starter.join()

    def stop(self) -> None:
        self._tracker.__exit__(None, None, None)

    def finish(self, user_files: UserFiles, now: float) -> list[NativeLeak]:
        """The lines with the most that has not been freed, each with its heaviest stack."""
        self.stop()
        by_line: dict[Frame, Counter[tuple[Frame, ...]]] = {}
        for record in self._memray.FileReader(self._file).get_leaked_allocation_records():
            stack = record.stack_trace()[::-1]
            frames = tuple(
                Frame(file, line, name, 0, user_files[file]) for name, file, line in stack
            )
            own = [frame for frame in frames if frame.is_users]
            if own and not any(
                f.file.startswith(RECORDER) for f in frames[frames.index(own[-1]) :]
            ):
                by_line.setdefault(own[-1], Counter())[frames] += record.size
        heaviest = sorted(by_line.values(), key=lambda stacks: -stacks.total())[:_MOST_LINES]
        seconds = now - self._started
        return [NativeLeak([*s.most_common(1)[0][0]], s.total(), seconds) for s in heaviest]

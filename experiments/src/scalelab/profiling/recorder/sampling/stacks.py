"""The table of a process's stacks, and what has been charged to each."""

from operator import attrgetter
from types import CodeType, FrameType

from ..ownership import RECORDER, UserFiles
from ..recording import TRIP_BITS, Frame, Stack
from ..steps.counters import Counter, Counters

_LAUNCHING = ("<frozen runpy>", "runpy.py")
# Past this many, a new stack keeps only the user's frames and the innermost one.
_MOST_STACKS = 3_000
_MOST_PATHS = 4000  # a few megabytes, which is less than any leak


class Chain:
    """A chain of frames, with what repeats it. `is_own` marks the recorder's own work."""

    __slots__ = ("codes", "counters", "frames", "is_own", "user_frames")

    def __init__(self, frames: tuple[int, ...], counters: list[Counter], codes: list[CodeType]):
        self.frames, self.counters, self.codes = frames, counters, codes
        self.user_frames: tuple[int, ...] = ()
        self.is_own = False


class Entry:
    __slots__ = ("index", "stack", "trips")

    def __init__(self, index: int, stack: Stack) -> None:
        self.index, self.stack, self.trips = index, stack, [0] * len(stack.within)


class Stacks:
    def __init__(self, user_files: UserFiles, counters: Counters, depth_at_fork: int = 0) -> None:
        self.frames: list[Frame] = []
        self.codes: list[CodeType] = []
        self.entries: list[Entry] = []
        self.user_files, self._counters, self._inherited = user_files, counters, depth_at_fork
        self._frame_indices: dict[Frame, int] = {}
        self._paths: dict[int, Chain] = {}
        self._entries: dict[tuple[object, ...], Entry] = {}

    def path(self, frame: FrameType | None, is_main_thread: bool = True) -> Chain:
        key: list[int] = []
        innermost = frame
        while frame:
            key += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        # Only its hash is kept, or deep recursion would make the recorder look like a leak.
        if (found := self._paths.get(known := hash(tuple(key)))) is None:
            if len(self._paths) > _MOST_PATHS:
                self._paths.clear()
            found = self._paths[known] = self._new_path(innermost, self._inherited * is_main_thread)
        return found

    def user_path(self, path: Chain) -> list[Frame]:
        return [self.frames[index] for index in path.user_frames]

    def entry(self, path: Chain, is_main_thread: bool = True, operator: str = "") -> Entry:
        """Notes the trips that are under way, and returns what to charge."""
        trips = [
            (c.index, value) for c in path.counters if (value := c.value) > 1 and c.is_counting
        ]
        within, frames = tuple([index for index, _ in trips]), path.frames
        entry = self._entries.get((frames, within, is_main_thread, operator))
        if entry is None:
            if len(self.entries) > _MOST_STACKS:
                frames = tuple(dict.fromkeys((*path.user_frames, *frames[-1:])))
            entry = self._find(frames, within, is_main_thread, operator)
        for at, (_, trip) in enumerate(trips):
            entry.trips[at] |= 1 << trip % TRIP_BITS
        return entry

    def between_passes(self, entry: Entry, passes: int) -> Entry:
        """The same stack, once a further backward pass has shown that it lay within training."""
        stack = entry.stack
        within = (self._counters.backward.index, *stack.within)
        operator = stack.tensor.operator if stack.tensor else ""
        twin = self._find(tuple(stack.frames), within, stack.is_main_thread, operator)
        twin.trips[0] |= 1 << passes % TRIP_BITS
        return twin

    def recorded(self) -> list[Stack]:
        for entry in self.entries:
            entry.stack.trips = [f"{trips:x}" for trips in entry.trips]
        return [entry.stack for entry in self.entries]

    def _find(
        self, frames: tuple[int, ...], within: tuple[int, ...], is_main_thread: bool, operator: str
    ) -> Entry:
        key = frames, within, is_main_thread, operator
        if key not in self._entries:
            stack = Stack([*frames], [*within], is_main_thread=is_main_thread)
            self._entries[key] = Entry(len(self.entries), stack)
            self.entries.append(self._entries[key])
        return self._entries[key]

    def _new_path(self, frame: FrameType | None, inherited: int) -> Chain:
        chain: list[tuple[CodeType, int]] = []
        while frame:
            chain.append((frame.f_code, frame.f_lineno or _line_before(frame)))
            frame = frame.f_back
        # Kept, or another could take the same id.
        codes = [*{id(code): code for code, _ in chain}.values()]
        shown: list[tuple[CodeType, int]] = []
        is_own = False
        for code, line in chain[::-1][inherited:]:
            file = code.co_filename
            if file.startswith((RECORDER, "<frozen importlib")) or file.endswith(_LAUNCHING):
                is_own = file.endswith("loading.py") or (is_own and file.startswith(RECORDER))
            elif shown and shown[-1][0] is code:  # recursion counts once, at its innermost line
                shown[-1] = code, line
            else:
                shown.append((code, line))
        # A handler that runs as a function starts was due during the caller's statement.
        if len(shown) > 1 and shown[-1][1] == shown[-1][0].co_firstlineno:
            del shown[len(shown) - (shown[-1][0].co_name[0] != "<") :]
        indices: dict[int, None] = {}
        counters: dict[Counter, None] = {}
        is_callback = True
        for code, line in shown:
            is_users = self.user_files[code.co_filename]
            indices[self._index(code, line, is_users)] = None
            if is_users:
                counters |= dict.fromkeys(self._counters.around(code, line, is_callback))
            is_callback = not is_users
        path = Chain(tuple(indices), [*counters], codes)
        path.user_frames = tuple(index for index in indices if self.frames[index].is_users)
        path.is_own = is_own
        return path

    def _index(self, code: CodeType, line: int, is_users: bool) -> int:
        frame = Frame(code.co_filename, line, code.co_name, code.co_firstlineno, is_users)
        if frame not in self._frame_indices:
            self._frame_indices[frame] = len(self.frames)
            self.frames.append(frame)
            self.codes.append(code)
        return self._frame_indices[frame]


def _line_before(frame: FrameType) -> int:
    """A loop's jump back may have no line of its own, and a handler often runs just there."""
    earlier = [
        line for start, _, line in frame.f_code.co_lines() if line and start <= frame.f_lasti
    ]
    return earlier[-1] if earlier else frame.f_code.co_firstlineno


class Pending:
    """What was charged since the last backward pass. It may yet turn out to lie within training."""

    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self._before: dict[Entry, tuple[float, ...]] = {}

    def __bool__(self) -> bool:
        return bool(self._before)

    def note(self, entry: Entry) -> None:
        """Call it before charging the entry."""
        if entry not in self._before:
            self._before[entry] = _figures_of(entry.stack)

    def commit(self, passes: int) -> None:
        """A pass has ended. Whatever came before the end of the first is set-up."""
        before, self._before = self._before, {}
        for entry, figures in before.items() if passes > 1 else ():
            old, new = entry.stack, self._stacks.between_passes(entry, passes).stack
            for name, earlier in zip(_FIGURES, figures, strict=True):
                setattr(new, name, getattr(new, name) + getattr(old, name) - earlier)
                setattr(old, name, earlier)
            new.tensor = old.tensor


_FIGURES = ("cpu", "wall", "idle", "samples", "variance", "page_faults", "bytes", "yardsticks")
_figures_of = attrgetter(*_FIGURES)

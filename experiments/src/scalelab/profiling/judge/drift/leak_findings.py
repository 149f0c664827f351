"""Turns each leak into a finding with its line and its proof, or into a doubt with its figures."""

from scalelab.profiling.judge.drift import causes
from scalelab.profiling.judge.drift.books import LEAST_RISE, Books, Growth
from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.drift.inspected import Inspections, feeding_frames, place_of
from scalelab.profiling.judge.lines import library_frames, line_at
from scalelab.profiling.model.result import Evidence, Finding, Line, Proof
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import NativeLeak
from scalelab.reports.profile_wording import byte_rate, byte_size

# A script that ends by itself may have been gathering its result. Up to this, nobody can tell.
_LARGEST_RESULT = 20e6
# Cutting a holder back must free this share of what it had gained by then.
_LEAST_FREED = 0.1
_RESTS = {
    "native": "Native memory, which no Python object accounts for,",
    "allocator": "Memory that the allocator has freed but kept, or that native code has mapped,",
    "device": "Memory on the device, which no tensor in Python accounts for,",
}


class Doubt(str):
    """Why a growth can be called neither a leak nor sound. `place` is where it is fed."""

    place: Line | None = None


def explain_leak(
    leak: Growth, books: Books, seen: Inspections, sources: Sources
) -> Finding | Doubt:
    holder = leak.holder or _holder_of_rest(leak, books, seen)
    place = holder and place_of(holder, seen.of(holder), books, sources)
    native = None if holder else _native_leak(leak, books, seen)
    own = [frame for frame in native.frames if frame.is_users] if native else []
    place = place or (line_at(sources, *own[-1][:2]) if own else None)
    if not (why := _why_in_doubt(leak, holder, books, seen)) and place:
        return _finding(leak, holder, native, place, books, seen, sources)
    name = holder.description if holder else _RESTS[leak.rest or "native"]
    where = f" at {place.file}:{place.line}" if place else ""
    doubt = Doubt(f"{name} grows by {_rate(leak)}{where}. {why or _why_no_line(leak, books, seen)}")
    doubt.place = place
    return doubt


def _why_in_doubt(leak: Growth, holder: Holder | None, books: Books, seen: Inspections) -> str:
    longer = f"{books.how_to_see(3 * books.end).capitalize()}."
    if holder and holder.heap_path.limit and "graph" not in holder.marks:
        gained = max(1, holder.last.length - holder.growing[0][1].length)
        share_left = (holder.heap_path.limit - holder.last.length) / gained
        if leak.rise * share_left < books.limit(leak):
            full, left = (
                holder.last.bytes + leak.rise * share_left,
                (leak.end - leak.start) * share_left,
            )
            return (
                f"It is still filling, and will hold {byte_size(full)} when it is full. To see "
                f"that, {books.how_to_see(2 * (books.end + left))}."
            )
    if leak.course == "twice":
        return f"It has risen only twice. {longer}"
    if leak.course == "fading":
        return f"It grows ever more slowly, and may be filling. {longer}"
    if not leak.holder or not holder:
        return ""
    is_plain = holder.heap_path.is_users and not causes.known_cause(holder)
    total = sum(each.rise for each in books.paths if each.goes_on)
    if is_plain and not books.was_cut_short and total < _LARGEST_RESULT:
        return (
            f"The script ended with {byte_size(holder.last.bytes)} in it, which may be its result. "
            "If so, allow that line with --allow."
        )
    if _has_failed_its_proof(leak, holder, seen):
        return "But cutting it back freed next to nothing, so something else keeps that memory too."
    return ""


def _has_failed_its_proof(leak: Growth, holder: Holder, seen: Inspections) -> bool:
    """A graph or a thread is also kept by the step that is under way, so those prove nothing."""
    inspected = seen.of(holder)
    can_tell = inspected.cut_at is not None and not {"graph", "threads"} & holder.marks
    return can_tell and seen.freed_in_all < _LEAST_FREED * leak.rise / 2


def _why_no_line(leak: Growth, books: Books, seen: Inspections) -> str:
    growing = [each.holder for each in books.paths if each.holder and each.course != "stopped"]
    if leak.rest == "allocator" and growing:
        return (
            f"Small blocks that are kept, as in {growing[0].description}, can split up its free "
            "room. Try keeping plain numbers there, or filling one array."
        )
    if leak.rest == "native" and seen.native_leaks is None:
        return "To follow it to a line, install memray where the script runs."
    return "No line was seen to keep it."


def _holder_of_rest(leak: Growth, books: Books, seen: Inspections) -> Holder | None:
    """A light path can keep much that cannot be weighed, as cutting it back shows. Small nodes of
    a graph, scattered over the heap, also keep the allocator from using its free room."""
    holders = [each.holder for each in books.paths if each.holder and each.goes_on]
    if freeing := [each for each in holders if seen.of(each).freed - each.rise / 2 > leak.rise / 4]:
        return max(freeing, key=lambda each: seen.of(each).freed)
    return next((each for each in holders[:1] if "graph" in each.marks), None)


def _native_leak(leak: Growth, books: Books, seen: Inspections) -> NativeLeak | None:
    """The second run went half as far, and several lines may share it. Small blocks that are never
    freed can keep the allocator from using far more."""
    leaks = seen.native_leaks or []
    in_use = [each.rise for each in books.rests if each.rest == "native" and each.goes_on]
    least = max(min([leak.rise, *in_use]), LEAST_RISE / 2) / 8
    is_explained = sum(each.bytes for each in leaks) >= least
    return leaks[0] if leaks and is_explained and leak.rest != "device" else None


def _finding(
    leak: Growth,
    holder: Holder | None,
    native: NativeLeak | None,
    place: Line,
    books: Books,
    seen: Inspections,
    sources: Sources,
) -> Finding:
    evidence = Evidence(measure="memory", share=1.0, holder="native memory")
    add_rates(evidence, leak, books)
    if not holder:
        finding = causes.NEVER_FREED.at(place, "memory", evidence)
        finding.inside = library_frames(native.frames if native else [])
        return finding
    inspected, evidence.holder = seen.of(holder), holder.description
    if inspected.born_at:
        evidence.allocated_at = line_at(sources, *inspected.born_at[-1])
    cause = causes.about(causes.known_cause(holder) or causes.KEPT, holder)
    finding = cause.at(place, "memory", evidence)
    frames = feeding_frames(holder, inspected)
    if place == (line_at(sources, *frames[-1][:2]) if frames else evidence.allocated_at):
        finding.called_from = [line_at(sources, *frame[:2]) for frame in frames[-2::-1]]
        finding.inside = library_frames(inspected.inside)
    if inspected.freed >= _LEAST_FREED * leak.rise / 2:
        finding.proof = Proof(change="cut_back", verdict="ok", freed_bytes=inspected.freed)
    return finding


def add_rates(evidence: Evidence, leak: Growth, books: Books) -> None:
    left = books.room_left(leak)
    evidence.memory = "cuda" if leak.is_on_device else "main" if books.process.is_main else "worker"
    evidence.bytes_per_second = round(leak.bytes_per_second)
    evidence.seconds_until_full = round(left / leak.bytes_per_second)
    if a_step := leak.bytes_per_step:
        evidence.bytes_per_step, evidence.steps_until_full = round(a_step), round(left / a_step)


def _rate(leak: Growth) -> str:
    a_step = f"{byte_size(leak.bytes_per_step)} a step, " if leak.bytes_per_step else ""
    return f"{a_step}{byte_rate(leak.bytes_per_second)}"

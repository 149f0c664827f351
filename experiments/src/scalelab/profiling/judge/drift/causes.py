"""What is said of a holder: why it grows, and what to do. It goes by what was found in it."""

from scalelab.profiling.judge.causes import Cause
from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.recorder.recording import GARBAGE, NATIVE

_DETACH = "Give it .item() or .detach() of each step's value, and drop any retain_graph=True."
# By the type that stands after "Held by".
_BY_TYPE = {
    "Tensor": Cause(
        "graph_kept_across_steps",
        "{name} is computed from its earlier value with gradients on, so it keeps the autograd "
        "graph of every step.",
        _DETACH,
    ),
    "_lru_cache_wrapper": Cause(
        "unbounded_cache",
        "{name} remembers every argument and result for as long as the script runs.",
        "Give the cache a size. On a method, cache on the instance, so that it goes with it.",
    ),
    "_tee": Cause(
        "unbounded_cache",
        "itertools.tee keeps each item until all of its copies have read it.",
        "Read the copies in step, or make the iterable anew for the one that lags.",
    ),
    "cycle": Cause(
        "unbounded_cache",
        "itertools.cycle keeps a copy of every item of its first pass.",
        "Start the iterable again in a loop: `while True: yield from items`.",
    ),
}
_BY_OWNER = {
    "Queue": Cause(
        "kept_per_step",
        "More is put into {name} than its consumer takes out.",
        "Give the queue a maxsize, so that the producer waits, or make the consumer keep up.",
    ),
}
_BY_ROOT = {
    GARBAGE: Cause(
        "cycles_not_collected",
        "{name} are left in reference cycles, and the garbage collector does not come for them.",
        "Break the cycle, leave the collector on, or call gc.collect() now and then.",
    ),
    NATIVE: Cause(
        "kept_per_step",
        "This line leaves {name} that native code goes on referring to.",
        "Hand over only what is needed later, or take it back when the step is done with it.",
    ),
}
# The recorder sets a mark on a path for what it finds there.
_BY_MARK = {
    "threads": Cause(
        "threads_never_stopped",
        "Each step starts a thread that never ends, and each thread keeps its data.",
        "Stop and join the thread when the step is done with it, or reuse one.",
    ),
    "tracebacks": Cause(
        "kept_per_step",
        "{name} gains exceptions, and each one's traceback keeps the variables of its frames.",
        "Store its text: repr(error), or traceback.format_exc().",
    ),
    "callables": Cause(
        "callback_added_per_step",
        "Each step registers one more callback in {name}, and none is removed.",
        "Register it once, or remove it when the step is done with it.",
    ),
    "graph": Cause(
        "graph_kept_across_steps",
        "{name} gains a tensor at each step, and each keeps its autograd graph.",
        _DETACH,
    ),
    "views": Cause(
        "view_keeps_its_base",
        "{name} gains a small view at each step, and each view keeps the whole array it is of.",
        "Store a copy: .copy() in NumPy, .clone() in torch.",
    ),
    "chain": Cause(
        "kept_per_step",
        "What is new in {name} refers to what was there before, so the chain gets ever longer.",
        "Build it from the original, or drop the link once the earlier one is done with.",
    ),
}
KEPT = Cause(
    "kept_per_step",
    "{name} grows as the run goes on: more goes into it than is taken out.",
    "Keep only what is needed later, such as a number, or bound it, or write it to disk. If it has "
    "a limit that this run did not reach, or is the job's result, allow the line with --allow.",
)
FED = Cause(
    "collection_grows_per_step",
    "Each step adds to {name}, and each step goes through all of it.",
    "If the old entries are not needed, add to it once, or take each out again. If they are, go "
    "through them less often.",
)
NEVER_FREED = Cause(
    "native_memory_never_freed",
    "This line allocates memory that is never freed, and nothing in Python refers to it.",
    "Free or close what it makes, or take it back from whatever native code it is handed to. If "
    "there is no way to, the leak is a library's: try another release.",
)
UNKNOWN_SLOWDOWN = Cause(
    "unknown",
    "This line takes longer with every step. Nothing in Python was seen to grow for it.",
    "Look for something that it reads and each step adds to: a file, a folder or a table.",
)


def known_cause(holder: Holder) -> Cause | None:
    """None for plain data."""
    marks = holder.marks
    if cause := _BY_ROOT.get(holder.path[0]):
        return cause
    if holder.type in ("Tensor", "Parameter"):
        return _BY_TYPE["Tensor"] if "graph" in marks else None
    marked = (cause for mark, cause in _BY_MARK.items() if mark in marks)
    return _BY_TYPE.get(holder.type) or next(marked, _BY_OWNER.get(holder.owner))


def about(cause: Cause, holder: Holder) -> Cause:
    return cause._replace(explanation=cause.explanation.format(name=holder.name))

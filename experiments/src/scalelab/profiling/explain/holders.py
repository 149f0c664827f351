"""What is said of something that grows with the steps: its name, the cause and the fix."""

from scalelab.profiling.explain.causes import Cause
from scalelab.profiling.recorder.recording import Frame, Holder

_KEPT = {
    "graph": Cause(
        "graph_kept_across_steps",
        "{name} is computed from its earlier value with gradients on, so it keeps the autograd "
        "graph of every step.",
        "Give it .item() or .detach() of each step's value, and drop any retain_graph=True.",
    ),
    "cache": Cause(
        "unbounded_cache",
        "{name} remembers every argument and result for as long as the script runs.",
        "Give the cache a size. On a method, cache on the instance, so that it goes with it.",
    ),
    "itertools.tee": Cause(
        "unbounded_cache",
        "itertools.tee keeps each item until all of its copies have read it.",
        "Read the copies in step, or make the iterable anew for the one that lags.",
    ),
    "itertools.cycle": Cause(
        "unbounded_cache",
        "itertools.cycle keeps a copy of every item of its first pass.",
        "Start the iterable again in a loop: `while True: yield from items`.",
    ),
    "threads": Cause(
        "threads_never_stopped",
        "Each step starts a thread that never ends, and each thread keeps its data.",
        "Stop and join the thread when the step is done with it, or reuse one.",
    ),
    "garbage": Cause(
        "cycles_not_collected",
        "The garbage collector is off, and each step leaves a {name} in a reference cycle.",
        "Break the cycle, leave the collector on, or call gc.collect() now and then.",
    ),
    "callables": Cause(
        "callback_added_per_step",
        "Each step registers one more callback in {name}, and none is removed.",
        "Register it once, or remove it when the step is done with it.",
    ),
    "tracebacks": Cause(
        "kept_per_step",
        "{name} gains exceptions, and each one's traceback keeps the variables of its frames.",
        "Store its text: repr(error), or traceback.format_exc().",
    ),
    "views": Cause(
        "view_keeps_its_base",
        "{name} gains a small view at each step, and each view keeps the whole array it is of.",
        "Store a copy: .copy() in NumPy, .clone() in torch.",
    ),
    "unseen": Cause(
        "kept_per_step",
        "This line hands each step's {name} to something that goes on referring to it.",
        "Hand over only what is needed later, or take it back when the step is done with it.",
    ),
    "instances": Cause(
        "kept_per_step",
        "Each step makes {name} objects that are never freed.",
        "Look for what still refers to the old ones, such as a callback that was registered.",
    ),
    "chain": Cause(
        "kept_per_step",
        "Each new {name} refers to the one before it, so the chain gets longer with every step.",
        "Build it from the original, or drop the link once the earlier one is done with.",
    ),
    "other": Cause(
        "kept_per_step",
        "{name} grows with the steps: more goes into it than is taken out.",
        "Keep only what is needed later, such as a number, or bound it, or write it to disk.",
    ),
}


def feeding_path(holder: Holder) -> list[Frame]:
    """Whoever makes an object that starts a thread is the one to stop it."""
    path = holder.fed_at
    while holder.kind == "threads" and len(path) > 1 and path[-1].function == "__init__":
        path = path[:-1]
    return path


def kept_cause(holder: Holder) -> Cause:
    kind: str = holder.type if holder.type in ("itertools.cycle", "itertools.tee") else holder.kind
    if holder.is_chain:
        kind = "chain"
    elif kind == "container" and holder.holds_tracebacks:
        kind = "tracebacks"
    elif kind not in _KEPT:
        kind = "callables" if holder.holds_callables else "views" if holder.holds_views else "other"
    cause = _KEPT[kind]
    if kind == "other" and holder.holds_graphs:
        explanation = "{name} gains a tensor at each step, and each keeps its autograd graph."
        cause = _KEPT["graph"]._replace(explanation=explanation)
    return formatted(cause, holder)


def formatted(cause: Cause, holder: Holder) -> Cause:
    return cause._replace(explanation=cause.explanation.format(name=holder.name))


def described(holder: Holder) -> str:
    has_no_name = holder.name.endswith(f" {holder.type}")
    return {
        "threads": "threads that are still running",
        "graph": f"the autograd graph of {holder.name}",
        "garbage": f"uncollected {holder.name} objects",
        "instances": f"{holder.name} objects",
        "unseen": f"whatever this line gives {holder.name} to",
        "cache": f"the cache of {holder.name}",
    }.get(holder.kind, holder.name if has_no_name else f"{holder.name} ({holder.type})")

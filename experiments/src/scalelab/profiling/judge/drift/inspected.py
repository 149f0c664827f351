"""What the runs that looked closer have shown of a holder, and so which line to change."""

import ast
from collections.abc import Iterable

from scalelab.profiling.judge.drift.books import Books
from scalelab.profiling.judge.drift.holders import Holder
from scalelab.profiling.judge.lines import line_at
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.result import Line
from scalelab.profiling.model.source import Sources, Statement
from scalelab.profiling.recorder.recording import ITEMS, KEYS, Frame, Inspected, Process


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
    """The line that adds to it. But a cache is mended where it is made, and a chain where its
    links are."""
    if inspected.made_at:
        return line_at(sources, *inspected.made_at)
    sampled = (frame.file for frame in books.process.frames if frame.is_users)
    files = dict.fromkeys([*sampled, *books.process.user_files * (not books.process.sites)])
    statements = [each for file in files for each in sources.statements(file).values()]
    name = holder.names[0] if holder.heap_path.is_users else None
    making = [each for each in statements if name in each.assigns and each.calls]
    is_iterator = holder.type in ("cycle", "_tee")
    if is_iterator and making:
        return line_at(sources, making[0].file, making[0].line)
    # A container's items may fill unseen, as futures do. It keeps that, wherever it was made.
    if not inspected.fed_at and name and holder.path[2:3] in ((ITEMS,), (KEYS,)):
        filling = (each for each in statements if _adds_to(each, name))
        if keeper := next(filling, None) or next(iter(making), None):
            return line_at(sources, keeper.file, keeper.line)
    if places := [frame[:2] for frame in feeding_frames(holder, inspected)] or inspected.born_at:
        feeder = sources.statement(*places[-1])
        linking = holder.link and _linking(holder.link, feeder, statements)
        return line_at(sources, (linking or feeder).file, (linking or feeder).line)
    # It could not be traced, as after Ctrl-C. A repeated line that adds to it by name will do.
    ran = {sources.statement(*frame[:2]) for frame in books.process.frames if frame.is_users}
    repeated = [s for s in statements if (s.loops or s.function) and not s.inside and name]
    if not holder.path[0].endswith("()"):  # a function's own variable of that name is another one
        repeated = [s for s in repeated if not _makes_local(s, name)]
    feeding = (s for each in holder.names[::-1] for s in repeated if _adds_to(s, each))
    found = max(
        feeding,
        key=lambda s: any((s.file, s.function) == (r.file, r.function) for r in ran),
        default=None,
    )
    return line_at(sources, found.file, found.line) if found else None


def _linking(link: Holder, feeder: Statement, statements: list[Statement]) -> Statement | None:
    """The one that gives the link a value, as an argument or else by assignment."""
    if link.type in feeder.calls:
        return feeder
    name, passing, storing = link.names[-1], [], []
    for each in statements:
        given = [p.value for p in each.parts if isinstance(p, ast.keyword) and p.arg == name]
        if link.type in each.calls and any(not isinstance(v, ast.Constant) for v in given):
            passing.append(each)
        is_stored = any(target.endswith(f".{name}") for target in each.assigns)
        if is_stored and not isinstance(getattr(each.node, "value", None), ast.Constant):
            storing.append(each)
    return next(iter(passing or storing), None)


def _makes_local(statement: Statement, name: str | None) -> bool:
    nodes = ast.walk(statement.function) if statement.function else ()
    is_global = any(isinstance(node, ast.Global) and name in node.names for node in nodes)
    return bool(statement.function) and name in statement.assigns and not is_global


def _adds_to(statement: Statement, name: str) -> bool:
    """It calls a method of that name for its effect, sets an item, or builds on the old value."""
    node = statement.node
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return name in _names_along(getattr(node.value.func, "value", None))
    items = [part for part in statement.parts if isinstance(part, ast.Subscript)]
    if any(isinstance(each.ctx, ast.Store) and name in _names_along(each) for each in items):
        return True
    return any(each.rpartition(".")[2] == name for each in statement.assigns & statement.reads)


def _names_along(node: ast.AST | None) -> list[str]:
    if isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        inner = node.func if isinstance(node, ast.Call) else node.value
        return [*_names_along(inner), getattr(node, "attr", "")]
    return [node.id] if isinstance(node, ast.Name) else []

"""The flame graph of the main thread's wall time, with early steps beside late ones."""

from pathlib import Path

from scalelab.profiling.judge.lines import library_chain
from scalelab.profiling.judge.samples import early_and_late, spent_in
from scalelab.profiling.model.result import Flame, FlameGraph
from scalelab.profiling.model.source import Sources
from scalelab.profiling.model.tree import Amount, Key, Node, Paths
from scalelab.profiling.recorder.recording import Process
from scalelab.reports.paths import short_path

_LEAST_SHARE, _DEEPEST = 0.005, 40


def flame(process: Process, sources: Sources, in_steps: bool) -> FlameGraph | None:
    periods = early_and_late(process) if in_steps else []
    columns = [spent_in(process, in_steps), *(spent for _, spent in periods)]
    root, paths = Node.root(len(columns)), Paths(sources)
    for at in sorted(set().union(*columns)):
        keys = paths.through([process.frames[index] for index in process.stacks[at].frames])
        path = tuple(key for key in keys if key.kind in ("statement", "function"))[:_DEEPEST]
        for column, spent in enumerate(columns):
            root.add(path, column, Amount(spent.get(at, 0.0)))
    if not (total := root.amounts[0].value):
        return None

    def is_wide(node: Node) -> bool:
        pairs = zip(node.amounts, root.amounts, strict=True)
        return any(part.value > _LEAST_SHARE * whole.value for part, whole in pairs)

    def drawn(node: Node) -> Flame:
        wide = sorted(filter(is_wide, node.children.values()), key=lambda n: -n.amounts[0].value)
        pairs = zip(node.amounts[1:], periods, strict=True)
        return Flame(
            _label(node.key, sources),
            round(node.amounts[0].value / total, 4),
            node.key.is_users,
            [*map(drawn, wide)],
            _place(node.key),
            [float(f"{amount.value / period.length:.4g}") for amount, (period, _) in pairs],
        )

    return FlameGraph(**vars(drawn(root)), periods=[period for period, _ in periods])


def _label(key: Key, sources: Sources) -> str:
    if key.is_users:
        return f"{Path(key.file).name}:{key.line}  {sources.text(key.file, key.line)}"
    return f"{key.function} ({Path(key.file).name})" if key.file else "all"


def _place(key: Key) -> str:
    if key.is_users:
        return f"{short_path(key.file)}:{key.line}"
    inside = library_chain([key._replace(kind="line")]) if key.file else []
    return f"{inside[0].file}:{key.first_line}" if inside else ""

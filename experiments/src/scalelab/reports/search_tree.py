"""pip's search as branches short enough to read: runs of like attempts fold into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.text import Text
from rich.tree import Tree

from scalelab.runs.store import Record

_MARKS = {"pinned": "✓", "rejected": "✗", "undone": "↩", "replaced": "↩"}
_COLOURS = {"pinned": "green", "rejected": "red", "undone": "yellow", "replaced": "yellow"}
_LONGEST_UNFOLDED = 3
_NAMES_IN_A_FOLD = 6
_MOST_TERMINAL_LINES = 60


@dataclass(frozen=True)
class Branch:
    """One attempt and what was tried on top of it or, if `folded`, a run of like attempts."""

    outcome: str
    label: str
    reason: str
    children: Sequence["Branch"]
    folded: bool = False

    @property
    def mark(self) -> str:
        return _MARKS[self.outcome]


def branches(attempts: Sequence[Record]) -> list[Branch]:
    drawn: list[Branch] = []
    for _, like in groupby(attempts, _likeness):
        run = list(like)
        singles = [_branch(attempt) for attempt in run]
        drawn += singles if len(run) <= _LONGEST_UNFOLDED else [_fold(run, singles)]
    return drawn


def _likeness(attempt: Record) -> tuple[str, str]:
    return attempt["outcome"], "" if attempt["outcome"] == "pinned" else attempt["name"]


def _branch(attempt: Record) -> Branch:
    outcome = attempt["outcome"]
    reason = attempt["reason"] and f"{outcome}: {attempt['reason']}"
    return Branch(
        outcome, f"{attempt['name']} {attempt['version']}", reason, branches(attempt["tried"])
    )


def _fold(run: Sequence[Record], singles: Sequence[Branch]) -> Branch:
    first, last = run[0], run[-1]
    if first["outcome"] == "pinned":
        label = ", ".join(single.label for single in singles[:_NAMES_IN_A_FOLD])
        if len(run) > _NAMES_IN_A_FOLD:
            label += f" and {len(run) - _NAMES_IN_A_FOLD} more"
        return Branch("pinned", label, "", singles, folded=True)
    label = f"{first['name']} {first['version']} to {last['version']}"
    return Branch(
        first["outcome"], label, f"{len(run)} versions {first['outcome']}", singles, folded=True
    )


def terminal_tree(title: Text, attempts: Sequence[Record]) -> Tree:
    """The tree, as deep as fits a screen. A fold shows its first and last attempts."""
    top = branches(attempts)
    depth = next((depth for depth in (8, 4, 3, 2) if _lines(top, depth) <= _MOST_TERMINAL_LINES), 1)
    tree = Tree(title, guide_style="dim")
    half = _MOST_TERMINAL_LINES // 2
    if len(top) > _MOST_TERMINAL_LINES:
        _draw(tree, top[:half], depth)
        tree.add(Text(f"... {len(top) - 2 * half} more branches, on the page", "dim"))
        top = top[-half:]
    _draw(tree, top, depth)
    return tree


def _shown_children(branch: Branch) -> Sequence[Branch]:
    if not branch.folded:
        return branch.children
    return [] if branch.outcome == "pinned" else [branch.children[0], branch.children[-1]]


def _lines(level: Sequence[Branch], depth: int) -> int:
    return sum(1 + _lines(_shown_children(branch), depth - 1) for branch in level) if depth else 0


def _draw(parent: Tree, level: Sequence[Branch], depth: int) -> None:
    for branch in level:
        label = Text.assemble((f"{branch.mark} {branch.label}", _COLOURS[branch.outcome]))
        children = _shown_children(branch)
        if branch.reason:
            label.append(f"  {branch.reason}")
        if children and depth == 1:
            label.append(" (more on the page)", "dim")
        elif children and branch.folded:
            label.append("; the first and the last:")
        _draw(parent.add(label), children if depth > 1 else [], depth - 1)

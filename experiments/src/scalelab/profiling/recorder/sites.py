"""The call tree that the probe fills. Its size depends on the code, not on how long it runs."""

from pathlib import Path
from typing import Any

from .syntax import syntax_by_line

# Costs are counted in buckets by their number of bits, which is enough to set outliers aside.
BUCKETS = 56

COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")

ScopeKey = tuple[str, int, str]


class Site:
    """One line, reached by one chain of calls."""

    __slots__ = (
        *("counts", "details", "entry", "line", "quick_from", "runs"),
        *("scope", "scopes", "sums", "untimed", "work"),
    )

    def __init__(self, scope: "Scope | None", line: int, entry: int = 0) -> None:
        self.scope = scope
        self.line = line
        # The line's first instruction. Coming back to another one continues the same execution.
        self.entry = entry
        self.runs = 0
        # While the line is hot and quick from this instruction on, so many executions go untimed.
        self.quick_from, self.untimed = -1, 0
        self.counts = [0] * BUCKETS
        self.sums = [0] * BUCKETS
        self.work: dict[int, list[int]] = {}
        self.scopes: dict[ScopeKey, Scope] = {}
        self.details: dict[str, Any] = {}

    def add_time(self, elapsed: int, weight: int) -> int:
        """Returns how many executions have taken about this long."""
        bucket = elapsed.bit_length()
        self.sums[bucket] += elapsed * weight
        self.counts[bucket] += weight
        return self.counts[bucket]

    def add_work(self, amount: int, weight: int) -> None:
        bucket = self.work.setdefault(amount.bit_length(), [0, 0])
        bucket[0] += weight
        bucket[1] += amount * weight

    def chain(self) -> list["Site"]:
        """The lines from the top of the stack down to this one."""
        return [*self.scope.caller.chain(), self] if self.scope else []

    def path(self) -> list[list[str | int]]:
        """The chain as `[file, line, function]`, with only lines of source in it."""
        scopes = [(site.scope, site.line) for site in self.chain() if site.scope]
        return [[scope.file, line, scope.function] for scope, line in scopes if scope.file]

    def children_as_json(self) -> list[dict[str, Any]]:
        scopes = list(self.scopes.values())
        return [site._as_json(scope) for scope in scopes for site in list(scope.sites.values())]

    def _as_json(self, scope: "Scope") -> dict[str, Any]:
        syntax = syntax_by_line(scope.file)[self.line] if scope.file else None
        return {
            "file": scope.file,
            "function": scope.function,
            "function_line": scope.first_line,
            "calls": scope.calls,
            "sampled": scope.sampled,
            "cut": scope.is_cut,
            "line": self.line,
            "loop_end": syntax and syntax.loop_end,
            "operations": sorted(syntax.operations) if syntax else [],
            "runs": self.runs,
            "time": [[n, total] for n, total in zip(self.counts, self.sums, strict=True) if n],
            "work": [self.work[bits] for bits in sorted(self.work)],
            "details": self.details,
            "children": self.children_as_json(),
        }


class Scope:
    """One function as called from one line, or with no file a span such as a backward pass."""

    __slots__ = (
        *("caller", "calls", "file", "first_line", "function"),
        *("is_comprehension", "is_cut", "is_short", "sampled", "sites", "to_skip", "too_deep"),
    )

    def __init__(self, key: ScopeKey, caller: Site) -> None:
        filename, self.first_line, self.function = key
        self.file = filename and str(Path(filename).resolve())
        self.caller = caller
        self.sites: dict[int, Site] = {}
        self.calls = 0
        self.to_skip = 0
        self.sampled = False
        self.is_short = True
        # A comprehension with quick trips is no longer followed; its cost stays with its caller.
        self.is_cut = False
        self.is_comprehension = self.function in COMPREHENSIONS
        # Recursion is followed a few levels; deeper calls count towards the line that made them.
        outer = [site.scope for site in caller.chain() if site.scope]
        same = [s for s in outer if (s.file, s.first_line) == (self.file, self.first_line)]
        self.too_deep = len(same) >= 3
